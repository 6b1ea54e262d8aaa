#pragma once

#include <array>

#include "core/mesh/geometry.h"

namespace simplexnet {

// An affine function on the convex hull of some points, given by its values at them.
struct AffinePiece {
  int count = 0;
  std::array<const double*, kMaxCorners> points{};
  std::array<double, kMaxCorners> values{};
};

// An upper bound on a(p) - b(q) over the p and q in R^n with |p - q| <= reach on each axis, or
// -infinity if it finds that there are none. All numbers must be finite. A bound from float64 that
// is above `enough` is replaced by the exact maximum, which takes about a hundred times as long.
double LargestDifference(const AffinePiece& a, const AffinePiece& b, int n,
                         const Coordinates& reach, double enough);

}  // namespace simplexnet
