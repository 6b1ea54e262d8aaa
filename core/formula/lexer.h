#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace simplexnet {

struct Token {
  enum Kind {
    kNumber,
    kName,         // With its module, if any: "np.sin".
    kSuperscript,  // `text` is "²" or "⁻¹".
    kComparison,   // `text` is one of < <= > >= == !=.
    kAnd,          // The signs. The words and, or and not are names.
    kOr,
    kNot,
    kPlus,
    kMinus,
    kTimes,
    kDivide,
    kPower,
    kRoot,
    kOpen,
    kClose,
    kOpenList,
    kCloseList,
    kComma,
    kAssign,
    kSeparator,  // A semicolon, or a line break that ends a statement.
    kEnd,
  };

  bool StartsOperand() const {
    return kind == kNumber || kind == kName || kind == kOpen || kind == kRoot;
  }
  bool EndsOperand() const {
    return kind == kNumber || kind == kName || kind == kClose || kind == kCloseList ||
           kind == kSuperscript;
  }

  Kind kind = kEnd;
  std::string_view text;
  size_t offset = 0;           // In bytes.
  bool starts_line = false;    // It follows a line break outside all brackets.
  bool follows_blank = false;  // It follows white space or a comment.
};

// The tokens of a formula, the last one kEnd. They point into `text`.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view text);

// The length of the name that `text` starts with: ASCII and Greek letters, digits and underscores.
size_t NameLength(std::string_view text);

// "⁻¹²" gives "-12".
std::string FromSuperscript(std::string_view text);

}  // namespace simplexnet
