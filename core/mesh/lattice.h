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

// Per axis, the real coordinates of the faces of its cells, which rise from one end of the box to
// the other. An axis with none is evenly spaced, and one with some is *graded*.
using Knots = std::array<std::vector<double>, kMaxDimension>;

// A grid of cubes on a box. In lattice coordinates axis i runs from 0 to cells[i], so the cubes
// have side 1 and bisection gives dyadic coordinates, which doubles hold exactly. Each cube maps
// affinely onto its real cell, so a simplex in a cube is a real simplex too.
struct Lattice {
  Box box;
  std::vector<uint32_t> cells;
  Knots knots = {};  // cells[i] + 1 of them, or none.

  bool graded(int axis) const { return !knots[axis].empty(); }
  bool graded() const { return knots != Knots(); }

  // The double that stands for lattice coordinate t. It never decreases with t, and it gives the
  // faces of the box, and the knots, exactly.
  double ToReal(int axis, double t) const {
    const double lower = box.lower[axis], upper = box.upper[axis];
    if (t == cells[axis]) return upper;
    if (!graded(axis)) return std::min(upper, lower + (upper - lower) * (t / cells[axis]));
    const uint32_t cell = CellOf(axis, t);
    const double* const knot = &knots[axis][cell];
    return std::min(knot[1], knot[0] + (knot[1] - knot[0]) * (t - cell));
  }

  // The inverse, up to rounding, for an x in the box.
  double ToLattice(int axis, double x) const;

  // The cell that holds lattice coordinate t: at a face the upper one, if there is one.
  uint32_t CellOf(int axis, double t) const {
    return static_cast<uint32_t>(std::clamp(t, 0.0, cells[axis] - 1.0));
  }

  // The real width of that cell.
  double Width(int axis, double t) const {
    if (!graded(axis)) return (box.upper[axis] - box.lower[axis]) / cells[axis];
    const double* const knot = &knots[axis][CellOf(axis, t)];
    return knot[1] - knot[0];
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
