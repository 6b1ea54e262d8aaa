#include "core/formula/syntax.h"

#include <algorithm>
#include <utility>

namespace simplexnet {
namespace {

using Kind = Syntax::Kind;

enum Precedence { kEither, kBoth, kSum, kProduct, kUnary, kPower, kAtom };

struct Notation {
  Precedence own = kAtom;
  std::string_view sign;
  Precedence left = kSum, right = kSum;  // An operand below this needs parentheses.
};

Notation NotationOf(Kind kind) {
  switch (kind) {
    case Kind::kAdd:
      return {kSum, " + ", kSum, kProduct};
    case Kind::kSubtract:
      return {kSum, " - ", kSum, kProduct};
    case Kind::kMultiply:
      return {kProduct, "*", kProduct, kUnary};
    case Kind::kDivide:
      return {kProduct, "/", kProduct, kUnary};
    case Kind::kNegate:
      return {kUnary, "-", kUnary, kUnary};
    case Kind::kPower:
      return {kPower, "^", kAtom, kUnary};
    case Kind::kAnd:
      return {kBoth, " and ", kBoth, kBoth};
    case Kind::kOr:
      return {kEither, " or ", kEither, kEither};
    default:
      return {};
  }
}

class Printer {
 public:
  Printer(const Syntax& syntax, std::span<const std::string> variables)
      : syntax_(syntax), variables_(variables) {}

  void Print(int root, std::string& out) {
    Operand(root, kSum);
    while (!pending_.empty()) {
      const Piece piece = pending_.back();
      pending_.pop_back();
      if (piece.term < 0) {
        out += piece.text;
        continue;
      }
      const auto first = static_cast<std::ptrdiff_t>(pending_.size());
      Expand(syntax_.terms[piece.term]);
      std::reverse(pending_.begin() + first, pending_.end());
    }
  }

 private:
  struct Piece {
    int term;  // Or -1 for text.
    std::string_view text;
  };

  void Text(std::string_view text) { pending_.push_back({-1, text}); }

  void Operand(int term, Precedence least) {
    const bool enclose = NotationOf(syntax_.terms[term].kind).own < least;
    if (enclose) Text("(");
    pending_.push_back({term, {}});
    if (enclose) Text(")");
  }

  void Expand(const Syntax::Term& term) {
    switch (term.kind) {
      case Kind::kNumber:
        return Text(term.text);
      case Kind::kPi:
        return Text("pi");
      case Kind::kVariable:
        return Text(variables_[term.index]);
      case Kind::kStep:
        return Text(syntax_.steps[term.index].name);
      case Kind::kUnknown:
        return Text(syntax_.unknowns[term.index]);
      case Kind::kCall:
        return ExpandCall(term.function->name, term);
      case Kind::kTable:
        return ExpandCall(term.text, term);
      case Kind::kRoot:
        return ExpandCall("root", term);
      case Kind::kIf:
        return ExpandCall("if", term);
      case Kind::kNot:
        return ExpandCall("not ", term);
      case Kind::kCompare:
        Operand(term.arguments[0], kSum);
        Text(" ");
        Text(term.text);
        Text(" ");
        return Operand(term.arguments[1], kSum);
      default:
        const Notation notation = NotationOf(term.kind);
        for (size_t i = 0; i + 1 < term.arguments.size(); ++i) {
          if (i > 0) Text(notation.sign);
          Operand(term.arguments[i], notation.left);
        }
        Text(notation.sign);
        Operand(term.arguments.back(), notation.right);
    }
  }

  void ExpandCall(std::string_view name, const Syntax::Term& term) {
    Text(name);
    for (size_t i = 0; i < term.arguments.size(); ++i) {
      Text(i == 0 ? "(" : ", ");
      Operand(term.arguments[i], kEither);
    }
    Text(")");
  }

  const Syntax& syntax_;
  std::span<const std::string> variables_;
  std::vector<Piece> pending_;
};

}  // namespace

int Syntax::Add(Term term) {
  terms.push_back(std::move(term));
  return static_cast<int>(terms.size()) - 1;
}

int Syntax::Call(std::string_view function, std::vector<int> arguments) {
  return Add(
      {.kind = Kind::kCall, .arguments = std::move(arguments), .function = FindFunction(function)});
}

int Syntax::Power(int base, int exponent) {
  const Term& term = terms[base];
  const bool is_e = term.kind == Kind::kCall && term.function->op == Op::kExp &&
                    terms[term.arguments[0]].text == "1";
  return is_e ? Call("exp", {exponent}) : Apply(Kind::kPower, {base, exponent});
}

std::vector<bool> Syntax::LiveTerms() const {
  std::vector<bool> live(terms.size());
  for (const int output : outputs) live[output] = true;
  for (size_t i = terms.size(); i-- > 0;) {
    if (!live[i]) continue;
    for (const int argument : terms[i].arguments) live[argument] = true;
    if (terms[i].kind == Kind::kStep) live[steps[terms[i].index].term] = true;
  }
  return live;
}

std::string Syntax::Print(std::span<const std::string> variables) const {
  const std::vector<bool> live = LiveTerms();
  Printer printer(*this, variables);
  std::string out;
  for (const Step& step : steps) {
    if (!live[step.term]) continue;
    out.append(step.name).append(" = ");
    printer.Print(step.term, out);
    out += "; ";
  }
  if (outputs.size() > 1) out += '[';
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (i > 0) out += ", ";
    printer.Print(outputs[i], out);
  }
  if (outputs.size() > 1) out += ']';
  return out;
}

}  // namespace simplexnet
