#pragma once

#include "core/numeric/interval.h"

// Ranges of elementary functions. Each argument must lie in the closure of its function's domain.

namespace simplexnet {

inline constexpr Interval kPi = {0x1.921fb54442d18p+1, 0x1.921fb54442d19p+1};
inline constexpr Interval kHalfPi = {kPi.lo / 2, kPi.hi / 2};
inline constexpr Interval kUnitRange = {-1, 1};
inline constexpr Interval kNotNegative = {0, Interval::Whole().hi};

// The nearest members of `domain` to the members of u.
inline Interval Clamp(Interval u, Interval domain) {
  return {std::clamp(u.lo, domain.lo, domain.hi), std::clamp(u.hi, domain.lo, domain.hi)};
}

// Encloses the exact value of a function for which SLEEF returned `result`.
Interval Bracket(double result);

// The range of an increasing function that SLEEF computes and that is exactly y0 at x0.
Interval Increasing(double (*function)(double), Interval u, double x0 = 0, double y0 = 0);

// SLEEF's functions, continued to the large arguments on which they fail.
double Log1pOf(double x);
double AsinhOf(double x);
double AcoshOf(double x);

Interval Exp(Interval u);
Interval Log(Interval u);
Interval Atan(Interval u);
Interval Cosh(Interval u);
Interval Sinh(Interval u);
Interval Tan(Interval u);  // Whole if there may be a pole.
Interval Sigmoid(Interval u);
Interval Softplus(Interval u);
Interval XlogX(Interval u);

struct SineAndCosine {
  Interval sin, cos;
};
SineAndCosine SinCos(Interval u);

Interval Power(Interval base, Interval exponent);  // The base is not negative, and 0^0 = 1.
Interval WholePower(Interval base, double exponent);
Interval Atan2(Interval y, Interval x);  // In (-pi, pi], and 0 at the origin.

// Enclosures of a first and a second derivative. An infinite end stands for a kink or a vertical
// tangent too, and the sign of `second` still tells convex from concave.
struct Derivatives {
  Interval first, second;
};

Interval Sinc(Interval u);
Derivatives SincDerivatives(Interval u);
Interval Exprel(Interval u);
Derivatives ExprelDerivatives(Interval u);

}  // namespace simplexnet
