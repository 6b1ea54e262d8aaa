#include "core/enclosure/program.h"

#include <map>
#include <optional>

#include "core/enclosure/squares.h"

namespace simplexnet {
namespace {

// Half of a double's digits.
constexpr double kVagueWidth = 0x1p-26;

// Whether the instruction is defined, and does not jump, on these arguments.
bool IsRegular(const Instruction& in, Interval a, Interval b, Interval result) {
  switch (in.kind) {
    case Kind::kDivide:
      return !b.Contains(0);
    case Kind::kUnary:
      return in.function->domain.Contains(a) && !in.function->MayHavePole(a, result);
    case Kind::kPow:
      return a.lo > 0;
    case Kind::kXlogy:
      return b.lo > 0;
    case Kind::kAtan2:
      return result.width() < 1;
    case Kind::kFloor:
    case Kind::kSign:
      return result.lo == result.hi;
    default:
      return true;
  }
}

class Compiler {
 public:
  explicit Compiler(Program& program) : code_(program.code), calls_(program.calls) {}

  // `slots` holds the slots of the earlier nodes.
  int Lower(const Node& node, const std::vector<int>& slots) {
    const auto argument = [&](int k) { return slots[node.arguments[k]]; };
    if (node.op == Op::kInput) return Push({.kind = Kind::kInput, .axis = node.input});
    if (node.op == Op::kConstant) return Push({.constant = {node.lower, node.upper}});
    if (node.op == Op::kCall) return Call(node, slots);
    const int a = argument(0);
    const int b = node.arguments[1] < 0 ? a : argument(1);
    switch (node.op) {
      case Op::kAdd:
        return Emit({Kind::kAdd, a, b});
      case Op::kSubtract:
        return Subtract(a, b);
      case Op::kMultiply:
        return Multiply(a, b);
      case Op::kDivide:
        return Divide(a, b);
      case Op::kPow:
        return Pow(a, b);
      case Op::kMax:
        return Emit({Kind::kMax, a, b});
      case Op::kAtan2:
        return Emit({Kind::kAtan2, a, b});
      case Op::kXlogy:
        if (const auto product = VanishingXlogy(a, b)) return *product;
        return Emit({Kind::kXlogy, a, b});
      case Op::kIfLess:
      case Op::kIfLessEqual:
        return If(Subtract(b, a), node.op == Op::kIfLess, argument(2), argument(3));
      case Op::kNegate:
        return Scale(a, {-1, -1});
      case Op::kFloor:
        return Emit({Kind::kFloor, a, a});
      case Op::kSign:
        return Emit({Kind::kSign, a, a});
      case Op::kSqrt:
        return Unary(kSqrtFunction, Factored(a));
      default:
        return Unary(FunctionOf(node.op), a);
    }
  }

 private:
  std::optional<Interval> Constant(int slot) const {
    if (code_[slot].kind != Kind::kConstant) return std::nullopt;
    return code_[slot].constant;
  }

  int Push(const Instruction& in) {
    code_.push_back(in);
    return static_cast<int>(code_.size()) - 1;
  }

  // A constant that may be undefined stays an instruction, so that a run reports it if it is used.
  int Emit(const Instruction& in) {
    if (const auto a = Constant(in.a), b = Constant(in.b); a && b) {
      const Interval result = Apply(in, *a, *b);
      const bool lost_digits = code_[in.a].lost_digits || code_[in.b].lost_digits ||
                               result.width() > kVagueWidth * std::max(1.0, result.mignitude());
      if (IsRegular(in, *a, *b, result))
        return Push({.constant = result, .lost_digits = lost_digits});
    }
    return Push(in);
  }

  int Scale(int a, Interval factor) { return Emit({Kind::kScale, a, a, factor}); }

  int Unary(const Function& function, int a, Interval exponent = {0, 0}) {
    return &function == &kSquareFunction ? Square(a)
                                         : Emit({Kind::kUnary, a, a, exponent, &function});
  }

  // x*x and x^2 share a slot, so that a condition on one narrows the other.
  int Square(int a) {
    if (!squares_.contains(a)) squares_[a] = Emit({Kind::kUnary, a, a, {2, 2}, &kSquareFunction});
    return squares_[a];
  }

  int Subtract(int a, int b) {
    if (a == b && Constant(a)) return Push({});
    return a == b ? Scale(a, {0, 0}) : Emit({Kind::kSubtract, a, b});
  }

  int Multiply(int a, int b) {
    if (a == b) return Square(a);
    if (Constant(a) && Constant(b)) return Emit({Kind::kMultiply, a, b});
    if (const auto factor = Constant(a)) return Scale(b, *factor);
    if (const auto factor = Constant(b)) return Scale(a, *factor);
    return Emit({Kind::kMultiply, a, b});
  }

  int Divide(int a, int b) {
    const auto divisor = Constant(b);
    if (!divisor || divisor->Contains(0)) return Emit({Kind::kDivide, a, b});
    const Interval factor = 1 / *divisor;
    return factor.lo == factor.hi ? Scale(a, factor) : Emit({Kind::kDivideBy, a, b, factor});
  }

  int Pow(int a, int b) {
    if (const auto p = Constant(b); p && (p->lo == p->hi || !p->Contains(0))) {
      const Function& function = PowerFunction(*p);
      return Unary(function, function.total() ? a : Factored(a), *p);
    }
    if (const auto power = VanishingXlogy(b, a)) return Unary(FunctionOf(Op::kExp), *power);
    return Emit({Kind::kPow, a, b});
  }

  // factor * base^exponent
  struct Monomial {
    Interval factor;
    int base;
    double exponent;
  };

  Monomial AsMonomial(int slot) const {
    Interval factor = {1, 1};
    if (code_[slot].kind == Kind::kScale || code_[slot].kind == Kind::kDivideBy) {
      factor = code_[slot].constant;
      slot = code_[slot].a;
    }
    const Instruction& in = code_[slot];
    const bool power = in.function == &kSquareFunction || in.function == &PowerFunction({3, 3});
    return {factor, power ? in.a : slot, power ? in.constant.lo : 1};
  }

  // u^2 - u^3 as u^2 (1 - u), since only the product has a range that stops at a double root.
  int Factored(int slot) {
    const Instruction in = code_[slot];
    if (in.kind != Kind::kAdd && in.kind != Kind::kSubtract) return slot;
    Monomial low = AsMonomial(in.a), high = AsMonomial(in.b);
    if (in.kind == Kind::kSubtract) high.factor = -high.factor;
    if (high.exponent < low.exponent) std::swap(low, high);
    if (low.base != high.base || low.exponent < 2) return slot;
    const auto power = [&](double n) { return Unary(PowerFunction({n, n}), low.base, {n, n}); };
    const int constant = Push({.constant = low.factor});
    const int rest =
        Emit({Kind::kAdd, constant, Scale(power(high.exponent - low.exponent), high.factor)});
    return Multiply(power(low.exponent), rest);
  }

  // a log(b) by way of u log(u), which alone has a finite enclosure where both vanish.
  std::optional<int> VanishingXlogy(int a, int b) {
    if (a == b) return Unary(kXlogXFunction, a);
    const Instruction left = code_[a];
    const Instruction right = code_[b];
    if (right.a == a && (right.kind == Kind::kDivide || right.kind == Kind::kDivideBy)) {
      return Multiply(right.b, Unary(kXlogXFunction, b));
    }
    if (right.a == a && right.kind == Kind::kScale && !right.constant.Contains(0)) {
      return Scale(Unary(kXlogXFunction, b), 1 / right.constant);
    }
    if (left.a == b && (left.kind == Kind::kScale || left.kind == Kind::kDivideBy) &&
        !left.constant.Contains(0)) {
      return Scale(Unary(kXlogXFunction, b), left.constant);
    }
    if (left.a == b && left.function == &kSquareFunction) {
      return Multiply(b, Unary(kXlogXFunction, b));
    }
    return std::nullopt;
  }

  int If(int condition, bool strict, int a, int b) {
    return Push({.kind = Kind::kIf, .a = a, .b = b, .condition = condition, .strict = strict});
  }

  int Call(const Node& node, const std::vector<int>& slots) {
    const auto site = std::make_shared<CallSite>();
    site->call = MakeCall(node);
    for (int k = 0; k < site->call->arguments(); ++k)
      site->slots.push_back(slots[node.arguments[k]]);
    calls_.push_back(site);
    const int a = site->slots.empty() ? Push({}) : site->slots[0];
    return Push(
        {.kind = Kind::kCall, .a = a, .b = a, .constant = Interval::Whole(), .site = site.get()});
  }

  std::vector<Instruction>& code_;
  std::vector<std::shared_ptr<const CallSite>>& calls_;
  std::map<int, int> squares_;
};

bool IsLinear(Kind kind) {
  return kind == Kind::kAdd || kind == Kind::kSubtract || kind == Kind::kScale ||
         kind == Kind::kDivideBy;
}

}  // namespace

Interval Apply(const Instruction& in, Interval a, Interval b) { return Apply(in.kind, in, a, b); }

Program::Program(const Tape& tape) : inputs(tape.inputs) {
  Compiler compiler(*this);
  std::vector<int> slots;
  slots.reserve(tape.nodes.size());
  for (const Node& node : tape.nodes) slots.push_back(compiler.Lower(node, slots));

  const auto tighten = [&](int slot) {
    code[slot].tighten = code[slot].kind != Kind::kInput && code[slot].kind != Kind::kUnary;
  };
  for (const int node : tape.outputs) {
    outputs.push_back(slots[node]);
    tighten(slots[node]);
  }
  for (int slot = 0; slot < size(); ++slot) {
    const Instruction& in = code[slot];
    if (in.kind == Kind::kConstant) continue;
    steps.push_back(slot);
    if (in.kind == Kind::kInput || IsLinear(in.kind)) continue;
    tighten(in.a);
    tighten(in.b);
    if (in.site != nullptr) std::ranges::for_each(in.site->slots, tighten);
    if (in.kind == Kind::kUnary && in.function->domain == kNotNegative) {
      code[in.a].not_negative = IsSumOfSquares(code, in.a);
    }
    if (in.kind == Kind::kIf) {
      tighten(in.condition);
      has_branches = true;
    }
  }
}

}  // namespace simplexnet
