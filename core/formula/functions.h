#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "core/formula/tape.h"

namespace simplexnet {

class TapeBuilder;

inline constexpr int kAnyCount = std::numeric_limits<int>::max();

// A function of the language, under its canonical name. `if` and `pow` are syntax, not functions.
struct Builtin {
  std::string_view name;
  Op op = Op::kConstant;  // The operation that it is, unless it has `lower`.
  int fewest_arguments = 1, most_arguments = 1;
  int (*lower)(TapeBuilder& graph, std::span<const int> arguments) = nullptr;
};

std::span<const Builtin> Functions();

// Null if there is none of that name.
const Builtin* FindFunction(std::string_view name);

}  // namespace simplexnet
