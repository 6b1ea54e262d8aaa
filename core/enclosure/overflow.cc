#include "core/enclosure/overflow.h"

#include <map>
#include <optional>

#include "core/numeric/special.h"

namespace simplexnet {
namespace {

// The second derivative of 1/u needs the cube of u, and e^(3 * 230) is near float64's end.
constexpr double kLargestExponent = 230;
constexpr double kLargest = 7.7e99;  // e^230

// factor * exp(exponent)
struct Scaled {
  int factor, exponent;
};

class Rescaler {
 public:
  Rescaler(Algebra& algebra, NodeFacts& facts)
      : m_(algebra), graph_(algebra.graph()), facts_(facts) {}

  std::vector<int> Rewrite(std::vector<int> outputs) {
    const std::vector<int> nodes = graph_.Sources(outputs);
    facts_.Learn(nodes);
    for (const int node : nodes) Read(node);
    for (int& output : outputs) output = place_[output];
    return outputs;
  }

 private:
  bool IsHuge(int node) { return facts_[node].range.magnitude() > kLargest; }
  bool IsTiny(int node) { return facts_[node].range.mignitude() < 1 / kLargest; }
  bool IsExtreme(int node) {
    return scaled_.contains(node) &&
           (IsHuge(node) ||
            (IsTiny(node) && facts_[scaled_[node].exponent].range.lo < -kLargestExponent));
  }

  Scaled ScaledOf(int node) {
    return scaled_.contains(node) ? scaled_[node] : Scaled{place_[node], m_.Number(0)};
  }

  // e^p + e^q is e^(q + softplus(p - q)), and the shares of its terms are sigmoids.
  Scaled Sum(Scaled a, Scaled b) {
    const int gap = m_.Subtract(a.exponent, b.exponent);
    const int exponent = m_.Add(b.exponent, m_.Apply(Op::kSoftplus, gap));
    if (a.factor == b.factor) return {a.factor, exponent};
    const int first = m_.Multiply(a.factor, m_.Apply(Op::kSigmoid, gap));
    return {m_.Add(first, m_.Multiply(b.factor, m_.Apply(Op::kSigmoid, m_.Negate(gap)))), exponent};
  }

  // For a function that grows or decays exponentially.
  std::optional<Scaled> Source(Op op, int a, int b) {
    const int u = place_[a];
    const Interval range = facts_[a].range;
    switch (op) {
      case Op::kExp:
        return Scaled{m_.Number(1), u};
      case Op::kExpm1:
        return Sum({m_.Number(1), u}, {m_.Number(-1), m_.Number(0)});
      case Op::kSinh:
      case Op::kCosh:
        return Sum({m_.Number(mpq_class(1, 2)), u},
                   {m_.Number(mpq_class(op == Op::kCosh ? 1 : -1, 2)), m_.Negate(u)});
      case Op::kExprel:
        if (range.lo < -kLargestExponent) return std::nullopt;
        return Scaled{m_.Apply(Op::kExprel, m_.Negate(u)), u};
      case Op::kErfc:
        if (range.lo < -1 || !LoadArb().ok()) return std::nullopt;
        return Scaled{m_.Apply(Op::kErfcx, u), m_.Negate(m_.Power(u, 2))};
      case Op::kGamma:
        if (range.lo <= 0) return std::nullopt;
        return Scaled{m_.Number(1), m_.Apply(Op::kLgamma, u)};
      case Op::kPow:
        if (range.lo <= 0) return std::nullopt;
        return Scaled{m_.Number(1), m_.Multiply(place_[b], m_.Apply(Op::kLog, u))};
      default:
        return std::nullopt;
    }
  }

  // For an operation on a scaled argument.
  std::optional<Scaled> Pass(Op op, int a, int b) {
    const Scaled u = ScaledOf(a), v = b < 0 ? u : ScaledOf(b);
    switch (op) {
      case Op::kNegate:
        return Scaled{m_.Negate(u.factor), u.exponent};
      case Op::kAdd:
        return Sum(u, v);
      case Op::kSubtract:
        return Sum(u, {m_.Negate(v.factor), v.exponent});
      case Op::kMultiply:
        return Scaled{m_.Multiply(u.factor, v.factor), m_.Add(u.exponent, v.exponent)};
      case Op::kDivide:
        return Scaled{m_.Divide(u.factor, v.factor), m_.Subtract(u.exponent, v.exponent)};
      case Op::kSqrt:
        return Scaled{m_.Apply(op, u.factor), m_.Half(u.exponent)};
      case Op::kPow:
        if (!graph_.IsConstant(b)) return std::nullopt;
        return Scaled{m_.Apply(op, u.factor, place_[b]), m_.Multiply(place_[b], u.exponent)};
      default:
        return std::nullopt;
    }
  }

  int Logarithm(Op op, int a) {
    Scaled u = scaled_[a];
    if (op == Op::kLog1p) u = Sum(u, {m_.Number(1), m_.Number(0)});
    const int natural = m_.Add(m_.Apply(Op::kLog, u.factor), u.exponent);
    if (op == Op::kLog || op == Op::kLog1p) return natural;
    return m_.Divide(natural, m_.Apply(Op::kLog, m_.Number(op == Op::kLog2 ? 2 : 10)));
  }

  void Read(int node) {
    const Node own = graph_[node];
    const int a = own.arguments[0], b = own.arguments[1];
    place_[node] = a < 0 ? node : graph_.Copy(own, [&](int k) { return place_[k]; });
    // What cancels below must not be what makes the node undefined.
    if (a < 0 || !facts_[node].dense) return;
    const bool has_scaled = scaled_.contains(a) || scaled_.contains(b);
    std::optional<Scaled> scaled = has_scaled ? Pass(own.op, a, b) : std::nullopt;
    if (!scaled && (IsHuge(node) || IsTiny(node))) scaled = Source(own.op, a, b);
    if (scaled) scaled_[node] = *scaled;

    const bool is_log = own.op == Op::kLog || own.op == Op::kLog2 || own.op == Op::kLog10 ||
                        (own.op == Op::kLog1p && IsHuge(a));
    if (is_log && IsExtreme(a)) {
      place_[node] = Logarithm(own.op, a);
    } else if ((own.op == Op::kDivide && IsExtreme(a) && IsExtreme(b) &&
                (IsHuge(a) == IsHuge(b) || IsTiny(b))) ||
               (own.op == Op::kMultiply && IsExtreme(a) && IsExtreme(b) &&
                ((IsHuge(a) && IsTiny(b)) || (IsTiny(a) && IsHuge(b))))) {
      place_[node] = m_.Multiply(scaled->factor, m_.Apply(Op::kExp, scaled->exponent));
    }
  }

  Algebra& m_;
  TapeBuilder& graph_;
  NodeFacts& facts_;
  std::map<int, int> place_;
  std::map<int, Scaled> scaled_;
};

}  // namespace

std::vector<int> AvoidOverflow(Algebra& algebra, NodeFacts& facts, std::vector<int> outputs) {
  return Rescaler(algebra, facts).Rewrite(std::move(outputs));
}

}  // namespace simplexnet
