#include "core/proof/exports/frame.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/mesh/unroll.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

Frame::Frame(const Complex& mesh, size_t s)
    : index_(s), n_(mesh.dimension), ids_(mesh.simplex(s).data()), vertices_(mesh.vertices.data()) {
  BarycentricGradients(mesh, s, gradients_.data());
  WithDimension(n_, [this](auto n) { Measure<n>(); });
}

template <int N>
void Frame::Measure() {
  std::array<const double*, N + 1> corners;
  for (int i = 0; i <= N; ++i) corners[i] = vertex(i);
  double size = 1;  // Bounds the sum of the magnitudes in any of the dot products below.
  SN_UNROLL
  for (int a = 0; a < N; ++a) {
    double sum = 0;
    Interval side = Interval::Point(corners[0][a]);
    SN_UNROLL
    for (int i = 0; i <= N; ++i) {
      sum += std::abs(gradients_[i * N + a]);
      side = Hull(side, Interval::Point(corners[i][a]));
    }
    extent_[a] = side.hi - side.lo;
    magnitude_[a] = side.magnitude();
    gradient_sums_[a] = sum;
    size += sum * extent_[a];
  }
  double residual = 0;
  SN_UNROLL
  for (int j = 1; j <= N; ++j) {
    SN_UNROLL
    for (int i = 0; i <= N; ++i) {
      const double exact = (i == j) - (i == 0);
      const RoundedSum miss =
          AlongGradient(&gradients_[i * N], corners[0], corners[j], N, {0 - exact, 0});
      residual = std::max(residual, std::abs(miss.value));
    }
  }
  residual_ = residual + kDouble.Gamma(N + 2) * size;
  if (!(gradient_error() < 1)) residual_ = kUnbounded;
}

double Frame::Range(const PiecewiseLinear& map, int output) const {
  double lowest = kUnbounded, highest = -kUnbounded;
  for (int i = 0; i <= n_; ++i) {
    const double value = map.values[size_t{ids_[i]} * map.outputs + output];
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return highest - lowest;
}

double Frame::Peak(const PiecewiseLinear& map, int output) const {
  double peak = 0;
  for (int i = 0; i <= n_; ++i) {
    peak = std::max(peak, std::abs(map.values[size_t{ids_[i]} * map.outputs + output]));
  }
  return peak;
}

double Frame::Slope(const PiecewiseLinear& map, int output, int axis) const {
  const auto value = [&](int i) { return map.values[size_t{ids_[i]} * map.outputs + output]; };
  double slope = 0;
  for (int i = 1; i <= n_; ++i) slope += (value(i) - value(0)) * gradient(i)[axis];
  return slope;
}

double Frame::SlopeBound(const PiecewiseLinear& map, int output, int axis) const {
  const double range = Range(map, output);
  // Each product, here and in the slope, may underflow.
  const double lost = range > 0 ? (n_ + 2) * std::numeric_limits<double>::denorm_min() : 0;
  return std::abs(Slope(map, output, axis)) + lost +
         range * gradient_sums_[axis] * (gradient_error() + kDouble.Gamma(n_ + 1));
}

// At most n coordinates are negative, so d <= n (fixed + growth d). With l = (1 + d) p - d q for
// points p and q of the simplex, x = p + d (p - q).
double Frame::Overshoot(double fixed, double growth) const {
  return n_ * growth < 0.5 ? n_ * fixed / (1 - n_ * growth) : kUnbounded;
}

}  // namespace simplexnet::exports
