#include "core/formula/lexer.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/formula/messages.h"

namespace simplexnet {
namespace {

struct Sign {
  std::string_view spelling;
  Token::Kind kind;
  std::string_view text = {};  // Where the parser needs the plain spelling.
};

// A spelling comes before its prefixes.
// clang-format off
constexpr auto kSigns = std::to_array<Sign>({
    {"(", Token::kOpen}, {")", Token::kClose}, {"**", Token::kPower}, {"*", Token::kTimes},
    {"+", Token::kPlus}, {"-", Token::kMinus}, {"/", Token::kDivide}, {"^", Token::kPower},
    {"==", Token::kComparison}, {"!=", Token::kComparison}, {"~=", Token::kComparison, "!="},
    {"<>", Token::kComparison, "!="}, {"≠", Token::kComparison, "!="},
    {"&&", Token::kAnd}, {"&", Token::kAnd}, {"||", Token::kOr}, {"|", Token::kOr},
    {"!", Token::kNot}, {"~", Token::kNot},
    {",", Token::kComma}, {";", Token::kSeparator}, {"=", Token::kAssign}, {":=", Token::kAssign},
    {"[", Token::kOpenList}, {"]", Token::kCloseList},
    {"<=", Token::kComparison}, {"<", Token::kComparison},
    {">=", Token::kComparison}, {">", Token::kComparison},
    {"≤", Token::kComparison, "<="}, {"⩽", Token::kComparison, "<="},
    {"≥", Token::kComparison, ">="}, {"⩾", Token::kComparison, ">="},
    {".*", Token::kTimes}, {"./", Token::kDivide}, {".^", Token::kPower},
    {"×", Token::kTimes}, {"·", Token::kTimes}, {"⋅", Token::kTimes}, {"∙", Token::kTimes},
    {"∗", Token::kTimes}, {"÷", Token::kDivide}, {"∕", Token::kDivide}, {"⁄", Token::kDivide},
    {"−", Token::kMinus}, {"–", Token::kMinus}, {"‐", Token::kMinus}, {"‑", Token::kMinus},
    {"√", Token::kRoot}, {"π", Token::kName, "pi"}, {"𝜋", Token::kName, "pi"},
    {"（", Token::kOpen}, {"）", Token::kClose}, {"，", Token::kComma},
});

constexpr auto kSpaces = std::to_array<std::string_view>({
    "\u00a0", "\u2002", "\u2003", "\u2009", "\u200a", "\u200b", "\u202f", "\u3000", "\ufeff"});

constexpr auto kSuperscripts = std::to_array<std::string_view>({
    "⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹", "⁻"});

// Other languages' block comments that start as a line's comment does here.
constexpr auto kBlockComments = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"%{", "%}"}, {"#{", "#}"}, {"#=", "=#"}});
// clang-format on

struct Hint {
  std::string_view spelling;
  std::string_view message;
};

constexpr auto kHints = std::to_array<Hint>({
    {"//", "// may be a comment or a floor division; write # or floor(a/b)"},
    {"%", "% is not supported; a remainder is mod(a, b), and a comment starts with #"},
    {"?", "write a choice as if(a < b, p, q)"},
    {"{", "group with ( and )"},
    {"\\", "LaTeX is not supported; write plain text such as sin(x)/2"},
    {"°", "angles are in radians; write radians(30) or 30*pi/180"},
});

bool IsDigit(std::string_view text, size_t at) {
  return at < text.size() && absl::ascii_isdigit(text[at]);
}

size_t PrefixIndex(std::string_view text, std::span<const std::string_view> options) {
  return std::ranges::find_if(options, [&](auto option) { return text.starts_with(option); }) -
         options.begin();
}

// The bytes of the Greek letter that `text` starts with, or 0. π is a constant, not a letter.
size_t GreekLength(std::string_view text) {
  const std::string_view c = text.substr(0, 2);
  if (c.size() < 2 || !IsContinuation(c[1]) || c == "π") return 0;
  return (c >= "Α" && c <= "Ω") || (c >= "α" && c <= "ω") || c == "µ" || c == "ϕ" ? 2 : 0;
}

size_t NumberLength(std::string_view text) {
  size_t end = 0;
  const auto skip_digits = [&] {
    while (IsDigit(text, end))
      end += text.substr(end + 1, 1) == "_" && IsDigit(text, end + 2) ? 2 : 1;
  };
  const auto at = [&](size_t i) { return i < text.size() ? text[i] : '\0'; };
  if (!IsDigit(text, at(0) == '.' ? 1 : 0)) return 0;
  skip_digits();
  if (at(end) == '.') {
    ++end;
    skip_digits();
  }
  if (at(end) != 'e' && at(end) != 'E') return end;
  size_t digits = end + 1;
  if (at(digits) == '+' || at(digits) == '-') {
    ++digits;
  } else if (text.substr(digits).starts_with("−")) {
    digits += std::string_view("−").size();
  }
  if (!IsDigit(text, digits)) return end;
  end = digits;
  skip_digits();
  return end;
}

size_t QualifiedNameLength(std::string_view text) {
  size_t end = NameLength(text);
  while (end > 0) {
    const std::string_view rest = text.substr(end);
    const size_t joint = rest.starts_with('.') ? 1 : rest.starts_with("::") ? 2 : 0;
    const size_t part = joint > 0 ? NameLength(rest.substr(joint)) : 0;
    if (part == 0) break;
    end += joint + part;
  }
  return end;
}

size_t SuperscriptLength(std::string_view text) {
  size_t end = 0;
  for (size_t i; (i = PrefixIndex(text.substr(end), kSuperscripts)) < kSuperscripts.size();) {
    end += kSuperscripts[i].size();
  }
  return end;
}

// The bytes of white space or comment that `text` starts with. // and % are operators elsewhere,
// so they start a comment only where no operand precedes them.
size_t BlankLength(std::string_view text, bool may_be_operator) {
  if (absl::ascii_isspace(text[0])) return 1;
  if (text[0] == '#' || (!may_be_operator && (text[0] == '%' || text.starts_with("//")))) {
    return std::min(text.find_first_of("\r\n"), text.size());
  }
  if (text.starts_with("/*")) {
    const size_t close = text.find("*/", 2);
    return close == std::string_view::npos ? 0 : close + 2;
  }
  if (text.starts_with("\\\n")) return 2;
  if (text.starts_with("\\\r\n")) return 3;
  if (absl::ascii_isascii(text[0])) return 0;
  const size_t space = PrefixIndex(text, kSpaces);
  return space < kSpaces.size() ? kSpaces[space].size() : 0;
}

// Whether the comment that is the first `length` bytes of `text` ends elsewhere as a block.
bool MayBeBlockComment(std::string_view text, size_t length) {
  return std::ranges::any_of(kBlockComments, [&](const auto& marks) {
    const auto& [open, close] = marks;
    if (!text.starts_with(open)) return false;
    const size_t at = text.find(close, open.size());
    if (at == std::string_view::npos) return false;
    const size_t end = at + close.size();
    return end > length || text.find_first_not_of(" \t", end) < length;
  });
}

// Reads the token that `text` starts with, and returns its length.
absl::StatusOr<size_t> ReadToken(std::string_view text, Token& token) {
  const auto take = [&](Token::Kind kind, size_t length) {
    token.kind = kind;
    token.text = text.substr(0, length);
    return length;
  };
  if (const size_t length = NumberLength(text)) return take(Token::kNumber, length);
  if (const size_t length = QualifiedNameLength(text)) return take(Token::kName, length);
  for (const Hint& hint : kHints) {
    if (text.starts_with(hint.spelling)) {
      return absl::InvalidArgumentError(std::string(hint.message));
    }
  }
  for (const Sign& sign : kSigns) {
    if (!text.starts_with(sign.spelling)) continue;
    const size_t length = take(sign.kind, sign.spelling.size());
    if (!sign.text.empty()) token.text = sign.text;
    return length;
  }
  if (const size_t length = SuperscriptLength(text)) return take(Token::kSuperscript, length);
  size_t length = 1;
  while (length < text.size() && length < 4 && IsContinuation(text[length])) ++length;
  return absl::InvalidArgumentError("unexpected character " + Quote(text.substr(0, length)));
}

}  // namespace

size_t NameLength(std::string_view text) {
  size_t end = 0;
  while (end < text.size()) {
    const char c = text[end];
    const bool ascii = absl::ascii_isalpha(c) || c == '_' || (end > 0 && absl::ascii_isdigit(c));
    const size_t length = ascii ? 1 : absl::ascii_isascii(c) ? 0 : GreekLength(text.substr(end));
    if (length == 0) break;
    end += length;
  }
  return end;
}

std::string FromSuperscript(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const size_t i = PrefixIndex(text, kSuperscripts);
    plain += "0123456789-"[i];
    text.remove_prefix(kSuperscripts[i].size());
  }
  return plain;
}

absl::StatusOr<std::vector<Token>> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  tokens.reserve(text.size() / 2 + 2);
  int depth = 0;
  bool new_line = false;
  size_t end_of_last = 0;
  for (size_t offset = 0; offset < text.size();) {
    const std::string_view rest = text.substr(offset);
    const bool may_be_operator =
        !new_line && !tokens.empty() && tokens.back().kind != Token::kSeparator;
    if (const size_t length = BlankLength(rest, may_be_operator)) {
      if (MayBeBlockComment(rest, length)) {
        return ErrorAt(text, offset,
                       Quote(rest.substr(0, 2)) +
                           " starts a block comment in MATLAB, Octave or Julia, and a line's "
                           "comment elsewhere; write /* ... */ for a block, or # and a space");
      }
      new_line |= depth == 0 && (rest[0] == '\n' || rest[0] == '\r');
      offset += length;
      continue;
    }
    Token token{.offset = offset, .starts_line = new_line, .follows_blank = offset > end_of_last};
    const absl::StatusOr<size_t> length = ReadToken(rest, token);
    if (!length.ok()) return ErrorAt(text, offset, std::string(length.status().message()));
    depth += token.kind == Token::kOpen || token.kind == Token::kOpenList;
    depth -= token.kind == Token::kClose || token.kind == Token::kCloseList;
    tokens.push_back(token);
    new_line = false;
    end_of_last = offset += *length;
  }
  tokens.push_back({.offset = end_of_last});
  return tokens;
}

}  // namespace simplexnet
