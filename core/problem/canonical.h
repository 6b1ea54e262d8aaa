#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/limits.h"
#include "core/problem/problem.h"

namespace simplexnet {

// The function that a problem gives. A canonical problem's formula needs no `limits`.
absl::StatusOr<Function> FunctionOf(const Problem& problem,
                                    const std::optional<Limits>& limits = {});

// Checks a problem and returns the form that all equal requests share. It is quick, so a cache hit
// can afford it: the geometry of a complex is checked by the build.
absl::StatusOr<Problem> Canonicalize(Problem problem, const Limits& limits = {});

// Refuses unless there is one tolerance, or one for each output of `what`.
absl::Status CheckToleranceCount(const Tolerance& tolerance, size_t outputs, const char* what);

// Checks the name under which a function's samples are kept.
absl::Status CheckSampledName(const std::string& name);

// 32 lower-case hex digits of the SHA-256 of a canonical problem and the builder's version.
std::string NetworkId(const Problem& canonical);

}  // namespace simplexnet
