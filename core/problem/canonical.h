#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/limits.h"
#include "core/problem/problem.h"

namespace simplexnet {

// Checks a problem and returns the form that all equal requests share. It is quick, so a cache hit
// can afford it: the geometry of a complex is checked by the build.
absl::StatusOr<Problem> Canonicalize(Problem problem, const Limits& limits = {});

// Checks the name under which a function's samples are kept.
absl::Status CheckSampledName(const std::string& name);

// 32 lower-case hex digits of the SHA-256 of a canonical problem and the builder's version.
std::string NetworkId(const Problem& canonical);

}  // namespace simplexnet
