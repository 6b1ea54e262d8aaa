#pragma once

#include <array>
#include <cmath>

#include "core/mesh/complex.h"
#include "core/mesh/dimensions.h"

namespace simplexnet {

// Row-major, [n + 1, n].
using Gradients = std::array<double, kMaxCorners * kMaxDimension>;

// Writes the gradients of the barycentric coordinates of the simplex whose n + 1 vertices `corners`
// point to. They have the same bits on every CPU, and none is -0. Nothing bounds their error, and
// for a flat simplex they need not be finite.
void BarycentricGradients(const double* const* corners, int n, double* gradients);

inline void BarycentricGradients(const Complex& mesh, size_t simplex, double* gradients) {
  std::array<const double*, kMaxCorners> corners;
  for (int i = 0; i <= mesh.dimension; ++i)
    corners[i] = mesh.vertex(mesh.simplex(simplex)[i]).data();
  BarycentricGradients(corners.data(), mesh.dimension, gradients);
}

// Adds gradient . (point - origin) to a value, as every barycentric coordinate is computed, and the
// products' magnitudes to a size. No term passes through more than n + 2 roundings, so
// the value is within (n + 2) u (|its start| + those magnitudes) of the exact one, to first order.
//
// Computed gradients give an affine function, whose error at a point is the mean of its errors at
// the corners, weighted by the point's true coordinates. So this, taken at the corners, also bounds
// the error of the gradients themselves.
struct RoundedSum {
  double value, size;
};
inline RoundedSum AlongGradient(const double* gradient, const double* origin, const double* point,
                                int n, RoundedSum start = {0, 0}) {
  for (int a = 0; a < n; ++a) {
    const double term = gradient[a] * (point[a] - origin[a]);
    start.value += term;
    start.size += std::abs(term);
  }
  return start;
}

}  // namespace simplexnet
