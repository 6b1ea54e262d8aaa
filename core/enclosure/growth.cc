#include "core/enclosure/growth.h"

#include <algorithm>

namespace simplexnet {
namespace {

using Result = std::optional<Growth>;
using Rates = decltype(Growth::rates);

constexpr Interval kZero = {0, 0}, kOne = {1, 1}, kUpToOne = {0, 1};
constexpr double kInfinity = Interval::Whole().hi;
// A logarithm whose sign is open is bounded by a power of t whose exponent is this many times
// smaller than its argument's, at the cost of a factor of this size.
constexpr double kLogMargin = 16;

// Nothing if the product of the powers may be below 1. For q_j <= 0 it is at least
// 1 + sum q_j log t_j.
std::optional<Rates> RatesOf(const Growth& a) {
  if (std::ranges::any_of(a.exponents, [](Interval q) { return q.hi > 0; })) return std::nullopt;
  Rates rates = a.rates;
  if (rates == Rates()) std::ranges::transform(a.exponents, rates.begin(), &Interval::mignitude);
  return rates;
}

Growth operator-(const Growth& a) { return {-a.factor, a.exponents, a.rates}; }

Growth operator*(const Growth& a, const Growth& b) {
  Growth product = {a.factor * b.factor};
  const std::optional<Rates> first = RatesOf(a), second = RatesOf(b);
  for (int j = 0; j < Growth::kQuantities; ++j) {
    product.exponents[j] = a.exponents[j] + b.exponents[j];
    if (first && second) product.rates[j] = AddDown((*first)[j], (*second)[j]);
  }
  return product;
}

// `factor` is the power of a's.
Growth Raised(Growth a, Interval exponent, Interval factor) {
  for (Interval& q : a.exponents) q *= exponent;
  for (double& rate : a.rates) rate = exponent.lo >= 1 ? MulDown(rate, exponent.lo) : 0;
  return {factor, a.exponents, a.rates};
}

Result Divide(const Growth& a, const Growth& b) {
  if (b.factor.Contains(0)) return std::nullopt;
  return a * Raised(b, -kOne, 1 / b.factor);
}

// Gives both the lower exponents, since t^q is in [0, 1] for q >= 0.
void Align(Growth& a, Growth& b) {
  if (a.factor == kZero) a.exponents = b.exponents;
  if (b.factor == kZero) b.exponents = a.exponents;
  if (a.factor == kZero || b.factor == kZero) return;
  for (int j = 0; j < Growth::kQuantities; ++j) {
    Interval &p = a.exponents[j], &q = b.exponents[j];
    if (p == q && p.lo == p.hi) continue;
    const Interval lower = p.hi <= q.lo   ? p
                           : q.hi <= p.lo ? q
                                          : Interval::Point(std::min(p.lo, q.lo));
    if (!(p.hi <= q.lo)) a.factor *= kUpToOne;
    if (!(q.hi <= p.lo)) b.factor *= kUpToOne;
    p = q = lower;
  }
}

// Whether a sum has the very powers of a.
bool Leads(const Growth& a, const Growth& b) {
  const auto lower = [](Interval p, Interval q) { return p.hi <= q.lo; };
  return a.factor != kZero && std::ranges::equal(a.exponents, b.exponents, lower);
}

Growth operator+(Growth a, Growth b) {
  const Rates rates = Leads(a, b) ? a.rates : Leads(b, a) ? b.rates : Rates();
  Align(a, b);
  return {a.factor + b.factor, a.exponents, rates};
}

// With s = -log t, the logarithm is L - sum q_j s_j. If no term has another sign than L, that is L
// times 1 + sum |q_j / L| s_j, which lies between 1 and prod t_j^-|q_j / L|.
Result Logarithm(const Growth& u) {
  if (!(u.factor.lo > 0)) return std::nullopt;
  Growth result = {Log(u.factor)};
  if (u.exponents == result.exponents) return result;
  const auto agrees = [&](Interval q) { return (q * result.factor).hi <= 0; };
  double size = result.factor.mignitude();
  if (size < 1 || !std::ranges::all_of(u.exponents, agrees)) {
    size = AddUp(result.factor.magnitude(), kLogMargin);
    result.factor = {-size, size};
  } else {
    for (int j = 0; j < Growth::kQuantities; ++j)
      result.rates[j] =
          std::max(0.0, DivDown(u.exponents[j].mignitude(), result.factor.magnitude()));
  }
  for (int j = 0; j < Growth::kQuantities; ++j)
    result.exponents[j] = {-DivUp(u.exponents[j].magnitude(), size), 0};
  return result;
}

Growth Exponential(const Growth& u) {
  const std::optional<Rates> rates = RatesOf(u);
  if (u.range().finite() || u.factor.Contains(0) || !rates) return {Exp(u.range())};
  const bool grows = u.factor.lo > 0;
  const Interval start = Exp(u.factor);
  Growth result = {grows ? Interval{start.lo, kInfinity} : Interval{0, start.hi}};
  for (int j = 0; j < Growth::kQuantities; ++j) {
    const double rate = MulDown(u.factor.mignitude(), (*rates)[j]);
    result.exponents[j] = Interval::Point(grows ? -rate : rate);
  }
  return result;
}

// The functions that keep something of an unbounded argument's growth.
Result OfUnbounded(const Function& function, const Growth& u) {
  const auto is = [&](Op op) { return &function == &FunctionOf(op); };
  if (is(Op::kExp)) return Exponential(u);
  if (is(Op::kExpm1)) return Exponential(u) + Growth{-kOne};
  if (is(Op::kExprel)) return Divide(Exponential(u) + Growth{-kOne}, u);
  if (is(Op::kLog1p)) return Logarithm(u + Growth{kOne});
  if (is(Op::kSinh)) return Growth{{0.5, 0.5}} * (Exponential(u) + -Exponential(-u));
  if (is(Op::kCosh)) return Growth{{0.5, 0.5}} * (Exponential(u) + Exponential(-u));
  if (is(Op::kSoftplus) && u.factor.lo > 0) return u + Growth{Softplus(-u.range())};
  return std::nullopt;
}

Result Unary(const Instruction& in, const Growth& u) {
  const Function& function = *in.function;
  const auto is = [&](Op op) { return &function == &FunctionOf(op); };
  const auto on = [&](Interval x) -> std::optional<Interval> {
    if (!function.domain.Contains(x)) return std::nullopt;
    const Interval y = function.range(x, in.constant);
    return function.MayHavePole(x, y) ? std::nullopt : std::optional(y);
  };
  // Each of these takes a positive factor out as its power.
  if (is(Op::kAbs) || is(Op::kSqrt) || is(Op::kCbrt) || &function == &PowerFunction(in.constant)) {
    const std::optional<Interval> factor = on(u.factor);
    if (!factor) return std::nullopt;
    return Raised(u,
                  is(Op::kAbs)    ? kOne
                  : is(Op::kSqrt) ? kOne / 2
                  : is(Op::kCbrt) ? kOne / 3
                                  : in.constant,
                  *factor);
  }
  if (is(Op::kLog) || is(Op::kLog2) || is(Op::kLog10)) {
    const Result log = Logarithm(u);
    if (!log || is(Op::kLog)) return log;
    return Divide(*log, {Log(Interval::Point(is(Op::kLog2) ? 2 : 10))});
  }
  const Interval x = u.range();
  if (!x.finite()) {
    if (const Result result = OfUnbounded(function, u)) return result;
  }
  const std::optional<Interval> y = on(x);
  if (!y) return std::nullopt;
  // f(u) = f'(v) u for some v between 0 and u.
  if (x.finite() && x.Contains(0) && on(kZero) == kZero) {
    const Interval slope = function.derivatives(x, *y, in.constant).first;
    if (slope.finite()) return Growth{slope} * u;
  }
  return Growth{*y};
}

Result Power(const Growth& a, const Growth& b) {
  const Result log = Logarithm(a);
  if (!log) return std::nullopt;
  const Growth by_log = Exponential(b * *log);
  const Interval exponent = b.range();
  if (!exponent.finite() || (exponent.Contains(0) && by_log.range().finite())) return by_log;
  return Raised(a, exponent, Power(a.factor, exponent));
}

Growth Maximum(Growth a, Growth b) {
  const Interval gap = (a + -b).factor;
  if (gap.lo >= 0 || gap.hi <= 0) return gap.lo >= 0 ? a : b;
  Align(a, b);
  return {Max(a.factor, b.factor), a.exponents};
}

}  // namespace

Interval Growth::range() const {
  Interval result = factor;
  for (const Interval q : exponents) result *= {q.hi > 0 ? 0.0 : 1.0, q.lo < 0 ? kInfinity : 1.0};
  return result;
}

Growth Hull(const Growth& a, const Growth& b) {
  Growth first = a, second = b;
  Align(first, second);
  return {Hull(first.factor, second.factor), first.exponents};
}

Result Apply(const Instruction& in, const Growth& a, const Growth& b) {
  switch (in.kind) {
    case Kind::kAdd:
      return a + b;
    case Kind::kSubtract:
      return a + -b;
    case Kind::kMultiply:
      return a * b;
    case Kind::kScale:
    case Kind::kDivideBy:
      return Growth{in.constant} * a;
    case Kind::kDivide:
      return Divide(a, b);
    case Kind::kUnary:
      return Unary(in, a);
    case Kind::kMax:
      return Maximum(a, b);
    case Kind::kPow:
      return Power(a, b);
    case Kind::kXlogy: {
      const Result log = Logarithm(b);
      return log ? Result(a * *log) : std::nullopt;
    }
    default:
      return Growth{Apply(in, a.range(), b.range())};
  }
}

bool MayBeIndeterminate(const Instruction& in, Interval a, Interval b) {
  const bool both_huge = !a.finite() && !b.finite(), both_small = a.Contains(0) && b.Contains(0);
  const bool mixed = (!a.finite() && b.Contains(0)) || (!b.finite() && a.Contains(0));
  switch (in.kind) {
    case Kind::kAdd:
    case Kind::kSubtract:
      return both_huge;
    case Kind::kMultiply:
      return mixed;
    case Kind::kScale:
      return !a.finite() && in.constant.Contains(0);
    case Kind::kDivide:
      return both_huge || both_small;
    case Kind::kPow:
      return both_huge || both_small || mixed || (!b.finite() && a.Contains(1));
    case Kind::kXlogy:
    case Kind::kAtan2:
      return both_huge || both_small || mixed;
    case Kind::kUnary:
      return !a.finite() &&
             (in.function == &FunctionOf(Op::kSin) || in.function == &FunctionOf(Op::kCos));
    default:
      return false;
  }
}

}  // namespace simplexnet
