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
#include "core/formula/root.h"
#include "core/formula/spellings.h"
#include "core/formula/statements.h"
#include "core/mesh/dimensions.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Kind = Syntax::Kind;
using Result = absl::StatusOr<int>;

constexpr const char* kNoBars = "| joins comparisons, as in if(a < b or c < d, p, q); write abs(x)";
constexpr const char* kRootUsage =
    "root takes an equation, its unknown and a bracket: root(t^3 + t - x, t, 0, 2)";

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
    SN_RETURN_IF_ERROR(FindUnknowns());
    while (Next().kind == Token::kName && tokens_[position_ + 1].kind == Token::kAssign) {
      const Token& name = Take();
      Take();
      SN_RETURN_IF_ERROR(Place(name, CheckOwnName(name.text)));
      if (std::ranges::count(variables_, name.text) > 0) {
        return Error(name, Quote(name.text) + " is an input, so a step cannot have that name");
      }
      if (std::ranges::count(syntax_.unknowns, name.text) > 0) {
        return Error(
            name, Quote(name.text) + " is the unknown of a root, so a step cannot have that name");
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
    if (token.text == "and" || token.text == "or" || token.kind == Token::kAnd) {
      return Error(token, Quote(token.text) + " joins comparisons: if(a < b and c < d, p, q)");
    }
    if (token.kind == Token::kOr) return Error(token, kNoBars);
    if (token.StartsOperand()) {
      return Error(token, "missing * between " + Quote(last.text) + " and " + Quote(token.text));
    }
    switch (token.kind) {
      case Token::kComma:
        return Error(token, "unexpected comma; several outputs are [a, b], and a decimal is 1.5");
      case Token::kComparison:
        return Error(token,
                     "a comparison belongs in if(a < b, p, q); write a range as a < x and x < b");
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
      case Token::kOr:
        return Error(token, kNoBars);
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
    const std::vector<std::string>& unknowns = syntax_.unknowns;
    if (const auto found = std::ranges::find(unknowns, name); found != unknowns.end()) {
      return syntax_.Add(
          {.kind = Kind::kUnknown, .index = static_cast<int>(found - unknowns.begin())});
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
    const bool conditional = IsConditionalName(name.text);
    if (conditional) {
      SN_ASSIGN_OR_RETURN(arguments.emplace_back(), Either());
      const bool ends = Next().kind == Token::kClose || Next().kind == Token::kEnd;
      if (!ends && !Accept(Token::kComma)) return Unexpected();
    }
    SN_RETURN_IF_ERROR(Arguments(open, arguments));
    if (conditional) {
      if (arguments.size() == 3) return syntax_.Add({Kind::kIf, std::move(arguments)});
      return Error(name, "if takes a condition and two values: if(a < b, p, q)");
    }
    if (IsRootName(name.text)) {
      if (arguments.size() != 4 || syntax_.terms[arguments[1]].kind != Kind::kUnknown)
        return Error(name, kRootUsage);
      return syntax_.Add({Kind::kRoot, std::move(arguments)});
    }
    const Result call = AddCall(syntax_, name.text, std::move(arguments));
    return call.ok() ? call : Place(name, call.status());
  }

  // An equation uses its unknown before root names it, and so may a step.
  absl::Status FindUnknowns() {
    constexpr size_t kMostUnknowns = 64;
    std::vector<bool> in_equation;  // For each open parenthesis.
    for (size_t i = 1; tokens_[i].kind != Token::kEnd; ++i) {
      const Token &last = tokens_[i - 1], &token = tokens_[i], &name = tokens_[i + 1];
      if (token.kind == Token::kOpen) {
        in_equation.push_back(last.kind == Token::kName && IsRootName(last.text) &&
                              FindTable(last.text) == nullptr);
      }
      if (in_equation.empty()) continue;
      if (token.kind == Token::kClose) in_equation.pop_back();
      if (token.kind != Token::kComma || !in_equation.back()) continue;
      in_equation.back() = false;
      if (name.kind != Token::kName) return Error(name, kRootUsage);
      SN_RETURN_IF_ERROR(Place(name, CheckOwnName(name.text)));
      if (std::ranges::count(variables_, name.text) > 0) {
        return Error(name, Quote(name.text) +
                               " is an input, so a root cannot solve for it; give the "
                               "unknown another name, and no range");
      }
      if (std::ranges::count(syntax_.unknowns, name.text) > 0) continue;
      if (syntax_.unknowns.size() == kMostUnknowns)
        return Error(name, absl::StrCat("a formula has at most ", kMostUnknowns, " unknowns"));
      syntax_.unknowns.emplace_back(name.text);
    }
    return absl::OkStatus();
  }

  Result Either() { return Joined(Kind::kOr, Token::kOr, "or", &Parser::Both); }
  Result Both() { return Joined(Kind::kAnd, Token::kAnd, "and", &Parser::Condition); }

  Result Joined(Kind kind, Token::Kind sign, std::string_view word, Result (Parser::*rule)()) {
    std::vector<int> parts;
    do {
      SN_ASSIGN_OR_RETURN(parts.emplace_back(), (this->*rule)());
    } while (Accept(sign) || (Next().text == word && Accept(Token::kName)));
    return parts.size() == 1 ? parts[0] : syntax_.Add({kind, std::move(parts)});
  }

  // Whether the parenthesis at `open` encloses a condition, unlike that in "(a + b)*c < d".
  bool OpensCondition(size_t open) const {
    if (tokens_[open].kind != Token::kOpen) return false;
    int depth = 0, call_depth = kAnyCount;  // The arguments of a call are passed over.
    for (size_t i = open; tokens_[i].kind != Token::kEnd; ++i) {
      const Token &token = tokens_[i], &last = tokens_[i - 1];
      if (token.kind == Token::kComparison && depth < call_depth) return true;
      if (token.kind == Token::kOpen && ++depth > 1 && last.kind == Token::kName &&
          last.text != "not") {
        call_depth = std::min(call_depth, depth);
      }
      if (token.kind != Token::kClose) continue;
      if (depth == call_depth) call_depth = kAnyCount;
      if (--depth == 0) break;
    }
    return false;
  }

  Result Condition() {
    const Token& start = Next();
    // A variable may be called "not". In C, !a < b negates a alone.
    const bool negated =
        start.kind == Token::kNot
            ? OpensCondition(position_ + 1)
            : start.text == "not" && (tokens_[position_ + 1].StartsOperand() || !KnownName("not"));
    if (negated) {
      Take();
      SN_ASSIGN_OR_RETURN(const int condition, Nested(&Parser::Condition));
      return syntax_.Apply(Kind::kNot, {condition});
    }
    if (OpensCondition(position_)) {
      Take();
      SN_ASSIGN_OR_RETURN(const int condition, Nested(&Parser::Either));
      SN_RETURN_IF_ERROR(Close(start, Token::kClose));
      return condition;
    }
    SN_ASSIGN_OR_RETURN(const int left, Nested(&Parser::Sum));
    if (Next().kind != Token::kComparison) {
      if (Next().StartsOperand()) return Unexpected();
      return Error(Next(), "expected <, <=, >, >=, == or !=, as in if(a < b, p, q)");
    }
    std::string comparison(Take().text);
    SN_ASSIGN_OR_RETURN(const int right, Nested(&Parser::Sum));
    return syntax_.Add({Kind::kCompare, {left, right}, std::move(comparison)});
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
  SN_RETURN_IF_ERROR(CheckUnknowns(syntax));
  return syntax;
}

}  // namespace simplexnet
