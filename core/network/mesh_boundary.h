#pragma once

// Where points that lie outside a mesh meet it.

#include <array>
#include <optional>

#include "core/mesh/geometry.h"
#include "core/network/mesh_index.h"

namespace simplexnet {

struct MeshPoint {
  SimplexId simplex = 0;
  std::array<double, kMaxCorners> weights{};
  std::array<double, kMaxDimension> place{};
  // From TouchBoundary: `weights` are those of a point within this share of LargestTouchDistance.
  double move = 1;
};

// A point of the mesh that differs from `point` only by rounding: on each axis, by at most 64u
// times the largest coordinate that the mesh has there.
std::optional<MeshPoint> TouchBoundary(const Complex& mesh, const MeshIndex& index,
                                       const double* point);

// Bounds how far TouchBoundary moves a point on each axis: any point, and one that is within `miss`
// of `simplex`. The second is of the order of `miss`, so a wider gap is not crossed.
Coordinates LargestTouchDistance(const MeshIndex& index, int n);
Coordinates TouchDistance(const Complex& mesh, const MeshIndex& index, SimplexId simplex,
                          const Coordinates& miss);

// The nearest point of the boundary. `point` may be infinite, but not NaN.
MeshPoint NearestOnBoundary(const Complex& mesh, const MeshIndex& index, const double* point);

}  // namespace simplexnet
