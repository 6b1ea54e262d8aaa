#include "core/formula/expansion.h"

#include <algorithm>
#include <vector>

namespace simplexnet {
namespace {

// Of the recursion, which a thread's stack must hold.
constexpr int kDeepest = 400;
// Each order can multiply the nodes by three.
constexpr int kMostNodes = 30'000;

}  // namespace

Expansion::Expansion(Algebra& algebra, int w, int c, absl::FunctionRef<bool(int)> positive)
    : algebra_(algebra),
      graph_(algebra.graph()),
      z_(algebra.Subtract(w, c)),
      positive_(positive),
      values_({{w, c}}),
      slopes_({{w, algebra.Number(1)}}) {
  // What is under a root moves with it, as x^2 + y^2 does with r.
  if (graph_[w].op != Op::kSqrt) return;
  const int square = graph_[w].arguments[0];
  values_[square] = algebra.Power(c, 2);
  slopes_[square] = algebra.Add(w, c);
}

int Expansion::At(int node) {
  for (std::vector<int> path = {node}; !values_.contains(node);) {
    const int next = path.back();
    const Node own = graph_[next];
    const auto missing =
        std::ranges::find_if(own.arguments, [&](int a) { return a >= 0 && !values_.contains(a); });
    if (missing != own.arguments.end()) {
      path.push_back(*missing);
      continue;
    }
    path.pop_back();
    const bool same =
        std::ranges::all_of(own.arguments, [&](int a) { return a < 0 || values_[a] == a; });
    const int value =
        same ? next : algebra_.Simplify(graph_.Copy(own, [&](int a) { return values_[a]; }));
    values_[next] = value;
  }
  return values_[node];
}

std::optional<int> Expansion::Slope(int node) {
  if (const auto known = slopes_.find(node); known != slopes_.end()) return known->second;
  if (At(node) == node) return algebra_.Number(0);
  if (depth_ == kDeepest || graph_.size() > kMostNodes) return std::nullopt;
  ++depth_;
  const std::optional<int> slope = ByRule(node);
  --depth_;
  return slopes_[node] = slope;
}

std::optional<int> Expansion::ByRule(int node) {
  Algebra& m = algebra_;
  const Op op = graph_[node].op;
  int a = graph_[node].arguments[0], b = graph_[node].arguments[1];
  if (op == Op::kPow) return OfPower(node, a, b);
  if (op == Op::kMultiply && Vanishes(b)) std::swap(a, b);
  const std::optional<int> da = Slope(a);
  if (!da) return std::nullopt;
  if (op == Op::kNegate) return m.Negate(*da);
  if (b < 0) {
    const std::optional<int> secant = Secant(node);
    return secant ? std::optional(m.Multiply(*secant, *da)) : std::nullopt;
  }
  if (op == Op::kDivide && Vanishes(b)) return std::nullopt;
  // b may have no slope where its factor vanishes.
  if ((op == Op::kMultiply || op == Op::kDivide) && Vanishes(a)) return m.Apply(op, *da, b);
  const std::optional<int> db = Slope(b);
  if (!db) return std::nullopt;
  switch (op) {
    case Op::kAdd:
    case Op::kSubtract:
      return m.Apply(op, *da, *db);
    case Op::kMultiply: {  // a b - a0 b0 = (a - a0) b + a0 (b - b0)
      const int first = m.Multiply(*da, b);
      return m.Add(first, m.Multiply(At(a), *db));
    }
    case Op::kDivide:  // a/b - a0/b0 = ((a - a0) - (a0/b0) (b - b0)) / b
      return m.Divide(m.Subtract(*da, m.Multiply(At(node), *db)), b);
    default:
      return std::nullopt;
  }
}

std::optional<int> Expansion::OfPower(int node, int base, int exponent) {
  Algebra& m = algebra_;
  // An equal node has the same slope only if it has the same At. It may not, if one of its parts is
  // w, or has lost w by cancelling.
  bool same = true;
  const auto check = [&](int made, Op op, int a, int b) {
    const int a0 = At(a), b0 = b < 0 ? -1 : At(b);
    const int expected = m.Apply(op, a0, b0);
    same &= m.Is(m.Subtract(At(made), expected), 0);
    return made;
  };
  const auto make = [&](Op op, int a, int b = -1) { return check(m.Apply(op, a, b), op, a, b); };
  const auto slope = [&](int equal) { return same ? Slope(equal) : std::nullopt; };
  const auto power = [&](int n) { return make(Op::kPow, base, m.Number(n)); };
  const bool fixed = At(exponent) == exponent;
  if (const std::optional<int> n = m.Whole(exponent); n && fixed) {
    if (*n == 0 || *n == 1) return slope(power(*n));
    const int left = power(*n < 0 ? 0 : *n / 2), right = power(*n < 0 ? -*n : *n - *n / 2);
    const Op op = *n < 0 ? Op::kDivide : Op::kMultiply;
    return slope(check(graph_.Apply(op, left, right), op, left, right));
  }
  if (fixed && m.Rational(exponent) == mpq_class(1, 2)) return slope(make(Op::kSqrt, base));
  if (Vanishes(base)) return std::nullopt;
  const std::optional<int> near =
      slope(make(Op::kExp, make(Op::kMultiply, exponent, make(Op::kLog, base))));
  if (!near || positive_(base)) return near;
  // The logarithm fails where the base is 0, which is away from z = 0.
  const int far = m.Divide(m.Subtract(node, At(node)), z_);
  return graph_.Apply(Op::kIfLess, m.Half(At(base)), base, *near, far);
}

// (f(u) - f(u0)) / (u - u0) for the node f(u), by a tail of f's series or by an addition theorem.
// Statements make one node each, since C++ leaves the order of arguments open.
std::optional<int> Expansion::Secant(int node) {
  Algebra& m = algebra_;
  const Op op = graph_[node].op;
  const int u = graph_[node].arguments[0], u0 = At(u), y0 = At(node);
  const auto erf_factor = [&] {
    const int root = m.Apply(Op::kSqrt, graph_.Pi());
    return m.Divide(m.Number(op == Op::kErf ? 2 : -2), root);
  };
  const std::optional<Tail> tail = op == Op::kErfc ? Tail(Op::kErf, 0) : TailOf(graph_[node]);
  if (tail && m.Is(u0, 0)) {
    if (tail->order == Tail::kHighestOrder) return std::nullopt;
    const int next = m.TailAt(tail->op, tail->order + 1, u);
    return op == Op::kErf || op == Op::kErfc ? m.Multiply(erf_factor(), next) : next;
  }
  const int step = m.Subtract(u, u0);
  const auto sinusoid = [&](Op slope, Op odd) {
    const int at_middle = m.Apply(slope, m.Half(m.Add(u, u0)));
    return m.Multiply(at_middle, m.TailAt(odd, 1, m.Half(step)));
  };
  const auto logarithm = [&](int from) -> std::optional<int> {
    if (m.Is(from, 0)) return std::nullopt;
    return m.Divide(m.TailAt(Op::kLog1p, 1, m.Divide(step, from)), from);
  };
  switch (op) {
    case Op::kExp:
    case Op::kExpm1: {
      const int factor = m.Apply(Op::kExp, u0);
      return m.Multiply(factor, m.TailAt(Op::kExp, 1, step));
    }
    case Op::kLog:
      return logarithm(u0);
    case Op::kLog1p:
      return logarithm(m.Add(u0, m.Number(1)));
    case Op::kLog2:
    case Op::kLog10: {
      const std::optional<int> natural = logarithm(u0);
      if (!natural) return std::nullopt;
      return m.Divide(*natural, m.Apply(Op::kLog, m.Number(op == Op::kLog2 ? 2 : 10)));
    }
    case Op::kSqrt:
      if (m.Is(u0, 0)) return std::nullopt;
      return m.Power(m.Add(node, y0), -1);
    case Op::kSin:
      return sinusoid(Op::kCos, Op::kSin);
    case Op::kCos:
      return m.Negate(sinusoid(Op::kSin, Op::kSin));
    case Op::kSinh:
      return sinusoid(Op::kCosh, Op::kSinh);
    case Op::kCosh:
      return sinusoid(Op::kSinh, Op::kSinh);
    case Op::kTan: {
      const int cos = m.Apply(Op::kCos, u), cos0 = m.Apply(Op::kCos, u0);
      const int sinc = m.TailAt(Op::kSin, 1, step);
      if (m.Is(cos0, 0)) return std::nullopt;
      return m.Divide(sinc, m.Multiply(cos, cos0));
    }
    case Op::kTanh: {
      const int product = m.Multiply(node, y0), factor = m.Subtract(m.Number(1), product);
      return m.Multiply(factor, m.TailAt(Op::kTanh, 1, step));
    }
    default:
      return std::nullopt;
  }
}

bool BranchesMeet(const Tape& tape) {
  TapeBuilder graph(tape.inputs);
  Algebra algebra(graph);
  const auto unknown = [](int) { return false; };
  std::vector<int> place;
  for (const Node& node : tape.nodes) {
    place.push_back(graph.Copy(node, [&](int a) { return place[a]; }));
    if (node.op == Op::kFloor || node.op == Op::kSign || node.op == Op::kAtan2) return false;
    if (node.op == Op::kPow && !graph.IsConstant(place[node.arguments[0]]) &&
        !graph.IsConstant(place[node.arguments[1]])) {
      return false;  // 0^0
    }
    if (node.op != Op::kIfLess && node.op != Op::kIfLessEqual) continue;
    // Where the two sides of the condition are equal, so are the branches.
    int w = place[node.arguments[0]], c = place[node.arguments[1]];
    if (graph.IsConstant(w) || c == TapeBuilder::Input(0)) std::swap(w, c);
    const int gap = graph.Apply(Op::kSubtract, place[node.arguments[2]], place[node.arguments[3]]);
    if (!Expansion(algebra, w, c, unknown).Vanishes(gap)) return false;
  }
  return true;
}

}  // namespace simplexnet
