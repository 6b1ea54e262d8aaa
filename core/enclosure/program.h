#pragma once

#include <memory>
#include <vector>

#include "core/enclosure/call.h"
#include "core/enclosure/functions.h"
#include "core/formula/tape.h"

namespace simplexnet {

enum class Kind {
  kInput,     // Variable number `axis`.
  kConstant,  // `constant`
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kScale,     // a * `constant`
  kDivideBy,  // a / b for a constant b, whose reciprocal is `constant`.
  kUnary,     // `function` of a, with the exponent `constant`.
  kMax,
  kPow,
  kXlogy,
  kAtan2,
  kFloor,
  kSign,
  kIf,    // a where `condition` is positive, or zero and not `strict`; else b.
  kCall,  // `site`. Its `constant` is all reals, which is what Apply gives for it.
};

// Computes one slot from earlier ones. An instruction with one argument has b = a.
struct Instruction {
  Kind kind = Kind::kConstant;
  int a = 0, b = 0;
  Interval constant = {0, 0};
  const Function* function = nullptr;
  int axis = 0;
  int condition = 0;
  const CallSite* site = nullptr;
  bool strict = false;
  bool not_negative = false;  // Proven by algebra.
  bool tighten = false;       // Its range matters, and interval arithmetic may overestimate it.
  bool lost_digits = false;   // A constant that was folded from one as vague as 1e16 + 1 - 1e16.
};

// A tape with its constants folded and its operations specialised. Instruction i fills slot i.
struct Program {
  explicit Program(const Tape& tape);

  int size() const { return static_cast<int>(code.size()); }
  bool IsConstant(int slot) const { return code[slot].kind == Kind::kConstant; }

  int inputs = 0;
  std::vector<Instruction> code;
  std::vector<int> outputs;
  std::vector<int> steps;  // The slots that are not constant, in order.
  std::vector<std::shared_ptr<const CallSite>> calls;
  bool has_branches = false;
};

// The range of an instruction on the ranges of its arguments. Arguments are first clamped to the
// domain, and a pole gives an infinite end. `kind` is the instruction's; when the caller knows it
// at compile time, the switch disappears.
[[gnu::always_inline]] inline Interval Apply(Kind kind, const Instruction& in, Interval a,
                                             Interval b) {
  switch (kind) {
    case Kind::kAdd:
      return a + b;
    case Kind::kSubtract:
      return a - b;
    case Kind::kMultiply:
      return a * b;
    case Kind::kDivide:
    case Kind::kDivideBy:
      return a / b;
    case Kind::kScale:
      return in.constant * a;
    case Kind::kUnary:
      return in.function->range(Clamp(a, in.function->domain), in.constant);
    case Kind::kMax:
      return Max(a, b);
    case Kind::kPow:
      return Power(Clamp(a, kNotNegative), b);
    case Kind::kXlogy:
      return a * Log(Clamp(b, kNotNegative));
    case Kind::kAtan2:
      return Atan2(a, b);
    case Kind::kFloor:
      return {std::floor(a.lo), std::floor(a.hi)};
    case Kind::kSign:
      return {static_cast<double>((a.lo > 0) - (a.lo < 0)),
              static_cast<double>((a.hi > 0) - (a.hi < 0))};
    case Kind::kIf:
      return Hull(a, b);
    default:
      return in.constant;
  }
}

Interval Apply(const Instruction& in, Interval a, Interval b);

}  // namespace simplexnet
