#include "core/formula/parser.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/formula/ambiguities.h"
#include "core/formula/decimal.h"
#include "core/formula/lexer.h"
#include "core/formula/messages.h"
#include "core/formula/spellings.h"
#include "core/formula/statements.h"
#include "core/mesh/dimensions.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Kind = Syntax::Kind;
using Result = absl::StatusOr<int>;

class Parser {
 public:
  Parser(std::string_view text, std::span<const Token> tokens,
         std::span<const std::string> variables, int64_t max_nesting, std::span<const Table> tables)
      : text_(text),
        tokens_(tokens),
        variables_(variables),
        max_nesting_(max_nesting),
        tables_(tables) {
    syntax_.terms.reserve(tokens_.size());
  }

  absl::StatusOr<Syntax> Formula() {
    if (Next().kind == Token::kEnd) return absl::InvalidArgumentError("the formula is empty");
    while (Next().kind == Token::kName && tokens_[position_ + 1].kind == Token::kAssign) {
      const Token& name = Take();
      Take();
      SN_RETURN_IF_ERROR(Place(name, CheckOwnName(name.text)));
      if (std::ranges::count(variables_, name.text) > 0) {
        return Error(name, Quote(name.text) + " is an input, so a step cannot have that name");
      }
      if (Next().kind == Token::kOpenList) break;
      SN_ASSIGN_OR_RETURN(const int value, Sum());
      if (Next().kind == Token::kEnd) return EndWithStep(name, value);
      if (!Accept(Token::kSeparator)) return Unexpected();
      steps_[name.text] = static_cast<int>(syntax_.steps.size());
      syntax_.steps.push_back({std::string(name.text), value});
    }
    SN_RETURN_IF_ERROR(Outputs());
    if (Next().kind != Token::kEnd) return Unexpected();
    return std::move(syntax_);
  }

 private:
  const Token& Next() const { return tokens_[position_]; }
  const Token& Take() { return tokens_[position_++]; }
  bool Accept(Token::Kind kind) { return Next().kind == kind && (Take(), true); }

  absl::Status Error(const Token& at, std::string_view message) const {
    return ErrorAt(text_, at.offset, message);
  }
  absl::Status Place(const Token& at, const absl::Status& status) const {
    return status.ok() ? status : Error(at, std::string(status.message()));
  }

  // The next token follows a complete expression, and does not fit there.
  absl::Status Unexpected() const {
    const Token& token = Next();
    const Token& last = tokens_[position_ - 1];
    if (token.text == "if") return Error(token, "write a choice as if(a < b, p, q)");
    if (token.text == "and" || token.text == "or") {
      return Error(token, "a condition is one comparison; nest if(...) to combine them");
    }
    if (token.StartsOperand()) {
      return Error(token, "missing * between " + Quote(last.text) + " and " + Quote(token.text));
    }
    switch (token.kind) {
      case Token::kComma:
        return Error(token, "unexpected comma; several outputs are [a, b], and a decimal is 1.5");
      case Token::kComparison:
        return Error(token, "a comparison belongs in if(a < b, p, q), one to each if");
      case Token::kAssign:
        return Error(token,
                     "only a step's name comes before =; leave out a left side such as f(x) =, "
                     "and give arguments by position");
      case Token::kSeparator:
        return Error(token, "only the last statement is a result; several outputs are [a, b]");
      default:
        if (last.kind == Token::kCloseList)
          return Error(token, "[ ] lists outputs; group with ( )");
        return Error(token, "unexpected " + Quote(token.text));
    }
  }

  absl::Status Close(const Token& open, Token::Kind close) {
    if (Accept(close)) return absl::OkStatus();
    if (Next().kind != Token::kEnd && Next().kind != Token::kSeparator) return Unexpected();
    return Error(open, "this " + Quote(open.text) + " is never closed");
  }

  // "y = x^2" is its right side. "u = ...; v = ..." may mean one output or two.
  absl::StatusOr<Syntax> EndWithStep(const Token& name, int value) {
    syntax_.outputs = {value};
    const std::vector<bool> live = syntax_.LiveTerms();
    for (const Syntax::Step& step : syntax_.steps) {
      if (live[step.term]) continue;
      const std::string last(name.text);
      return Error(name, absl::StrCat("the formula ends with a step; end it with the result, as in "
                                      "\"; ",
                                      last, "\" or \"; [", step.name, ", ", last, "]\""));
    }
    return std::move(syntax_);
  }

  absl::Status Outputs() {
    const Token& open = Next();
    const bool list = Accept(Token::kOpenList);
    do {
      if (syntax_.outputs.size() == kMaxOutputs) {
        return Error(Next(), absl::StrCat("a formula has at most ", kMaxOutputs, " outputs"));
      }
      SN_ASSIGN_OR_RETURN(const int output, Sum());
      syntax_.outputs.push_back(output);
    } while (list && Accept(Token::kComma) && Next().kind != Token::kCloseList);
    return list ? Close(open, Token::kCloseList) : absl::OkStatus();
  }

  Result Sum() {
    SN_ASSIGN_OR_RETURN(int left, Product());
    while (Next().kind == Token::kPlus || Next().kind == Token::kMinus) {
      const Kind kind = Take().kind == Token::kPlus ? Kind::kAdd : Kind::kSubtract;
      SN_ASSIGN_OR_RETURN(const int right, Product());
      left = syntax_.Apply(kind, {left, right});
    }
    return left;
  }

  Result Product() {
    SN_ASSIGN_OR_RETURN(int left, Unary());
    while (Next().kind == Token::kTimes || Next().kind == Token::kDivide) {
      const Kind kind = Take().kind == Token::kTimes ? Kind::kMultiply : Kind::kDivide;
      SN_ASSIGN_OR_RETURN(const int right, Unary());
      left = syntax_.Apply(kind, {left, right});
    }
    return left;
  }

  // Every cycle of the grammar passes through here.
  Result Nested(Result (Parser::*rule)()) {
    if (++depth_ > max_nesting_) {
      return ErrorAt(text_, Next().offset,
                     absl::StrCat("nested more than ", max_nesting_,
                                  " deep, the limit (--max-formula-nesting); use named steps"),
                     absl::StatusCode::kResourceExhausted);
    }
    Result result = (this->*rule)();
    --depth_;
    return result;
  }

  Result Unary() {
    if (Accept(Token::kPlus)) return Nested(&Parser::Unary);
    if (Accept(Token::kMinus)) {
      SN_ASSIGN_OR_RETURN(const int operand, Nested(&Parser::Unary));
      return syntax_.Apply(Kind::kNegate, {operand});
    }
    SN_ASSIGN_OR_RETURN(int base, Operand());
    if (Next().kind == Token::kSuperscript) {
      SN_ASSIGN_OR_RETURN(const int exponent, Superscript(Take()));
      base = syntax_.Power(base, exponent);
    }
    if (!Accept(Token::kPower)) return base;
    SN_ASSIGN_OR_RETURN(const int exponent, Nested(&Parser::Unary));
    return syntax_.Power(base, exponent);
  }

  Result Operand() {
    const Token& token = Take();
    switch (token.kind) {
      case Token::kNumber:
        return Number(token, token.text);
      case Token::kName:
        return Next().kind == Token::kOpen ? Call(token) : Name(token);
      case Token::kOpen: {
        SN_ASSIGN_OR_RETURN(const int inside, Nested(&Parser::Sum));
        SN_RETURN_IF_ERROR(Close(token, Token::kClose));
        return inside;
      }
      case Token::kRoot: {
        SN_ASSIGN_OR_RETURN(const int radicand, Nested(&Parser::Operand));
        if (Next().kind == Token::kPower || Next().kind == Token::kSuperscript) {
          return Error(Next(), "the power may be inside the root or outside it; write sqrt(...)");
        }
        return syntax_.Call("sqrt", {radicand});
      }
      case Token::kEnd:
        return Error(token, "the formula ends where a value is expected");
      case Token::kOpenList:
        return Error(token, "[ ] lists the outputs, at the end of a formula; group with ( )");
      default:
        return Error(token, "expected a value before " + Quote(token.text));
    }
  }

  Result Number(const Token& token, std::string_view literal) {
    std::optional<std::string> canonical = CanonicalDecimal(literal);
    if (!canonical) return Error(token, Quote(literal) + " is outside the range of float64");
    return syntax_.Number(*std::move(canonical));
  }

  Result Superscript(const Token& token) {
    const std::string plain = FromSuperscript(token.text);
    const bool negative = plain.starts_with('-');
    const std::string digits = plain.substr(negative ? 1 : 0);
    if (digits.empty() || digits.find('-') != std::string::npos) {
      return Error(token, "a superscript must be a whole number; write other powers with ^");
    }
    SN_ASSIGN_OR_RETURN(const int number, Number(token, digits));
    return negative ? syntax_.Apply(Kind::kNegate, {number}) : number;
  }

  std::optional<int> KnownName(std::string_view name) {
    if (const auto found = std::ranges::find(variables_, name); found != variables_.end()) {
      return syntax_.Add(
          {.kind = Kind::kVariable, .index = static_cast<int>(found - variables_.begin())});
    }
    if (const auto found = steps_.find(name); found != steps_.end()) {
      return syntax_.Add({.kind = Kind::kStep, .index = found->second});
    }
    return AddConstant(syntax_, name);
  }

  Result Name(const Token& token) {
    if (const std::optional<int> term = KnownName(token.text)) return *term;
    const std::string name(token.text);
    if (Next().kind == Token::kAssign) return Unexpected();
    if (IsFunctionName(name) || FindTable(name) != nullptr) {
      return Error(token, Quote(name) +
                              " is a function: its argument follows in parentheses, "
                              "and any power after them, as in sin(x)^2");
    }
    if (variables_.empty() || !CheckOwnName(name).ok()) {
      return Error(token, "unknown name " + Quote(name));
    }
    std::vector<std::string_view> known(variables_.begin(), variables_.end());
    for (const auto& [step, index] : steps_) known.push_back(step);
    known.emplace_back("e");
    std::string message =
        absl::StrCat(name, " has no range; the domain has ", absl::StrJoin(variables_, ", "));
    if (const std::string closest(Closest(name, known)); !closest.empty()) {
      absl::StrAppend(&message, "; did you mean ", closest, "?");
    }
    for (size_t split = 1; split < name.size(); ++split) {
      const std::string left = name.substr(0, split), right = name.substr(split);
      if (std::ranges::count(known, left) > 0 && std::ranges::count(known, right) > 0) {
        absl::StrAppend(&message, "; a product is written ", left, "*", right);
        break;
      }
    }
    return Error(token, message);
  }

  const Table* FindTable(std::string_view name) const {
    const auto found = std::ranges::find(tables_, name, &Table::name);
    return found == tables_.end() ? nullptr : &*found;
  }

  // Adds to `arguments` up to the parenthesis that closes `open`.
  absl::Status Arguments(const Token& open, std::vector<int>& arguments) {
    while (Next().kind != Token::kClose) {
      SN_ASSIGN_OR_RETURN(const int argument, Nested(&Parser::Sum));
      arguments.push_back(argument);
      if (!Accept(Token::kComma)) break;
    }
    return Close(open, Token::kClose);
  }

  Result TableCall(const Token& name, const Table& table) {
    if (table.is_outline()) return Error(name, "the table " + table.name() + " has no numbers");
    std::vector<int> arguments;
    SN_RETURN_IF_ERROR(Arguments(Take(), arguments));
    if (const size_t axes = table.axes().size(); arguments.size() != axes) {
      return Error(name, absl::StrCat("the table ", table.name(), " takes ", axes,
                                      axes == 1 ? " argument" : " arguments",
                                      ", one for each axis, not ", arguments.size()));
    }
    return syntax_.Add({.kind = Kind::kTable,
                        .arguments = std::move(arguments),
                        .text = table.name(),
                        .table = &table});
  }

  Result Call(const Token& name) {
    if (const Table* table = FindTable(name.text)) return TableCall(name, *table);
    if (const absl::Status status = CheckFunctionName(name.text); !status.ok()) {
      const bool left_side =
          position_ == 1 && std::ranges::count(tokens_, Token::kAssign, &Token::kind) > 0;
      if (left_side) return Error(name, "leave out the left side, up to the =");
      return KnownName(name.text) ? Unexpected() : Place(name, status);
    }
    const Token& open = Take();
    std::vector<int> arguments;
    std::string comparison;
    if (IsConditionalName(name.text)) SN_RETURN_IF_ERROR(Condition(arguments, comparison));
    SN_RETURN_IF_ERROR(Arguments(open, arguments));
    if (comparison.empty()) {
      const Result call = AddCall(syntax_, name.text, std::move(arguments));
      return call.ok() ? call : Place(name, call.status());
    }
    if (arguments.size() != 4)
      return Error(name, "if takes a condition and two values: if(a < b, p, q)");
    return syntax_.Add({Kind::kIf, std::move(arguments), std::move(comparison)});
  }

  // How many of the next parentheses enclose the whole comparison: 1 in "((a + b)*c < d)".
  size_t ParenthesesAroundCondition() const {
    size_t leading = 0;
    while (tokens_[position_ + leading].kind == Token::kOpen) ++leading;
    size_t depth = leading;
    for (size_t i = position_ + leading; tokens_[i].kind != Token::kEnd && leading > 0; ++i) {
      if (tokens_[i].kind == Token::kComparison && depth == leading) break;
      if (tokens_[i].kind == Token::kOpen) ++depth;
      if (tokens_[i].kind == Token::kClose) leading = std::min(leading, --depth);
    }
    return leading;
  }

  absl::Status Condition(std::vector<int>& arguments, std::string& comparison) {
    const Token& start = Next();
    const size_t parentheses = ParenthesesAroundCondition();
    position_ += parentheses;
    SN_ASSIGN_OR_RETURN(const int left, Nested(&Parser::Sum));
    if (Next().kind != Token::kComparison) {
      if (Next().StartsOperand()) return Unexpected();
      return Error(Next(), "expected <, <=, > or >=, as in if(a < b, p, q)");
    }
    comparison = Take().text;
    SN_ASSIGN_OR_RETURN(const int right, Nested(&Parser::Sum));
    arguments = {left, right};
    for (size_t i = 0; i < parentheses; ++i) SN_RETURN_IF_ERROR(Close(start, Token::kClose));
    const bool ends = Next().kind == Token::kClose || Next().kind == Token::kEnd;
    return ends || Accept(Token::kComma) ? absl::OkStatus() : Unexpected();
  }

  std::string_view text_;
  std::span<const Token> tokens_;
  std::span<const std::string> variables_;
  int64_t max_nesting_;
  std::span<const Table> tables_;
  size_t position_ = 0;
  int64_t depth_ = 0;
  std::map<std::string_view, int> steps_;
  Syntax syntax_;
};

}  // namespace

absl::StatusOr<Syntax> ParseSyntax(std::string_view text, std::span<const std::string> variables,
                                   int64_t max_nesting, std::span<const Table> tables) {
  SN_ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(text));
  SN_ASSIGN_OR_RETURN(tokens, SeparateStatements(text, tokens));
  SN_ASSIGN_OR_RETURN(Syntax syntax,
                      Parser(text, tokens, variables, max_nesting, tables).Formula());
  SN_RETURN_IF_ERROR(CheckOneMeaning(text, tokens));
  return syntax;
}

}  // namespace simplexnet
