#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/mesh/box.h"
#include "core/mesh/complex.h"
#include "core/mesh/dimensions.h"

namespace simplexnet {

// A grid of cubes on a box. In lattice coordinates axis i runs from 0 to cells[i], so the cubes
// have side 1 and bisection gives dyadic coordinates, which doubles hold exactly.
struct Lattice {
  Box box;
  std::vector<uint32_t> cells;

  // The double that stands for lattice coordinate t. It never decreases with t, and it gives the
  // faces of the box exactly.
  double ToReal(int axis, double t) const {
    const double lower = box.lower[axis], upper = box.upper[axis];
    if (t == cells[axis]) return upper;
    return std::min(upper, lower + (upper - lower) * (t / cells[axis]));
  }
};

using AxisOrder = std::array<uint8_t, kMaxDimension>;

// The n! orders of n axes, sorted.
std::vector<AxisOrder> AxisOrders(int n);

// The cells of a grid with these counts along its axes. A double, since it may be huge.
double CellCount(std::span<const uint32_t> counts);

// Steps `index` through a grid, first axis fastest. Returns false, with zeros, after the last.
bool NextIndex(std::span<const uint32_t> counts, std::span<uint32_t> index);

// The reflected Kuhn triangulation, in lattice coordinates. Each cube holds n! simplices: the
// paths along its edges from the corner whose coordinates are all even to the one with all odd.
// Vertices and cubes come in the order of NextIndex, and a cube's paths in that of AxisOrders.
Complex KuhnGrid(const std::vector<uint32_t>& cells);

}  // namespace simplexnet
