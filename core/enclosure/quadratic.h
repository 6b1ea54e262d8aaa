#pragma once

#include <array>

#include "core/mesh/dimensions.h"

namespace simplexnet {

// sum l_i corners[i] + sum_{i<j} l_i l_j edges[EdgeIndex(i, j)], in barycentric coordinates l.
struct Quadratic {
  std::array<double, kMaxCorners> corners;
  std::array<double, kMaxEdges> edges;
};

// An upper bound on q over the n-simplex, rounding included; infinite if a coefficient is. It is
// exact to rounding on segments and triangles, and above that nearly always within 1% of the
// largest edge's term.
double UpperBound(const Quadratic& q, int n);

}  // namespace simplexnet
