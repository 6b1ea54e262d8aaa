#include "core/formula/removable.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace simplexnet {
namespace {

constexpr int kMostVisits = 512;
constexpr int kHighestPower = 64;

// A product of powers, in order of first appearance.
class Factors {
 public:
  struct Power {
    int node;
    int count;
  };

  int Count(int node) const {
    const auto found = std::ranges::find(powers_, node, &Power::node);
    return found == powers_.end() ? 0 : found->count;
  }

  void Add(int node, int count) {
    const auto found = std::ranges::find(powers_, node, &Power::node);
    if (found == powers_.end()) {
      powers_.push_back({node, count});
      return;
    }
    found->count += count;
    if (found->count == 0) powers_.erase(found);
  }

  auto begin() const { return powers_.begin(); }
  auto end() const { return powers_.end(); }

 private:
  absl::InlinedVector<Power, 8> powers_;
};

// The exponent of a power, if it is a small whole number other than 0.
std::optional<int> WholeExponent(const TapeBuilder& graph, int exponent) {
  const bool negative = graph[exponent].op == Op::kNegate;
  const Node& number = graph[negative ? graph[exponent].arguments[0] : exponent];
  if (number.op != Op::kConstant || number.lower != number.upper || number.lower < 1 ||
      number.lower > kHighestPower || number.lower != std::floor(number.lower)) {
    return std::nullopt;
  }
  return static_cast<int>(negative ? -number.lower : number.lower);
}

// factor = (-1 if negated) * op(u) * u, or op(u, u) / (u * log(base)) for kXlogy.
struct Identity {
  Op op;
  int u;
  bool negated = false;
  const char* base = nullptr;
};

std::optional<Identity> IdentityOf(const TapeBuilder& graph, int factor) {
  const Node& node = graph[factor];
  const int a = node.arguments[0];
  const int b = node.arguments[1];
  const auto is_exp = [&](int n) { return graph[n].op == Op::kExp; };
  const auto is_one = [&](int n) { return graph[n].lower == 1 && graph[n].upper == 1; };
  const auto is_minus_one = [&](int n) {
    return graph[n].op == Op::kNegate && is_one(graph[n].arguments[0]);
  };
  switch (node.op) {
    case Op::kSin:
      return Identity{Op::kSinc, a};
    case Op::kExpm1:
      return Identity{Op::kExprel, a};
    case Op::kLog:
      return Identity{Op::kXlogy, a};
    case Op::kLog2:
      return Identity{Op::kXlogy, a, false, "2"};
    case Op::kLog10:
      return Identity{Op::kXlogy, a, false, "10"};
    case Op::kSubtract:
      if (is_exp(a) && is_one(b)) return Identity{Op::kExprel, graph[a].arguments[0]};
      if (is_one(a) && is_exp(b)) return Identity{Op::kExprel, graph[b].arguments[0], true};
      return std::nullopt;
    case Op::kAdd:
      if (is_exp(a) && is_minus_one(b)) return Identity{Op::kExprel, graph[a].arguments[0]};
      if (is_minus_one(a) && is_exp(b)) return Identity{Op::kExprel, graph[b].arguments[0]};
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

// Divides `from` by `factors`; what does not cancel goes to `opposite`.
void Cancel(const Factors& factors, Factors& from, Factors& opposite) {
  for (const auto [node, count] : factors) {
    const int common = std::min(count, from.Count(node));
    if (common > 0) from.Add(node, -common);
    if (count > common) opposite.Add(node, count - common);
  }
}

}  // namespace

// above / below. A node may be in both: x/x is not 1.
struct SingularityFiller::Quotient {
  Factors above, below;
  bool negative = false;
};

// Factors `node`, or 1/node if `inverted`. 1/(a/b) is not b/a where b is 0, so below the line a
// quotient stays one factor unless b is a nonzero constant.
SingularityFiller::Quotient SingularityFiller::Factor(int node, bool inverted) {
  Quotient quotient;
  absl::InlinedVector<Factors::Power, 8> pending = {{node, inverted ? -1 : 1}};
  for (int visits = 0; !pending.empty(); ++visits, --work_left_) {
    const auto [next, power] = pending.back();
    pending.pop_back();
    const Op op = visits < kMostVisits ? graph_[next].op : Op::kInput;
    const int a = graph_[next].arguments[0];
    const int b = graph_[next].arguments[1];
    const int exponent = op == Op::kPow ? WholeExponent(graph_, b).value_or(0) : 0;
    if (const int opposite = op == Op::kNegate ? a : graph_.EarlierOpposite(next); opposite >= 0) {
      quotient.negative ^= power % 2 != 0;
      pending.push_back({opposite, power});
    } else if (op == Op::kMultiply || (op == Op::kDivide && (power > 0 || graph_.IsNonzero(b)))) {
      pending.push_back({b, op == Op::kMultiply ? power : -power});
      pending.push_back({a, power});
    } else if (exponent != 0 && (exponent > 0 || power > 0) &&
               std::abs(exponent * power) <= kHighestPower) {
      pending.push_back({a, exponent * power});
    } else {
      (power > 0 ? quotient.above : quotient.below).Add(next, std::abs(power));
    }
  }
  return quotient;
}

// Replaces one occurrence of `factor`, which is below the line or above it.
bool SingularityFiller::FillOne(Quotient& quotient, int factor, bool below) {
  const std::optional<Identity> identity = IdentityOf(graph_, factor);
  if (!identity || graph_.IsConstant(factor)) return false;
  const bool logarithm = identity->op == Op::kXlogy;
  if (logarithm && below) return false;
  Factors& own = below ? quotient.below : quotient.above;
  Factors& other = below ? quotient.above : quotient.below;
  // The side on which u's numerator cancels, and the side on which its denominator does.
  Factors& partner = logarithm ? own : other;
  Factors& rest = logarithm ? other : own;

  // A quotient inside u is one factor below the line and several above it, so try both readings.
  // Under a logarithm, |v| may also be read as v / sign(v).
  const bool is_size = logarithm && graph_[identity->u].op == Op::kAbs;
  for (int reading = 0; reading < (is_size ? 4 : 2); ++reading) {
    const bool inverted = reading % 2 == 0;
    const int v = reading < 2 ? identity->u : graph_[identity->u].arguments[0];
    Quotient u = Factor(v, inverted);
    if (inverted) std::swap(u.above, u.below);
    bool some = false;
    bool all = true;
    for (const auto [node, count] : u.above) {
      if (graph_.IsConstant(node)) continue;
      some |= partner.Count(node) > 0;
      all &= partner.Count(node) >= count;
    }
    // A factor of u that is left over would divide xlogy, and keep the singularity.
    if (!some || (logarithm && !all)) continue;
    own.Add(factor, -1);
    Cancel(u.above, partner, rest);
    Cancel(u.below, rest, partner);
    own.Add(graph_.Apply(identity->op, identity->u, logarithm ? identity->u : -1), 1);
    if (v != identity->u) own.Add(graph_.Apply(Op::kSign, v), 1);
    if (identity->base) other.Add(graph_.Apply(Op::kLog, graph_.Number(identity->base)), 1);
    quotient.negative ^= u.negative != identity->negated;
    return true;
  }
  return false;
}

int SingularityFiller::Multiply(const Quotient& quotient) {
  const auto product = [&](const Factors& factors) {
    int result = -1;
    for (const auto [node, count] : factors) {
      const int power =
          count == 1 ? node : graph_.Apply(Op::kPow, node, graph_.Number(std::to_string(count)));
      result = result < 0 ? power : graph_.Apply(Op::kMultiply, result, power);
    }
    return result;
  };
  int result = product(quotient.above);
  if (result < 0) result = graph_.Number("1");
  if (const int below = product(quotient.below); below >= 0) {
    result = graph_.Apply(Op::kDivide, result, below);
  }
  return quotient.negative ? graph_.Negate(result) : result;
}

int SingularityFiller::Fill(int product) {
  if (work_left_ <= 0) return product;
  Quotient quotient = Factor(product, false);
  bool changed = false;
  for (const bool below : {false, true}) {
    const Factors& side = below ? quotient.below : quotient.above;
    for (const auto [factor, count] : Factors(side)) {
      for (int i = 0; i < count && work_left_ > 0; ++i) {
        if (side.Count(factor) == 0 || !FillOne(quotient, factor, below)) break;
        changed = true;
      }
    }
  }
  return changed ? Multiply(quotient) : product;
}

}  // namespace simplexnet
