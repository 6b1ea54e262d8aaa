#pragma once

#include <array>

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

}  // namespace simplexnet
