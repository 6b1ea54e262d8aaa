#pragma once

#include <array>
#include <optional>

#include "core/mesh/exact_simplex.h"
#include "core/network/evaluator.h"
#include "core/network/norm_bound.h"

namespace simplexnet {

inline Corners CornersOf(const Complex& mesh, size_t simplex) {
  Corners corners{};
  for (int i = 0; i <= mesh.dimension; ++i)
    corners[i] = mesh.vertex(mesh.simplex(simplex)[i]).data();
  return corners;
}

// The same for the values at the corners.
inline Corners ValuesOf(const PiecewiseLinear& map, size_t simplex) {
  Corners values{};
  for (int i = 0; i <= map.mesh.dimension; ++i) {
    values[i] = &map.values[size_t{map.mesh.simplex(simplex)[i]} * map.outputs];
  }
  return values;
}

// The map from a point to its barycentric coordinates 1 to n: l = inverse * (x - corner 0).
struct Frame {
  static constexpr double kLargestError = 0x1p-33;

  // Nothing if the simplex is flat.
  static std::optional<Frame> Of(const Corners& corners, int n);

  // Adds the Jacobian to `lipschitz`. `values` point to the m values at each corner.
  void BoundSlope(const Corners& values, int m, NormBound& lipschitz) const;

  int n = 0;
  std::array<double, kMaxDimension * kMaxDimension> inverse{};  // [n, n]
  // Each computed l_i is within error * (|l_1| + ... + |l_n|) of the true one.
  double error = 0;
  // Float64 cannot reach kLargestError, so coordinates must come from ExactSimplex. `error` is then
  // theirs, and the relative error of each entry of `inverse`.
  bool sliver = false;
};

// jacobian, [m, n], of the affine map with these values at the corners.
void Differentiate(const double* inverse, const Corners& values, int n, int m, double* jacobian);

}  // namespace simplexnet
