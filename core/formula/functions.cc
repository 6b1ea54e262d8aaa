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
});

}  // namespace

std::span<const Builtin> Functions() { return kFunctions; }

const Builtin* FindFunction(std::string_view name) {
  const auto found = std::ranges::find(kFunctions, name, &Builtin::name);
  return found == kFunctions.end() ? nullptr : &*found;
}

}  // namespace simplexnet
