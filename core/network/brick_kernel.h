#pragma once

#include <array>
#include <cstddef>

#include "core/mesh/dimensions.h"
#include "core/network/bricks.h"

namespace simplexnet {

// Evaluates bricks in the widest vectors that the CPU has. Every lane does the same IEEE
// operations, so a point gets the same bits on any CPU and at any place in a batch. On a
// graded axis, points and derivatives are in lattice coordinates.
struct BrickKernel {
  // In cells of the top grid.
  struct Axis {
    double lower, upper, factor;
    double cells, last;  // `last` is the double below `cells`: the upper face's cell has it.
    double stride;
  };

  // `bricks` must outlive the kernel.
  BrickKernel(const Bricks& bricks, int outputs);

  // Clamps each point to the box. Returns false if one was outside or NaN. `jacobians` may be null.
  bool Run(const double* points, size_t count, double* values, double* jacobians) const;

  const Brick* directory;  // Null if there is only one table.
  const double* table;
  int inputs, outputs;
  bool large;       // The tables do not stay in cache.
  double top_side;  // In lattice coordinates.
  std::array<Axis, kMaxDimension> axes{};
};

}  // namespace simplexnet
