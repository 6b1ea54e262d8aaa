#pragma once

#include <array>
#include <cstddef>

#include "core/mesh/dimensions.h"
#include "core/mesh/gradients.h"
#include "core/network/evaluator.h"

namespace simplexnet::exports {

using PerAxis = std::array<double, kMaxDimension>;
using PerOutput = std::array<double, kMaxOutputs>;

// A simplex with vertices v_i and barycentric coordinates l_i, as an export sees it.
class Frame {
 public:
  Frame(const Complex& mesh, size_t s);

  size_t index() const { return index_; }
  int dimension() const { return n_; }
  VertexId id(int i) const { return ids_[i]; }
  const double* vertex(int i) const { return vertices_ + size_t{ids_[i]} * n_; }
  const double* gradient(int i) const { return gradients_.data() + i * n_; }

  const PerAxis& extent() const { return extent_; }        // Of the bounding box.
  const PerAxis& magnitude() const { return magnitude_; }  // The largest |coordinate|.

  // |gradient(i) . (x - v_0) + [i = 0] - l_i(x)| <= residual * ||l(x)||_1 for every i and x.
  // Infinite for a simplex too flat to invert.
  double residual() const { return residual_; }

  // An upper bound on the sum over i of |dl_i / dx_axis|.
  double Steepness(int axis) const { return gradient_sums_[axis] * (1 + gradient_error()); }

  // An output's largest value less its smallest, and its largest magnitude, on the simplex.
  double Range(const PiecewiseLinear& map, int output) const;
  double Peak(const PiecewiseLinear& map, int output) const;

  // The derivative of an output along an axis as computed, and a bound on the true one's magnitude.
  double Slope(const PiecewiseLinear& map, int output, int axis) const;
  double SlopeBound(const PiecewiseLinear& map, int output, int axis) const;

  // If every l_i(x) >= -(fixed + growth * d), where d is the sum of the negative parts of l(x),
  // this bounds d. Such an x is within d * extent of a point of the simplex, axis by axis.
  double Overshoot(double fixed, double growth) const;

 private:
  template <int N>
  void Measure();

  // The true gradients differ from the computed ones, summed over i, by this share of their sum.
  double gradient_error() const { return 2 * (n_ + 1) * residual_; }

  size_t index_;
  int n_;
  const VertexId* ids_;
  const double* vertices_;
  Gradients gradients_;
  PerAxis extent_, magnitude_, gradient_sums_;
  double residual_ = 0;
};

}  // namespace simplexnet::exports
