#include "core/enclosure/hidden_poles.h"

#include <map>

namespace simplexnet {
namespace {

constexpr int kMostGammaPoles = 12;  // Each takes its own version of the formula.

// `node` is a copy of `original` with other, equal arguments.
int Exposed(Algebra& algebra, NodeFacts& facts, const Node& original, int node) {
  TapeBuilder& graph = algebra.graph();
  const int a = graph[node].arguments[0], b = graph[node].arguments[1];
  const Interval range = facts[original.arguments[0]].range;
  if (original.op == Op::kPow && range.lo > 0 && !facts[original.arguments[1]].range.finite())
    return graph.Apply(Op::kExp, graph.Apply(Op::kMultiply, b, graph.Apply(Op::kLog, a)));
  if (original.op == Op::kTan && range.finite() && !Tan(range).finite()) {
    const int sin = graph.Apply(Op::kSin, a);
    return graph.Apply(Op::kDivide, sin, graph.Apply(Op::kCos, a));
  }
  if (original.op != Op::kGamma || !(range.lo <= 0 && range.lo > -kMostGammaPoles)) return node;
  // gamma(u) = gamma(u + n) / (u (u + 1) ... (u + n - 1))
  const int n = 1 + static_cast<int>(-range.lo);
  int divisor = a;
  for (int k = 1; k < n; ++k)
    divisor = graph.Apply(Op::kMultiply, divisor, graph.Apply(Op::kAdd, a, algebra.Number(k)));
  const int shifted = graph.Apply(Op::kAdd, a, algebra.Number(n));
  return graph.Apply(Op::kDivide, graph.Apply(Op::kGamma, shifted), divisor);
}

}  // namespace

std::vector<int> ExposePoles(Algebra& algebra, NodeFacts& facts, std::vector<int> outputs) {
  TapeBuilder& graph = algebra.graph();
  std::map<int, int> place;
  for (const int node : graph.Sources(outputs)) {
    const Node own = graph[node];
    place[node] = own.arguments[0] < 0 ? node
                                       : Exposed(algebra, facts, own,
                                                 graph.Copy(own, [&](int a) { return place[a]; }));
  }
  for (int& output : outputs) output = place[output];
  return outputs;
}

}  // namespace simplexnet
