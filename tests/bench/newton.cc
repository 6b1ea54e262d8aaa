// Newton's method for the equations of bench_root.py. Each starts from a good guess, and stops as
// soon as the error that its last step leaves is within the tolerance.

#include <cmath>
#include <cstddef>
#include <numbers>

extern "C" {

// t - c sin(t) = M, for M in [0, pi].
void kepler(const double* points, size_t count, double tolerance, double* values) {
  for (size_t i = 0; i < count; ++i) {
    const double mean = points[2 * i], c = points[2 * i + 1];
    // The solution with a parabola in the place of the sine. It costs one square root.
    const double k = 4 * c / (std::numbers::pi * std::numbers::pi), b = 1 - k * std::numbers::pi;
    double t = 2 * mean / (b + std::sqrt(b * b + 4 * k * mean) + 1e-300);
    for (double left = 1; left > tolerance;) {
      const double sin = c * std::sin(t), inverse = 1 / (1 - c * std::cos(t));
      const double step = (t - sin - mean) * inverse;
      t -= step;
      left = (std::abs(sin) + std::abs(step)) * inverse * step * step;
    }
    values[i] = t;
  }
}

// The friction factor 1/u^2, where u + 2 log10(k/3.7 + 2.51 u/Re) = 0. The tolerance is relative.
void colebrook(const double* points, size_t count, double tolerance, double* values) {
  constexpr double kTwoLog10E = 2 * std::numbers::log10e;
  for (size_t i = 0; i < count; ++i) {
    const double a = points[2 * i + 1] * (1 / 3.7), b = 2.51 / points[2 * i];
    double u = 7;
    // The estimate is up to 3% low after a long step.
    for (double left = 1; left > 0.95 * tolerance * u;) {
      const double inside = a + b * u, share = b / inside;
      const double step = (u + kTwoLog10E * std::log(inside)) / (1 + kTwoLog10E * share);
      u -= step;
      left = kTwoLog10E * share * share * step * step;
    }
    values[i] = 1 / (u * u);
  }
}

}  // extern "C"
