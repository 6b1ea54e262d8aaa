#include "core/formula/functions.h"

#include <algorithm>
#include <array>

#include "core/formula/graph.h"

namespace simplexnet {
namespace {

using Arguments = std::span<const int>;

int Max(TapeBuilder& graph, Arguments arguments) {
  int result = arguments[0];
  for (const int a : arguments.subspan(1)) result = graph.Apply(Op::kMax, result, a);
  return result;
}

int Min(TapeBuilder& graph, Arguments arguments) {
  int result = graph.Negate(arguments[0]);
  for (const int a : arguments.subspan(1)) result = graph.Apply(Op::kMax, result, graph.Negate(a));
  return graph.Negate(result);
}

int Clamp(TapeBuilder& graph, Arguments arguments) {
  return Min(graph, std::array{Max(graph, arguments.first(2)), arguments[2]});
}

int Relu(TapeBuilder& graph, Arguments arguments) {
  return graph.Apply(Op::kMax, arguments[0], graph.Number("0"));
}

int Ceil(TapeBuilder& graph, Arguments arguments) {
  return graph.Negate(graph.Apply(Op::kFloor, graph.Negate(arguments[0])));
}

int Hypot(TapeBuilder& graph, Arguments arguments) {
  int sum = graph.Apply(Op::kMultiply, arguments[0], arguments[0]);
  for (const int a : arguments.subspan(1)) {
    sum = graph.Apply(Op::kAdd, sum, graph.Apply(Op::kMultiply, a, a));
  }
  return graph.Apply(Op::kSqrt, sum);
}

template <Op kBelow>
int Reciprocal(TapeBuilder& graph, Arguments arguments) {
  return graph.Apply(Op::kDivide, graph.Number("1"), graph.Apply(kBelow, arguments[0]));
}

int Cot(TapeBuilder& graph, Arguments arguments) {
  const int cos = graph.Apply(Op::kCos, arguments[0]);
  return graph.Apply(Op::kDivide, cos, graph.Apply(Op::kSin, arguments[0]));
}

int Mod(TapeBuilder& graph, Arguments arguments) {
  const int turns = graph.Apply(Op::kFloor, graph.Apply(Op::kDivide, arguments[0], arguments[1]));
  return graph.Apply(Op::kSubtract, arguments[0], graph.Apply(Op::kMultiply, arguments[1], turns));
}

template <Op kByRadian>
int ConvertAngle(TapeBuilder& graph, Arguments arguments) {
  const int half_turn = graph.Number("180");
  return graph.Apply(kByRadian, arguments[0], graph.Apply(Op::kDivide, half_turn, graph.Pi()));
}

int Ndtr(TapeBuilder& graph, Arguments arguments) {
  const int two = graph.Number("2");
  const int scaled = graph.Apply(Op::kDivide, arguments[0], graph.Apply(Op::kSqrt, two));
  return graph.Apply(Op::kDivide, graph.Apply(Op::kErfc, graph.Negate(scaled)), two);
}

// Stored formulas may have variables of these names.
constexpr Builtin Unreserved(std::string_view name, Op op) {
  return {.name = name, .op = op, .reserved = false};
}
constexpr Builtin Unreserved(std::string_view name, decltype(Builtin::lower) lower, int count = 1) {
  return {name, Op::kConstant, count, count, lower, false};
}

constexpr auto kFunctions = std::to_array<Builtin>({
    {"sin", Op::kSin},
    {"cos", Op::kCos},
    {"exp", Op::kExp},
    {"log", Op::kLog},
    {"sqrt", Op::kSqrt},
    {"abs", Op::kAbs},
    {"tan", Op::kTan},
    {"asin", Op::kAsin},
    {"acos", Op::kAcos},
    {"atan", Op::kAtan},
    {"atan2", Op::kAtan2, 2, 2},
    {"sinh", Op::kSinh},
    {"cosh", Op::kCosh},
    {"tanh", Op::kTanh},
    {"asinh", Op::kAsinh},
    {"acosh", Op::kAcosh},
    {"atanh", Op::kAtanh},
    {"expm1", Op::kExpm1},
    {"log1p", Op::kLog1p},
    {"log2", Op::kLog2},
    {"log10", Op::kLog10},
    {"cbrt", Op::kCbrt},
    {"floor", Op::kFloor},
    {"sign", Op::kSign},
    {"erf", Op::kErf},
    {"erfc", Op::kErfc},
    {"sigmoid", Op::kSigmoid},
    {"softplus", Op::kSoftplus},
    {"sinc", Op::kSinc},
    {"exprel", Op::kExprel},
    {"xlogy", Op::kXlogy, 2, 2},
    {"max", Op::kConstant, 1, kAnyCount, Max},
    {"min", Op::kConstant, 1, kAnyCount, Min},
    {"hypot", Op::kConstant, 2, kAnyCount, Hypot},
    {"clamp", Op::kConstant, 3, 3, Clamp},
    {"relu", Op::kConstant, 1, 1, Relu},
    {"ceil", Op::kConstant, 1, 1, Ceil},
    Unreserved("sec", Reciprocal<Op::kCos>),
    Unreserved("csc", Reciprocal<Op::kSin>),
    Unreserved("cot", Cot),
    Unreserved("mod", Mod, 2),
    Unreserved("degrees", ConvertAngle<Op::kMultiply>),
    Unreserved("radians", ConvertAngle<Op::kDivide>),
    Unreserved("ndtr", Ndtr),
    Unreserved("gamma", Op::kGamma),
    Unreserved("lgamma", Op::kLgamma),
    Unreserved("digamma", Op::kDigamma),
    Unreserved("j0", Op::kJ0),
    Unreserved("j1", Op::kJ1),
    Unreserved("y0", Op::kY0),
    Unreserved("y1", Op::kY1),
    Unreserved("i0", Op::kI0),
    Unreserved("i1", Op::kI1),
    Unreserved("k0", Op::kK0),
    Unreserved("k1", Op::kK1),
    Unreserved("erfinv", Op::kErfinv),
    Unreserved("erfcx", Op::kErfcx),
    Unreserved("ndtri", Op::kNdtri),
    Unreserved("lambertw", Op::kLambertw),
    Unreserved("ellipk", Op::kEllipk),
    Unreserved("ellipe", Op::kEllipe),
});

}  // namespace

std::span<const Builtin> Functions() { return kFunctions; }

std::string NameOf(Op op) {
  if (op == Op::kCall) return "root or a table";
  return std::string(std::ranges::find(kFunctions, op, &Builtin::op)->name);
}

const Builtin* FindFunction(std::string_view name) {
  const auto found = std::ranges::find(kFunctions, name, &Builtin::name);
  return found == kFunctions.end() ? nullptr : &*found;
}

}  // namespace simplexnet
