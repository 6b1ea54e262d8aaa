#include "core/formula/ambiguities.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/formula/messages.h"

namespace simplexnet {
namespace {

bool IsSign(const Token& token) {
  return token.kind == Token::kPlus || token.kind == Token::kMinus;
}

// Not **, which groups in the same way in every language that has it.
bool IsCaret(const Token& token) {
  return token.kind == Token::kPower && token.text.ends_with('^');
}

bool IsWhole(const Token& token) {
  return token.kind == Token::kNumber && std::ranges::all_of(token.text, absl::ascii_isdigit);
}

// Each check takes the index of a token other than the last, and returns the fault or nothing.
class Checker {
 public:
  Checker(std::string_view text, std::span<const Token> tokens) : text_(text), tokens_(tokens) {
    int depth = 0;
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      const Token &token = tokens[i], &next = tokens[i + 1];
      matlab_ |= token.text == ".*" || token.text == "./" || token.text == ".^";
      matlab_ |= token.text.ends_with('.') && IsCaret(next);  // In 2.^x the number has the point.
      const bool bessel = token.text.size() == 2 && absl::ascii_isdigit(token.text[1]);  // J0
      spreadsheet_ |= IsCall(i) && !bessel && std::ranges::none_of(token.text, absl::ascii_islower);
      depth += (token.kind == Token::kOpen) - (token.kind == Token::kClose);
      list_has_commas_ |= depth == 0 && next.kind == Token::kComma;
    }
  }

  absl::Status Check() const {
    int depth = 0;
    bool in_list = false;
    for (size_t i = 0; i + 1 < tokens_.size(); ++i) {
      const Token& token = tokens_[i];
      depth += (token.kind == Token::kOpen) - (token.kind == Token::kClose);
      in_list |= token.kind == Token::kOpenList;
      for (const std::string& fault : {in_list && depth == 0 ? SignInList(i) : "", PowerOfPower(i),
                                       NegatedPower(i), MatlabFunction(i), Number(i)}) {
        if (!fault.empty()) return ErrorAt(text_, token.offset, fault);
      }
    }
    return absl::OkStatus();
  }

 private:
  bool IsCall(size_t i) const {
    return tokens_[i].kind == Token::kName && tokens_[i + 1].kind == Token::kOpen;
  }

  bool FollowsOperand(size_t i) const { return i > 0 && tokens_[i - 1].EndsOperand(); }

  // The token after the operand that starts at i, with any signs.
  size_t AfterOperand(size_t i) const {
    while (IsSign(tokens_[i]) || tokens_[i].kind == Token::kRoot) ++i;
    if (IsCall(i)) ++i;
    int depth = 0;
    do {
      depth += (tokens_[i].kind == Token::kOpen) - (tokens_[i].kind == Token::kClose);
      ++i;
    } while (depth > 0);
    return i;
  }

  // MATLAB and Julia separate the entries of a list by spaces, and its rows by line breaks.
  std::string SignInList(size_t i) const {
    const Token& sign = tokens_[i];
    if (!IsSign(sign) || !FollowsOperand(i) || !sign.follows_blank) return "";
    const size_t last = tokens_[i - 1].offset;
    const bool starts_row =
        !list_has_commas_ &&
        text_.substr(last, sign.offset - last).find_first_of("\r\n") != text_.npos;
    if (tokens_[i + 1].follows_blank && !starts_row) return "";
    const char* const plain = sign.kind == Token::kPlus ? "+" : "-";
    return absl::StrCat("in MATLAB this sign starts another output; write [a, ", plain,
                        "b] for two outputs, or [(a ", plain, " b)] for one");
  }

  std::string PowerOfPower(size_t i) const {
    if (!(matlab_ || spreadsheet_) || !IsCaret(tokens_[i]) ||
        !IsCaret(tokens_[AfterOperand(i + 1)])) {
      return "";
    }
    return absl::StrCat("a^b^c groups from the left in ", matlab_ ? "MATLAB" : "spreadsheets",
                        " and from the right elsewhere; write (a^b)^c or a^(b^c)");
  }

  std::string NegatedPower(size_t i) const {
    if (!spreadsheet_ || tokens_[i].kind != Token::kMinus || FollowsOperand(i)) return "";
    const size_t power = AfterOperand(i + 1);
    if (!IsCaret(tokens_[power])) return "";
    // An odd power has one meaning.
    const Token& exponent = tokens_[power + 1];
    if (IsWhole(exponent) && (exponent.text.back() - '0') % 2 == 1) return "";
    return "-a^b negates first in spreadsheets and last elsewhere; write (-a)^b or -(a^b)";
  }

  std::string MatlabFunction(size_t i) const {
    if (!matlab_ || !IsCall(i)) return "";
    if (tokens_[i].text == "sinc") {
      return "sinc has a factor of pi in MATLAB and none here; write sin(pi*x)/(pi*x) or sin(x)/x";
    }
    if (tokens_[i].text == "square") {
      return "square is a square wave in MATLAB and a power elsewhere; write sign(sin(x)) or x^2";
    }
    return "";
  }

  std::string Number(size_t i) const {
    const std::string_view digits = tokens_[i].text;
    if (tokens_[i].kind != Token::kNumber) return "";
    if (IsWhole(tokens_[i]) && digits.size() > 1 && digits[0] == '0') {
      return Quote(digits) +
             " may be octal, or the end of a number such as 1,000 or 0,05; write 10 or 8 for 010, "
             "and 1000 or 0.05 with no comma";
    }
    const size_t mark = std::min(digits.find('_'), digits.size());
    const std::string_view suffix = digits.substr(mark);
    if (suffix == "_4" || suffix == "_8" ||
        (suffix == "_16" && digits.find_first_of(".eE") != digits.npos)) {
      return absl::StrCat(Quote(suffix), " is a precision in Fortran and more digits elsewhere; ",
                          "write ", std::string(digits.substr(0, mark)), " or ",
                          std::string(digits.substr(0, mark)), std::string(suffix.substr(1)));
    }
    return "";
  }

  std::string_view text_;
  std::span<const Token> tokens_;
  bool matlab_ = false;       // It has .*, ./ or .^
  bool spreadsheet_ = false;  // It calls a function in capitals.
  bool list_has_commas_ = false;
};

}  // namespace

absl::Status CheckOneMeaning(std::string_view text, std::span<const Token> tokens) {
  return Checker(text, tokens).Check();
}

}  // namespace simplexnet
