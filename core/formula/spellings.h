#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/syntax.h"

namespace simplexnet {

// What the names that people paste from other languages mean. Letter case does not matter. Errors
// give the cause and leave the place to the caller.

// Whether `name` is a function in any spelling, other than those that often name variables.
bool IsFunctionName(std::string_view name);

bool IsRootName(std::string_view name);

// Whether `name` spells `if`, whose first argument is a comparison.
bool IsConditionalName(std::string_view name);

// Why `name` cannot be called, or OK.
absl::Status CheckFunctionName(std::string_view name);

// Adds the call of a function that passed CheckFunctionName, other than `if` and `root`.
absl::StatusOr<int> AddCall(Syntax& syntax, std::string_view name, std::vector<int> arguments);

// Adds the constant that `name` spells, if it spells one.
std::optional<int> AddConstant(Syntax& syntax, std::string_view name);

// Why `name` cannot name a variable or a step, or OK.
absl::Status CheckOwnName(std::string_view name);

}  // namespace simplexnet
