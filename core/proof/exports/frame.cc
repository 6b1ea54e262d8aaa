#include "core/proof/exports/frame.h"

#include <algorithm>
#include <cmath>

#include "core/mesh/geometry.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

Frame::Frame(const Complex& mesh, size_t s)
    : index_(s), n_(mesh.dimension), ids_(mesh.simplex(s).data()), vertices_(mesh.vertices.data()) {
  BarycentricGradients(mesh, s, gradients_.data());
  const Sides box = BoxAround(mesh, mesh.simplex(s));
  double size = 1;  // Bounds the sum of the magnitudes in any of the dot products below.
  for (int a = 0; a < n_; ++a) {
    double sum = 0;
    for (int i = 0; i <= n_; ++i) sum += std::abs(gradient(i)[a]);
    extent_[a] = box[a].hi - box[a].lo;
    magnitude_[a] = box[a].magnitude();
    gradient_sums_[a] = sum;
    size += sum * extent_[a];
  }
  for (int j = 1; j <= n_; ++j) {
    for (int i = 0; i <= n_; ++i) {
      const double exact = (i == j) - (i == 0);
      residual_ = std::max(
          residual_,
          std::abs(AlongGradient(gradient(i), vertex(0), vertex(j), n_, {0 - exact, 0}).value));
    }
  }
  residual_ += kDouble.Gamma(n_ + 2) * size;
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
  return std::abs(Slope(map, output, axis)) +
         Range(map, output) * gradient_sums_[axis] * (gradient_error() + kDouble.Gamma(n_ + 1));
}

// At most n coordinates are negative, so d <= n (fixed + growth d). With l = (1 + d) p - d q for
// points p and q of the simplex, x = p + d (p - q).
double Frame::Overshoot(double fixed, double growth) const {
  return n_ * growth < 0.5 ? n_ * fixed / (1 - n_ * growth) : kUnbounded;
}

}  // namespace simplexnet::exports
