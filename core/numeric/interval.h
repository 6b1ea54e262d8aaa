#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

// Interval arithmetic in round-to-nearest. An inexact end steps outward by one double, and an exact
// one stays. Nothing here changes the rounding mode or needs a fused multiply-add.

namespace simplexnet {

// The least double above x. Infinity stays.
inline double NextUp(double x) {
  if (!(x < std::numeric_limits<double>::infinity())) return x;
  const auto bits = std::bit_cast<int64_t>(x + 0.0);  // -0 + 0 = +0
  return std::bit_cast<double>(bits + ((bits >> 63) | 1));
}
inline double NextDown(double x) { return -NextUp(-x); }

// The least double that is not below a + b.
inline double AddUp(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  const double error = (a - (sum - part)) + (b - part);  // Knuth's two-sum; NaN after an overflow.
  if (!std::isfinite(error)) [[unlikely]] {
    return std::isnan(sum) ? std::numeric_limits<double>::infinity() : NextUp(sum);
  }
  // An inexact sum is not zero. The sign of the error is unpredictable, so there is no branch.
  const auto bits = std::bit_cast<int64_t>(sum);
  return std::bit_cast<double>(bits + (((bits >> 63) | 1) & -static_cast<int64_t>(error > 0)));
}
inline double AddDown(double a, double b) { return -AddUp(-a, -b); }

// Whether `product`, which must be within rounding of a * b, equals it. All are finite and nonzero.
// The lowest set bit of an exact product is the product of the lowest set bits; rounding raises it.
inline bool IsExactProduct(double a, double b, double product) {
  const auto lowest_bit = [](double x) {
    const auto bits = std::bit_cast<uint64_t>(x);
    return std::max(static_cast<int>(bits >> 52 & 0x7ff), 1) - 1075 +
           std::countr_zero(bits | uint64_t{1} << 52);
  };
  return lowest_bit(a) + lowest_bit(b) == lowest_bit(product);
}

// Not below a * b, where 0 * infinity is 0. The sign of the product is kept.
inline double MulUp(double a, double b) {
  const double product = a * b;
  if (!(std::abs(product) > 0)) {
    return a == 0 || b == 0 || (a < 0) != (b < 0) ? 0 : NextUp(product);
  }
  return std::isfinite(product) && IsExactProduct(a, b, product) ? product : NextUp(product);
}
inline double MulDown(double a, double b) { return -MulUp(-a, b); }

// Not below a / b, for b other than 0 and not both infinite. The sign of the quotient is kept.
inline double DivUp(double a, double b) {
  const double quotient = a / b;
  if (quotient == 0) return a == 0 || std::isinf(b) || (a < 0) != (b < 0) ? 0 : NextUp(0.0);
  const bool exact = std::isfinite(quotient) && quotient * b == a && IsExactProduct(quotient, b, a);
  return exact ? quotient : NextUp(quotient);
}
inline double DivDown(double a, double b) { return -DivUp(-a, b); }

// The reals from lo to hi. An infinite end means "unbounded": lo is never +infinity, hi is never
// -infinity, and neither is NaN.
struct Interval {
  double lo, hi;

  static constexpr Interval Point(double x) { return {x, x}; }
  static constexpr Interval Whole() {
    return {-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  }

  // A finite point inside, the middle if there is one.
  double mid() const { return std::min(std::max(finite() ? 0.5 * lo + 0.5 * hi : 0.0, lo), hi); }
  double width() const { return AddUp(hi, -lo); }
  double magnitude() const { return std::max(std::abs(lo), std::abs(hi)); }
  double mignitude() const { return std::max({0.0, lo, -hi}); }
  bool finite() const { return std::isfinite(lo) && std::isfinite(hi); }
  bool empty() const { return lo > hi; }  // Only Intersect gives one.
  bool Contains(double x) const { return lo <= x && x <= hi; }
  bool Contains(Interval other) const { return lo <= other.lo && other.hi <= hi; }

  friend bool operator==(const Interval&, const Interval&) = default;
};

inline Interval Hull(Interval a, Interval b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
}
inline Interval Intersect(Interval a, Interval b) {
  return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)};
}
inline Interval Max(Interval a, Interval b) { return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)}; }
inline Interval Min(Interval a, Interval b) { return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)}; }
inline Interval Abs(Interval a) { return {a.mignitude(), a.magnitude()}; }

inline Interval operator-(Interval a) { return {-a.hi, -a.lo}; }
inline Interval operator+(Interval a, Interval b) {
  return {AddDown(a.lo, b.lo), AddUp(a.hi, b.hi)};
}
inline Interval operator-(Interval a, Interval b) { return a + -b; }

inline Interval operator*(Interval a, Interval b) {
  if (a.lo < 0 && a.hi > 0) {
    if (b.lo < 0 && b.hi > 0) {
      return {std::min(MulDown(a.lo, b.hi), MulDown(a.hi, b.lo)),
              std::max(MulUp(a.lo, b.lo), MulUp(a.hi, b.hi))};
    }
    std::swap(a, b);
  }
  if (a.lo < 0) a = -a, b = -b;
  return {MulDown(b.lo < 0 ? a.hi : a.lo, b.lo), MulUp(b.hi < 0 ? a.lo : a.hi, b.hi)};
}

// The quotients by the nonzero members of b.
inline Interval operator/(Interval a, Interval b) {
  if (b.lo < 0) a = -a, b = -b;
  if (b.lo < 0 || b.hi == 0) return Interval::Whole();
  Interval result = Interval::Whole();
  if (a.lo >= 0 || b.lo > 0) result.lo = DivDown(a.lo, a.lo < 0 ? b.lo : b.hi);
  if (a.hi <= 0 || b.lo > 0) result.hi = DivUp(a.hi, a.hi > 0 ? b.lo : b.hi);
  return result;
}

inline Interval operator+(Interval a, double b) { return a + Interval::Point(b); }
inline Interval operator-(Interval a, double b) { return a - Interval::Point(b); }
inline Interval operator*(Interval a, double b) { return Interval::Point(b) * a; }
inline Interval operator/(Interval a, double b) { return a / Interval::Point(b); }
inline Interval operator+(double a, Interval b) { return Interval::Point(a) + b; }
inline Interval operator-(double a, Interval b) { return Interval::Point(a) - b; }
inline Interval operator*(double a, Interval b) { return Interval::Point(a) * b; }
inline Interval operator/(double a, Interval b) { return Interval::Point(a) / b; }
inline Interval& operator+=(Interval& a, Interval b) { return a = a + b; }
inline Interval& operator-=(Interval& a, Interval b) { return a = a - b; }
inline Interval& operator*=(Interval& a, Interval b) { return a = a * b; }

inline Interval Square(Interval a) {
  const Interval size = Abs(a);
  return {MulDown(size.lo, size.lo), MulUp(size.hi, size.hi)};
}

// The roots of the members that are not negative; 0 if there are none.
inline Interval Sqrt(Interval a) {
  const auto root = [](double x, double (*step)(double)) {
    if (x <= 0) return 0.0;
    const double r = std::sqrt(x);
    return r * r == x && IsExactProduct(r, r, x) ? r : step(r);
  };
  return {root(a.lo, NextDown), root(a.hi, NextUp)};
}

}  // namespace simplexnet
