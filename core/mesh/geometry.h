#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/mesh/complex.h"
#include "core/mesh/dimensions.h"
#include "core/mesh/gradients.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// A point, and a box, whose first n entries count.
using Coordinates = std::array<double, kMaxDimension>;
using Sides = std::array<Interval, kMaxDimension>;

// Per axis, a length that is lost in the rounding of a complex's coordinates: 16 to 32 ulps of the
// largest.
Coordinates RoundingLengths(const Complex& complex);

// The least box around point(item), for each of some items.
template <typename Items, typename Point>
Sides BoxOfPoints(int n, const Items& items, const Point& point) {
  Sides box = {};
  std::fill_n(box.begin(), n, Interval{HUGE_VAL, -HUGE_VAL});
  for (const auto& item : items) {
    for (int a = 0; a < n; ++a) box[a] = Hull(box[a], Interval::Point(point(item)[a]));
  }
  return box;
}

// The least box around some vertices, widened by `margin` on each side.
Sides BoxAround(const Complex& complex, std::span<const VertexId> ids,
                const Coordinates& margin = {});

// Barycentric coordinate j of every point within `margin` of `point`, as computed from the
// BarycentricGradients. The interval covers the rounding here, but not that of the gradients.
Interval BarycentricCoordinate(const Complex& complex, SimplexId s,
                               std::span<const double> gradients, int j,
                               std::span<const double> point, const Coordinates& margin = {});

// Whether the convex hulls of a + shared and of b + shared meet beyond the hull of `shared`. Each
// is a list of at most kMaxCorners points in R^n; the shared ones are affinely independent. A gap
// below `rounding`, or 2^-34 of the hulls' extent, counts as meeting.
using PointList = std::vector<std::span<const double>>;
bool HullsMeet(const PointList& a, const PointList& b, const PointList& shared,
               const Coordinates& rounding);

}  // namespace simplexnet
