#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "core/numeric/interval.h"

namespace simplexnet {

// What a formula is lowered to. min, clamp, relu, hypot and ceil are written with these.
enum class Op {
  kInput,     // Variable number `Node::input`.
  kConstant,  // A real number in [Node::lower, Node::upper].
  // Two arguments.
  kAdd,
  kSubtract,
  kMultiply,  // x*x is a square: both arguments are the same node.
  kDivide,
  kPow,
  kMax,
  kAtan2,
  kXlogy,
  // Four arguments a, b, p, q: p where a < b (or a <= b), else q. Only the branch that is taken
  // needs to be defined.
  kIfLess,
  kIfLessEqual,
  // One argument.
  kNegate,
  kAbs,
  kFloor,
  kSign,
  kSqrt,
  kCbrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErf,
  kErfc,
  kSigmoid,
  kSoftplus,
  kSinc,    // sin(x)/x
  kExprel,  // (exp(x)-1)/x
  // One argument, with SciPy's meanings.
  kGamma,
  kLgamma,
  kDigamma,
  kJ0,
  kJ1,
  kY0,
  kY1,
  kI0,
  kI1,
  kK0,
  kK1,
  kErfinv,
  kErfcx,
  kNdtri,
  kLambertw,
  kEllipk,
  kEllipe,
  // Up to kMaxArguments.
  kCall,  // `Node::callee` of the arguments.
};

inline constexpr int kMaxArguments = 8;

// A function that carries data of its own, such as a table. Immutable. What computes and encloses
// each kind is in core/enclosure/call.h.
struct Callee {
  virtual ~Callee() = default;
};

struct Node {
  Op op = Op::kConstant;
  // Earlier nodes, and then -1.
  std::array<int, kMaxArguments> arguments = {-1, -1, -1, -1, -1, -1, -1, -1};
  int input = -1;
  // The doubles around a constant, and the nearer one. All three are equal if it is exact.
  double lower = 0, upper = 0, nearest = 0;
  std::shared_ptr<const Callee> callee = nullptr;
  std::string literal = {};  // A constant's canonical decimal, or "pi". Empty if it has neither.
};

struct Restriction;  // See core/enclosure/restriction.h.

// A formula as a flat list in which equal subexpressions are one node, and every node feeds an
// output.
struct Tape {
  int inputs = 0;
  std::vector<Node> nodes;
  std::vector<int> outputs;
  // By input, if known: limits are taken from within this box.
  std::vector<Interval> bounds = {};
  std::shared_ptr<const Restriction> restriction = nullptr;  // If only a part of that box matters.
};

}  // namespace simplexnet
