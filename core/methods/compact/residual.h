#pragma once

#include <cmath>
#include <vector>

#include "core/problem/problem.h"

namespace simplexnet::compact {

// States every kind of tolerance in one way. With the residuals
//   r_j = (f_j - N_j) / radius_j(f) - centre,
// the tolerance holds where each group of outputs has a Euclidean norm of at most 1.
class Residual {
 public:
  Residual(const Tolerance& tolerance, int outputs)
      : group_(tolerance.absolute.size() == 1 && tolerance.side == Side::kBoth ? outputs : 1),
        joint_(tolerance.absolute.size() < outputs),
        centre_(tolerance.side == Side::kBoth ? 0 : (tolerance.side == Side::kBelow ? 1 : -1)) {
    // One side of a Euclidean ball is replaced by the cube inside it.
    const double scale = centre_ == 0 ? 1 : 0.5 / (joint_ ? std::sqrt(outputs) : 1);
    for (int j = 0; j < outputs; ++j)
      absolute_.push_back(scale * tolerance.absolute[joint_ ? 0 : j]);
    relative_ = scale * tolerance.relative;
  }

  int outputs() const { return static_cast<int>(absolute_.size()); }
  int group() const { return group_; }
  double centre() const { return centre_; }
  bool relative() const { return relative_ > 0; }

  // `f` holds all outputs.
  double Radius(const double* f, int j) const {
    return relative() ? absolute_[j] + relative_ * Size(f, j) : absolute_[j];
  }

  // d radius_j / d f_k.
  double RadiusSlope(const double* f, int j, int k) const {
    return (joint_ || j == k) && f[k] != 0 ? relative_ * f[k] / Size(f, j) : 0;
  }

  double operator()(const double* f, int j, double network) const {
    return (f[j] - network) / Radius(f, j) - centre_;
  }

 private:
  double Size(const double* f, int j) const {
    if (!joint_) return std::abs(f[j]);
    double square = 0;
    for (int k = 0; k < outputs(); ++k) square += f[k] * f[k];
    return std::sqrt(square);
  }

  int group_;
  bool joint_;
  double centre_;
  std::vector<double> absolute_;
  double relative_;
};

}  // namespace simplexnet::compact
