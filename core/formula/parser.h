#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/formula/syntax.h"

namespace simplexnet {

// The parser recurses once per level of nesting, so no option may allow more than this.
inline constexpr int64_t kDeepestNesting = 1000;

//   formula := (name "=" sum ";")* (sum | "[" sum ("," sum)* "]")
//   sum     := product (("+" | "-") product)*
//   product := unary (("*" | "/") unary)*
//   unary   := ("+" | "-") unary | operand ["^" unary]
//   operand := number | name | name "(" arguments ")" | "(" sum ")" | "√" operand
// The first argument of `if` is
//   either    := both ("or" both)*
//   both      := condition ("and" condition)*
//   condition := "not" condition | "(" either ")" | sum comparison sum
absl::StatusOr<Syntax> ParseSyntax(std::string_view text, std::span<const std::string> variables,
                                   int64_t max_nesting, std::span<const Table> tables);

}  // namespace simplexnet
