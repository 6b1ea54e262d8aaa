#include "core/numeric/elementary.h"

#include <sleef.h>

#include <numbers>

namespace simplexnet {
namespace {

constexpr double kInfinity = Interval::Whole().hi;
// SLEEF may return infinity from sinh(709) = 2^1021.9 upward.
constexpr Interval kOverflow = {0x1p1020, kInfinity};
// The least range for which any release of SLEEF states its bound on sin, cos and tan.
constexpr double kLargestAngle = 1e14;
// Below this, the closed forms of the derivatives of sinc and exprel cancel too much.
constexpr double kSeriesRadius = 0x1p-10;

Interval Around(double radius) { return {-radius, radius}; }

// Keeps the range y of an increasing function on its side of the exact value y0 at x0.
Interval Anchor(Interval y, Interval u, double x0, double y0) {
  return {u.lo >= x0 ? std::max(y.lo, y0) : y.lo, u.hi <= x0 ? std::min(y.hi, y0) : y.hi};
}

// The range of an increasing function, from its enclosure `at` a point.
template <typename At>
Interval FromEnds(Interval u, At at) {
  const Interval low = at(u.lo);
  return u.lo == u.hi ? low : Interval{low.lo, at(u.hi).hi};
}

SineAndCosine SinCosAt(double x) {
  if (x == 0) return {{0, 0}, {1, 1}};
  const Sleef_double2 both = Sleef_sincos_u10(x);
  return {Bracket(both.x), Bracket(both.y)};
}

// A sinusoid over less than half a period turns at most once, where its slope changes sign, and
// then has the sign of that extreme at one end.
Interval Sinusoid(Interval start, Interval end, Interval start_slope, Interval end_slope) {
  Interval range = Hull(start, end);
  if (start_slope.hi >= 0 && end_slope.lo <= 0 && range.hi > 0) range.hi = 1;
  if (start_slope.lo <= 0 && end_slope.hi >= 0 && range.lo < 0) range.lo = -1;
  return Intersect(range, kUnitRange);
}

Interval PowerAt(double x, double p) {
  if (x == 1 || p == 0) return {1, 1};
  if (x == 0 || x == kInfinity) return (x == 0) == (p > 0) ? Interval{0, 0} : kOverflow;
  if (std::abs(p) > 64 || p != static_cast<int>(p)) {
    return Intersect(Bracket(Sleef_pow_u10(x, p)), kNotNegative);
  }
  Interval factor = p > 0 ? Interval::Point(x) : 1 / Interval::Point(x);
  Interval result = {1, 1};
  for (int n = static_cast<int>(std::abs(p));; factor = Square(factor)) {
    if (n % 2 == 1) result *= factor;
    n /= 2;
    if (n == 0) return result;
  }
}

// 1 - x^2/6 <= sinc(x) <= 1.
Interval SincAt(double x) {
  if (x < 0x1p-26) return {x == 0 ? 1 : 1 - 0x1p-53, 1};
  return Intersect(SinCosAt(x).sin / x, kUnitRange);
}

// From x sinc(x) = sin(x), differentiated twice.
Derivatives SincClosedForm(Interval u) {
  const auto [sin, cos] = SinCos(u);
  const Interval sinc = sin / u;
  const Interval first = (cos - sinc) / u;
  return {first, -sinc - 2 * first / u};
}

// The k-th derivative of exprel is the integral of t^k exp(x t) over [0, 1], so it increases.
Interval ExprelAt(double x, int k) {
  if (std::isinf(x)) return kNotNegative;
  const Interval point = Interval::Point(x);
  if (std::abs(x) < (k == 0 ? 0x1p-27 : kSeriesRadius)) {
    // |exp(s) - 1 - s| <= s^2 for |s| <= 1.
    return 1 / Interval::Point(k + 1) + point / (k + 2) + Around(MulUp(x, x));
  }
  Interval result = Bracket(Sleef_expm1_u10(x)) / x;
  for (int j = 1; j <= k; ++j) result = (Exp(point) - j * result) / x;
  return Intersect(result, kNotNegative);
}

}  // namespace

// The stated bounds are 1 ulp, and for erfc the larger of 2.5 ulps and the least normal double.
// |result| 2^-50 is at least 4 ulps, of which the subtraction or addition may lose half of one.
Interval Bracket(double result) {
  if (!std::isfinite(result)) [[unlikely]] {
    return std::isnan(result) ? Interval::Whole() : result > 0 ? kOverflow : -kOverflow;
  }
  const double margin = std::abs(result) * 0x1p-50 + 2 * std::numeric_limits<double>::min();
  return {result - margin, result + margin};
}

Interval Increasing(double (*function)(double), Interval u, double x0, double y0) {
  return Anchor(FromEnds(u, [&](double x) { return Bracket(function(x)); }), u, x0, y0);
}

// The terms left out are below 1e-299, and the sum adds half an ulp.
double Log1pOf(double x) { return x > 1e300 ? Sleef_log_u10(x) : Sleef_log1p_u10(x); }
double AcoshOf(double x) {
  return x > 1e150 ? Sleef_log_u10(x) + std::numbers::ln2 : Sleef_acosh_u10(x);
}
double AsinhOf(double x) {
  return std::abs(x) > 1e150 ? std::copysign(AcoshOf(std::abs(x)), x) : Sleef_asinh_u10(x);
}

Interval Exp(Interval u) {
  Interval y = Bracket(Sleef_exp_u10(u.lo));
  if (const double width = u.hi - u.lo; width > 0x1p-40) {
    y.hi = Bracket(Sleef_exp_u10(u.hi)).hi;
  } else if (width > 0) {
    y.hi = NextUp(y.hi + y.hi * (1.001 * width));  // exp(w) <= 1 + w + w^2
  }
  return Anchor({std::max(y.lo, 0.0), y.hi}, u, 0, 1);
}

Interval Log(Interval u) {
  return Increasing([](double x) { return Sleef_log_u10(x); }, u, 1, 0);
}

Interval Atan(Interval u) {
  return Intersect(Increasing([](double x) { return Sleef_atan_u10(x); }, u), Around(kHalfPi.hi));
}

Interval Cosh(Interval u) {
  return Increasing([](double x) { return Sleef_cosh_u10(x); }, Abs(u), 0, 1);
}

Interval Sinh(Interval u) {
  return Increasing([](double x) { return Sleef_sinh_u10(x); }, u);
}

Interval Tan(Interval u) {
  if (SinCos(u).cos.Contains(0)) return Interval::Whole();
  const Interval y = FromEnds(u, [](double x) { return Bracket(Sleef_tan_u10(x)); });
  return u.magnitude() < 1 ? Anchor(y, u, 0, 0) : y;
}

Interval Sigmoid(Interval u) { return 1 / (1 + Exp(-u)); }

Interval Softplus(Interval u) {
  return FromEnds(u, [](double x) {
    if (std::isinf(x)) return kNotNegative;
    return std::max(x, 0.0) + Increasing(Log1pOf, Exp(Interval::Point(-std::abs(x))));
  });
}

// Convex, with its least value -1/e at 1/e.
Interval XlogX(Interval u) {
  constexpr Interval kInverseE = {0.367879441171442, 0.3678794411714424};
  const auto at = [](double x) { return std::isinf(x) ? kOverflow : x * Log(Interval::Point(x)); };
  Interval range = at(u.lo);
  if (u.lo != u.hi) range = Hull(range, at(u.hi));
  if (!Intersect(u, kInverseE).empty()) range.lo = std::min(range.lo, -kInverseE.hi);
  return range;
}

SineAndCosine SinCos(Interval u) {
  const double width = u.width();
  if (width > 6 || u.magnitude() > kLargestAngle) return {kUnitRange, kUnitRange};
  if (width > 3) {
    const SineAndCosine left = SinCos({u.lo, u.mid()});
    const SineAndCosine right = SinCos({u.mid(), u.hi});
    return {Hull(left.sin, right.sin), Hull(left.cos, right.cos)};
  }
  const SineAndCosine a = SinCosAt(u.lo);
  if (width <= 0x1p-50 * std::abs(u.lo)) {
    return {Intersect(a.sin + Around(width), kUnitRange),
            Intersect(a.cos + Around(width), kUnitRange)};
  }
  const SineAndCosine b = SinCosAt(u.hi);
  return {Sinusoid(a.sin, b.sin, a.cos, b.cos), Sinusoid(a.cos, b.cos, -a.sin, -b.sin)};
}

// x^p is monotone in p for each x, and in x for each p.
Interval Power(Interval base, Interval exponent) {
  if (exponent.lo < 0 && exponent.hi > 0) {
    return Hull(Power(base, {exponent.lo, 0}), Power(base, {0, exponent.hi}));
  }
  if (base.lo == base.hi && exponent.lo == exponent.hi) return PowerAt(base.lo, exponent.lo);
  const double least = exponent.lo >= 0 ? base.lo : base.hi;
  const double most = exponent.lo >= 0 ? base.hi : base.lo;
  return {PowerAt(least, least < 1 ? exponent.hi : exponent.lo).lo,
          PowerAt(most, most < 1 ? exponent.lo : exponent.hi).hi};
}

Interval WholePower(Interval base, double exponent) {
  const Interval p = Interval::Point(exponent);
  if (base.lo >= 0 || static_cast<int64_t>(exponent) % 2 == 0) return Power(Abs(base), p);
  if (base.hi <= 0) return -Power(-base, p);
  if (exponent < 0) return Interval::Whole();
  return {-PowerAt(-base.lo, exponent).hi, PowerAt(base.hi, exponent).hi};
}

Interval Atan2(Interval y, Interval x) {
  if (x.lo > 0) return Atan(y / x);
  if (y.lo > 0) return Intersect(kHalfPi - Atan(x / y), {0, kPi.hi});
  if (y.hi < 0) return -Atan2(-y, x);
  if (y.lo == 0 && x.hi < 0) return kPi + Atan(y / x);
  if (x.lo < 0) return {y.lo < 0 ? -kPi.hi : 0, kPi.hi};
  return {y.lo < 0 ? -kHalfPi.hi : 0, y.hi > 0 ? kHalfPi.hi : 0};
}

Interval Sinc(Interval u) {
  constexpr double kFalling = 4.49;  // It falls from 0 to the first root of tan(x) = x, 4.4934.
  const Interval size = Abs(u);
  if (size.hi <= kFalling) return -FromEnds(size, [](double x) { return -SincAt(x); });
  const Interval tail = {std::max(size.lo, kFalling), size.hi};
  const Interval range = SinCos(tail).sin / tail;
  return size.lo < kFalling ? Hull(range, SincAt(size.lo)) : range;
}

// sinc(x) is the integral of cos(x t) over [0, 1], so its k-th derivative is at most 1/(k + 1) in
// size, and the third is at most |x|/5.
Derivatives SincDerivatives(Interval u) {
  Derivatives result;
  if (u.mignitude() >= 2) {
    result = SincClosedForm(u);
  } else {
    const double centre = std::abs(u.mid()) < kSeriesRadius ? 0 : u.mid();
    result = centre == 0 ? Derivatives{{0, 0}, -1 / Interval::Point(3)}
                         : SincClosedForm(Interval::Point(centre));
    const Interval reach = Hull(u - centre, {0, 0});
    result.second += Around(std::min(0.25, DivUp(u.magnitude(), 5))) * reach;
    result.first += result.second * reach;
  }
  return {Intersect(result.first, Around(0.5)), Intersect(result.second, Around(0.334))};
}

Interval Exprel(Interval u) {
  return Anchor(FromEnds(u, [](double x) { return ExprelAt(x, 0); }), u, 0, 1);
}

Derivatives ExprelDerivatives(Interval u) {
  return {FromEnds(u, [](double x) { return ExprelAt(x, 1); }),
          FromEnds(u, [](double x) { return ExprelAt(x, 2); })};
}

}  // namespace simplexnet
