#include "core/enclosure/tail_call.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/formula/maclaurin.h"

namespace simplexnet {
namespace {

constexpr Interval kHalfSqrtPi = {0.8862269254527579, 0.8862269254527582};
constexpr int kMostTerms = Maclaurin::kTerms - Tail::kHighestOrder;

Interval Enclosed(const mpq_class& value) {
  const double inner = value.get_d();  // It rounds toward 0.
  if (value == inner) return Interval::Point(inner);
  return value > 0 ? Interval{inner, NextUp(inner)} : Interval{NextDown(inner), inner};
}

// By its series within half the radius, and from the function itself beyond that.
class TailCall final : public Call {
 public:
  explicit TailCall(const Tail& tail)
      : Call(1),
        function_(FunctionOf(tail.op)),
        factor_(tail.op == Op::kErf ? kHalfSqrtPi : Interval{1, 1}),
        order_(tail.order),
        radius_(MaclaurinOf(tail.op)->radius) {
    for (const mpq_class& c : MaclaurinOf(tail.op)->coefficients)
      coefficients_.push_back(Enclosed(c));
  }

  double Sample(std::span<const double> x, std::span<double> gradient, bool clamp) const override {
    const Interval u = Clamp(Interval::Point(x[0]), function_.domain);
    if (!u.finite() || (!clamp && u.lo != x[0]) || function_.MayHavePole(u, {}))
      return std::numeric_limits<double>::quiet_NaN();
    const double at = u.lo;
    double value = 0, slope = 0;
    if (std::abs(at) <= radius_ / 2) {
      for (int i = order_ + Terms(u); i-- > order_;) {
        slope = slope * at + value;
        value = value * at + coefficients_[i].lo;
      }
    } else {
      value = function_.sample(at);
      if (!gradient.empty()) slope = factor_.lo * function_.slope(at, value);
      value *= factor_.lo;
      for (int k = 0; k < order_; ++k) {
        value = (value - coefficients_[k].lo) / at;
        slope = (slope - value) / at;
      }
    }
    if (!gradient.empty()) gradient[0] = slope;
    return value;
  }

  const Function* Domain(int /*argument*/) const override { return &function_; }

  Interval Range(std::span<const Interval> box) const override {
    return Derivative(Clamp(box[0], function_.domain), 0);
  }

  bool Derivatives(std::span<const Interval> box, std::span<Interval> gradient,
                   std::span<Interval> hessian) const override {
    if (!function_.domain.Contains(box[0])) return false;
    gradient[0] = Derivative(box[0], 1);
    hessian[0] = Derivative(box[0], 2);
    return gradient[0].finite() && hessian[0].finite();
  }

 private:
  Interval Derivative(Interval u, int d) const {
    const double edge = radius_ / 2;
    Interval hull = {HUGE_VAL, -HUGE_VAL};
    if (u.lo < -edge) hull = Hull(hull, Far({u.lo, std::min(u.hi, -edge)}, d));
    if (u.hi > edge) hull = Hull(hull, Far({std::max(u.lo, edge), u.hi}, d));
    if (u.mignitude() <= edge) hull = Hull(hull, Near(Intersect(u, {-edge, edge}), d));
    return hull;
  }

  // How many give float64's accuracy.
  int Terms(Interval u) const {
    const int bits = std::max(1, -std::ilogb(u.magnitude() / radius_ + 0x1p-60) - 1);
    return std::min(4 + 66 / bits, kMostTerms);
  }

  // With v = u / radius, the terms from n on are at most kBound radius^-(order + d) times
  // sum_{i >= n} i^2 |v|^(i - d), and for |v| <= 1/2 and n >= 4 that sum is below 4 n^2 |v|^(n -
  // d).
  Interval Near(Interval u, int d) const {
    const int n = Terms(u);
    const double rest =
        std::ldexp(Maclaurin::kBound * 4 * n * n, -std::ilogb(radius_) * (n + order_));
    const auto term = [&](int i) { return Interval::Point(d == 0 ? 1 : d == 1 ? i : i * (i - 1)); };
    Rough sum(Interval{-rest, rest});
    for (int i = n - 1; i > d; --i)
      sum = sum * Rough(u) + Rough(term(i)) * Rough(coefficients_[order_ + i]);
    return sum.interval() * u + term(d) * coefficients_[order_ + d];
  }

  // From u T_{k+1} = T_k - a_k, differentiated twice.
  Interval Far(Interval u, int d) const {
    Interval value = function_.range(u, {});
    if (function_.MayHavePole(u, value) && d > 0) return Interval::Whole();
    auto [first, second] = d > 0 ? function_.derivatives(u, value, {}) : simplexnet::Derivatives{};
    value *= factor_, first *= factor_, second *= factor_;
    for (int k = 0; k < order_; ++k) {
      value = (value - coefficients_[k]) / u;
      first = (first - value) / u;
      second = (second - 2 * first) / u;
    }
    return d == 0 ? value : d == 1 ? first : second;
  }

  const Function& function_;
  Interval factor_;
  int order_;
  double radius_;
  std::vector<Interval> coefficients_;
};

}  // namespace

std::unique_ptr<const Call> MakeTailCall(const Callee& callee) {
  const auto* tail = dynamic_cast<const Tail*>(&callee);
  return tail != nullptr ? std::make_unique<TailCall>(*tail) : nullptr;
}

}  // namespace simplexnet
