#include "core/network/frame.h"

#include <algorithm>
#include <cmath>

#include "core/mesh/gradients.h"
#include "core/mesh/unroll.h"
#include "core/numeric/rounding.h"

namespace simplexnet {
namespace {

// The columns of E are the edges from corner 0. With x - corner 0 = E l, the computed coordinates
// miss l by at most
// (|W E - I| + (n + 1) u |W| |E|) |l|, and computing W E here adds as many roundings again.
template <int N>
double CoordinateError(const Corners& corners, const double* inverse) {
  double largest = 0;
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) {
      const auto [product, size] = AlongGradient(inverse + i * N, corners[0], corners[j + 1], N);
      const double error = std::abs(product - (i == j)) + (2 * N + 2) * kRoundoff * size;
      largest = std::max(largest, std::isnan(error) ? HUGE_VAL : error);
    }
  }
  return Inflate(largest);
}

}  // namespace

std::optional<Frame> Frame::Of(const Corners& corners, int n) {
  Frame frame{.n = n};
  Gradients gradients;
  BarycentricGradients(corners.data(), n, gradients.data());
  std::copy_n(&gradients[n], n * n, frame.inverse.begin());
  frame.error =
      WithDimension(n, [&](auto size) { return CoordinateError<size>(corners, &gradients[n]); });
  if (frame.error <= kLargestError) return frame;

  const ExactSimplex exact(corners, n);
  if (exact.flat()) return std::nullopt;
  for (int i = 0; i < n; ++i) {
    for (int a = 0; a < n; ++a) frame.inverse[i * n + a] = exact.Slope(i + 1, a);
  }
  frame.error = 6 * kRoundoff;
  frame.sliver = true;
  return frame;
}

void Frame::BoundSlope(const Corners& values, int m, NormBound& lipschitz) const {
  std::array<double, kMaxOutputs * kMaxDimension> jacobian;
  Differentiate(inverse.data(), values, n, m, jacobian.data());
  // The true inverse is W + (I - W E) E^-1. So the Jacobian's errors, its own rounding included,
  // add up to at most 3 error * sum |v_i - v_0| * sum |W|.
  double rise = 0, steepness = 0;
  for (int i = 0; i < n; ++i) {
    for (int o = 0; o < m; ++o) rise += std::abs(values[i + 1][o] - values[0][o]);
    for (int a = 0; a < n; ++a) steepness += std::abs(inverse[i * n + a]);
  }
  lipschitz.Include(jacobian.data(), m, n, 3 * error * rise * steepness);
}

void Differentiate(const double* inverse, const Corners& values, int n, int m, double* jacobian) {
  for (int o = 0; o < m; ++o) {
    for (int a = 0; a < n; ++a) {
      double sum = 0;
      for (int i = 0; i < n; ++i) sum += (values[i + 1][o] - values[0][o]) * inverse[i * n + a];
      jacobian[o * n + a] = sum;
    }
  }
}

}  // namespace simplexnet
