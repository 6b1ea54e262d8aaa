#pragma once

#include <cmath>
#include <limits>

namespace simplexnet::exports {

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// Makes `bound` at least `value`. A NaN counts as infinite, where std::max would drop it.
inline void Raise(double& bound, double value) {
  if (!(value <= bound)) bound = std::isnan(value) ? kUnbounded : value;
}

// IEEE binary32 or binary64, rounding to nearest.
struct Arithmetic {
  bool single = false;

  // A sum of products, in any order and with or without FMA, errs by at most Gamma(r) times the sum
  // of its terms' magnitudes, where no term passes through more than r roundings (Higham, Accuracy
  // and Stability of Numerical Algorithms, section 3.1). The factor stands for 1 / (1 - r u), and
  // for the few roundings in double of the magnitudes themselves.
  constexpr double Gamma(int roundings) const {
    return roundings * (single ? 0x1p-24 : 0x1p-53) * 1.001;
  }

  // What one operation can lose to underflow, even if it flushes to zero.
  constexpr double underflow() const {
    return single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  }

  double Round(double x) const { return single ? static_cast<float>(x) : x; }
  double Next(double x, double toward) const {
    return single ? std::nextafterf(static_cast<float>(x), static_cast<float>(toward))
                  : std::nextafter(x, toward);
  }
  double RoundUp(double x) const { return Round(x) >= x ? Round(x) : Next(x, kUnbounded); }
  double RoundDown(double x) const { return -RoundUp(-x); }

  const char* name() const { return single ? "float" : "double"; }
};

inline constexpr Arithmetic kDouble{false}, kFloat{true};

}  // namespace simplexnet::exports
