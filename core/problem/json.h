#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/problem/problem.h"

namespace simplexnet {

// A canonical problem as one line of JSON, with the field names of the service's request. Fields
// at their defaults are left out, and every double reads back exactly. Tables are outlines.
std::string ProblemToJson(const Problem& problem);

// The inverse. Any text is safe to pass: a syntax error, an unknown field or a wrong type gives
// InvalidArgument. It checks no value; Canonicalize does that.
absl::StatusOr<Problem> ProblemFromJson(std::string_view json);

}  // namespace simplexnet
