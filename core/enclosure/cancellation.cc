#include "core/enclosure/cancellation.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "core/enclosure/zeros.h"
#include "core/formula/expansion.h"

namespace simplexnet {
namespace {

// Of a pole, and of a zero that cancels it.
constexpr int kHighestOrder = 16;
// Nodes, summed over the zeros that are tried. This takes some 50 ms.
constexpr int kMostWork = 20'000;

// Cancels the powers of one z = w - c. Each node is read as a numerator over a power of z, and
// takes the place of its numerator once that power is gone.
class Canceller {
 public:
  Canceller(Algebra& algebra, NodeFacts& facts, int w, int c)
      : m_(algebra),
        graph_(algebra.graph()),
        facts_(facts),
        positive_{facts},
        expansion_(algebra, w, c, positive_) {}

  // `nodes` are the sources of the outputs.
  std::vector<int> Rewrite(std::span<const int> nodes, std::vector<int> outputs) {
    for (const int node : nodes) values_[node] = Read(node);
    for (int& output : outputs) output = values_[output].node;
    return outputs;
  }

 private:
  struct Positive {
    bool operator()(int node) const { return facts[node].range.lo > 0; }
    NodeFacts& facts;
  };

  // node = numerator / z^order.
  struct Value {
    int node, numerator, order = 0;
    // Operands that may be undefined on an open set, and that the numerator may have left out.
    std::set<int> doubtful = {};
    bool shows_z = false;  // Its own divisor was more than a multiple of a power of z.
  };

  // Moves up to `most` factors of z out of a node, and returns how many.
  int Strip(int& node, int most) {
    int count = 0;
    for (; count < most && expansion_.Vanishes(node); ++count) {
      const std::optional<int> slope = expansion_.Slope(node);
      if (!slope) break;
      node = *slope;
    }
    return count;
  }

  int TimesZ(int node, int count) { return m_.Multiply(node, m_.Power(expansion_.z(), count)); }

  // Sets the numerator and the order of a sum, product, quotient or whole power that has a pole.
  bool Combine(int node, Value& result) {
    const Op op = graph_[node].op;
    const int first = graph_[node].arguments[0], second = graph_[node].arguments[1];
    if (first < 0) return false;
    Value a = values_[first], b = second < 0 ? a : values_[second];
    const int divisor = DivisorOf(m_, node);
    if (divisor >= 0) {
      Value& below = op == Op::kDivide ? b : a;
      const SlotFacts facts = facts_[divisor];
      if (facts.range.Contains(0) && !facts.thin) return false;
      if (facts.range.Contains(0)) below.order -= Strip(below.numerator, kHighestOrder);
      result.shows_z = !m_.Rational(below.numerator);
    }
    if (a.order == 0 && b.order == 0) return false;
    switch (op) {
      case Op::kNegate:
        result.order = a.order;
        result.numerator = m_.Negate(a.numerator);
        break;
      case Op::kAdd:
      case Op::kSubtract: {
        result.order = std::max(a.order, b.order);
        const int left = TimesZ(a.numerator, result.order - a.order);
        result.numerator = m_.Apply(op, left, TimesZ(b.numerator, result.order - b.order));
        break;
      }
      case Op::kMultiply:
      case Op::kDivide:
        result.order = op == Op::kMultiply ? a.order + b.order : a.order - b.order;
        result.order -= Strip(a.numerator, result.order);
        result.numerator = m_.Apply(op, a.numerator, b.numerator);
        break;
      case Op::kPow: {
        const std::optional<int> exponent = m_.Whole(second);
        if (!exponent) return false;
        result.order = a.order * *exponent;
        result.numerator = m_.Power(a.numerator, *exponent);
        break;
      }
      default:
        return false;
    }
    for (const Value* operand : {&a, &b}) {
      result.doubtful.insert(operand->doubtful.begin(), operand->doubtful.end());
    }
    for (const int operand : {first, second}) {
      if (operand >= 0 && values_[operand].order == 0 && !facts_[operand].dense)
        result.doubtful.insert(values_[operand].node);
    }
    return std::abs(result.order) <= kHighestOrder;
  }

  Value Read(int node) {
    const Node own = graph_[node];
    const int plain =
        own.arguments[0] < 0 ? node : graph_.Copy(own, [&](int a) { return values_[a].node; });
    Value value = {plain, plain};
    if (!Combine(node, value)) return {plain, plain};
    value.order -= Strip(value.numerator, value.order);
    // A numerator such as x^1.5 has no slope, and its growth will tell what is left.
    if (value.order > 0 && !(value.shows_z && expansion_.Vanishes(value.numerator))) return value;
    value.node = TimesZ(value.numerator, -value.order);
    for (const int operand : value.doubtful) {
      value.node =
          graph_.Apply(Op::kAdd, value.node, graph_.Apply(Op::kMultiply, m_.Number(0), operand));
    }
    return value.order > 0 ? value : Value{value.node, value.node};
  }

  Algebra& m_;
  TapeBuilder& graph_;
  NodeFacts& facts_;
  Positive positive_;
  Expansion expansion_;
  std::map<int, Value> values_;
};

// The outputs with the zero at w = c cancelled.
struct Version {
  int c;
  std::vector<int> outputs;
};

// Output k of the version whose zero is nearest.
int Nearest(Algebra& algebra, int w, std::span<const Version> versions, size_t k) {
  if (versions.size() == 1) return versions[0].outputs[k];
  const size_t half = versions.size() / 2;
  const int below = Nearest(algebra, w, versions.first(half), k);
  const int above = Nearest(algebra, w, versions.subspan(half), k);
  const int middle = algebra.Half(algebra.Add(versions[half - 1].c, versions[half].c));
  return below == above ? below : algebra.graph().Apply(Op::kIfLess, w, middle, below, above);
}

}  // namespace

std::vector<int> CancelZeros(Algebra& algebra, NodeFacts& facts, std::vector<int> outputs) {
  int work = 0;
  for (const auto& [w, values] : FindZeros(algebra, facts, outputs)) {
    const std::vector<int> nodes = algebra.graph().Sources(outputs);
    work += static_cast<int>(nodes.size() * values.size());
    if (work > kMostWork) break;
    facts.Learn(nodes);
    std::vector<Version> versions;
    for (const int c : values) {
      versions.push_back({c, Canceller(algebra, facts, w, c).Rewrite(nodes, outputs)});
      if (versions.back().outputs == outputs) versions.pop_back();
    }
    for (size_t k = 0; k < outputs.size() && !versions.empty(); ++k)
      outputs[k] = Nearest(algebra, w, versions, k);
  }
  return outputs;
}

}  // namespace simplexnet
