#pragma once

#include "core/numeric/interval.h"

namespace simplexnet {

// The rounding of up to 7 operations, relative to the sizes of their terms.
inline constexpr double kFewRoundings = 0x1p-50;

// A radius is a sum of products of numbers that are not negative. This covers up to 200 roundings
// in computing it, and underflow in it and in its centre while all factors are below kLargestBall.
template <typename T>
T RoundedUp(T radius) {
  return radius * (1 + 0x1p-45) + 0x1p-660;
}
inline constexpr double kLargestBall = 0x1p200;

// [lo - margin, hi + margin], where lo and hi are at most `size` in magnitude.
inline Interval Padded(double lo, double hi, double margin, double size) {
  margin = RoundedUp(margin + 0x1p-52 * size);
  return {lo - margin, hi + margin};
}

// An interval by its centre and radius.
struct MidRadius {
  constexpr MidRadius(double middle, double reach) : centre(middle), radius(reach) {}
  explicit MidRadius(Interval a)
      : centre(0.5 * a.lo + 0.5 * a.hi), radius(std::max(a.hi - centre, centre - a.lo)) {}

  Interval interval() const { return Padded(centre, centre, radius, std::abs(centre)); }
  double size() const { return std::abs(centre) + radius; }
  double slop() const { return radius + kFewRoundings * std::abs(centre); }

  double centre, radius;  // The radius is within one rounding of a true one.
};

}  // namespace simplexnet
