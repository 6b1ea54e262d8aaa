#pragma once

#include <limits>
#include <span>
#include <string>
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
  bool reserved = true;  // No variable or step may have its name.
};

std::span<const Builtin> Functions();

// Whether the operation is one that Arb computes.
inline bool IsSpecial(Op op) { return op >= Op::kGamma && op <= Op::kEllipe; }

// The name of the function that is this operation, for messages.
std::string NameOf(Op op);

// Null if there is none of that name.
const Builtin* FindFunction(std::string_view name);

}  // namespace simplexnet
