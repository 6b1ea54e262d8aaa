#include "core/enclosure/zeros.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/formula/expansion.h"

namespace simplexnet {
namespace {

// Enough for a grating with 64 orders.
constexpr int kMostQuarterTurns = 256;
// Guesses, times the nodes of the divisor that each is tried on. This takes some 50 ms.
constexpr int kMostWork = 20'000;
constexpr int kDeepestGuess = 12;

class Finder {
 public:
  Finder(Algebra& algebra, NodeFacts& facts)
      : m_(algebra), graph_(algebra.graph()), facts_(facts) {}

  // `roots` are the square roots of the formula.
  void Search(int divisor, std::span<const int> roots) {
    divisor_ = divisor;
    const std::vector<int> sources = graph_.Sources({&divisor, 1});
    cost_ = static_cast<int>(sources.size());
    for (const int root : roots) Try(root, m_.Number(0));
    Isolate(divisor, m_.Number(0), 0);
    // An input that occurs twice cannot be isolated, as in 1 - c exp(-n (1 - c)).
    std::vector<int> inputs;
    for (const int node : sources) {
      if (graph_[node].op == Op::kInput) inputs.push_back(node);
    }
    std::vector<int> values = {m_.Number(0), m_.Number(1)};
    values.insert(values.end(), inputs.begin(), inputs.end());
    for (const int input : inputs) {
      for (const int value : values) {
        Try(input, value);
        Try(input, m_.Negate(value));
      }
    }
  }

  std::vector<Zeros> Take() {
    for (Zeros& zeros : found_)
      std::ranges::sort(zeros.values, {}, [&](int c) { return facts_[c].range.lo; });
    return std::move(found_);
  }

 private:
  void Try(int w, int c) {
    if (w == c) return;
    work_ += cost_;
    if (work_ > kMostWork || graph_.IsConstant(w)) return;
    if (Intersect(facts_[w].range, facts_[c].range).empty()) return;
    const auto unknown = [](int) { return false; };
    Expansion expansion(m_, w, c, unknown);
    if (expansion.At(c) != c || !expansion.Vanishes(divisor_)) return;
    for (Zeros& zeros : found_) {
      const auto same = [&](int other) { return m_.Is(m_.Subtract(c, other), 0); };
      if (zeros.w != w) continue;
      if (std::ranges::any_of(zeros.values, same)) return;
      if (graph_.IsConstant(c) && graph_.IsConstant(zeros.values[0]) && facts_[w].regular)
        return zeros.values.push_back(c);
    }
    found_.push_back({w, {c}});
  }

  // Solves node = target for each argument in turn.
  void Isolate(int node, int target, int depth) {
    if (graph_.IsConstant(node) || depth > kDeepestGuess || work_ > kMostWork) return;
    if (Intersect(facts_[node].range, facts_[target].range).empty()) return;
    Try(node, target);
    const Op op = graph_[node].op;
    const int a = graph_[node].arguments[0], b = graph_[node].arguments[1];
    const bool zero = m_.Is(target, 0);
    const auto solve = [&](int argument, int value) { Isolate(argument, value, depth + 1); };
    switch (op) {
      case Op::kNegate:
        return solve(a, m_.Negate(target));
      case Op::kAdd:
        solve(a, m_.Subtract(target, b));
        return solve(b, m_.Subtract(target, a));
      case Op::kSubtract:
        solve(a, m_.Add(target, b));
        return solve(b, m_.Subtract(a, target));
      case Op::kMultiply:
        solve(a, zero ? target : m_.Divide(target, b));
        return solve(b, zero ? target : m_.Divide(target, a));
      case Op::kDivide:
        return solve(a, m_.Multiply(target, b));
      case Op::kPow: {
        if (m_.Is(target, 1)) solve(b, m_.Number(0));
        const int root = zero ? target : m_.Apply(Op::kPow, target, m_.Power(b, -1));
        solve(a, root);
        if (!zero) solve(a, m_.Negate(root));
        return;
      }
      case Op::kSqrt:
        return solve(a, m_.Power(target, 2));
      case Op::kLog:
      case Op::kLog2:
      case Op::kLog10:
        return solve(a, m_.Number(1));
      case Op::kSin:
      case Op::kCos:
      case Op::kTan: {
        const Interval turns = facts_[a].range / kHalfPi;
        if (!(turns.magnitude() < kMostQuarterTurns)) return solve(a, m_.Number(0));
        for (int k = std::floor(turns.lo); k <= std::ceil(turns.hi); ++k) {
          const int angle = m_.Multiply(m_.Number(mpq_class(k) / 2), graph_.Pi());
          if (m_.Is(m_.Subtract(m_.Apply(op, angle), target), 0)) solve(a, angle);
        }
        return;
      }
      default:
        if (a >= 0 && b < 0) solve(a, m_.Number(0));
    }
  }

  Algebra& m_;
  TapeBuilder& graph_;
  NodeFacts& facts_;
  int divisor_ = 0, cost_ = 0, work_ = 0;
  std::vector<Zeros> found_;
};

}  // namespace

int DivisorOf(Algebra& algebra, int node) {
  const Op op = algebra.graph()[node].op;
  const int a = algebra.graph()[node].arguments[0], b = algebra.graph()[node].arguments[1];
  if (op == Op::kDivide) return b;
  return op == Op::kPow && algebra.graph().IsConstant(b) && algebra.Whole(b).value_or(0) < 0 ? a
                                                                                             : -1;
}

std::vector<Zeros> FindZeros(Algebra& algebra, NodeFacts& facts, std::span<const int> outputs) {
  Finder finder(algebra, facts);
  std::set<int> searched;
  const std::vector<int> nodes = algebra.graph().Sources(outputs);
  std::vector<int> roots;
  for (const int node : nodes) {
    if (algebra.graph()[node].op == Op::kSqrt) roots.push_back(node);
  }
  for (const int node : nodes) {
    if (facts[node].regular) continue;
    const int divisor = DivisorOf(algebra, node);
    if (divisor >= 0 && facts[divisor].range.Contains(0) && searched.insert(divisor).second)
      finder.Search(divisor, roots);
  }
  return finder.Take();
}

}  // namespace simplexnet
