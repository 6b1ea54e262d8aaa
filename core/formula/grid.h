#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/formula/table.h"
#include "core/formula/tape.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// No number of a table is larger, and no step along an axis is smaller than its reciprocal. So
// second derivatives do not overflow.
inline constexpr double kLargestInTable = 1e100;

// A table's numbers, as a tape calls them. Only Table makes one.
struct Grid : Callee {
  std::vector<std::vector<double>> axes;  // Each ascends strictly.
  std::vector<double> values;             // Row-major.
  std::vector<int64_t> shape;
  std::string digest;
  std::array<size_t, kMaxTableAxes> strides = {};
  std::array<double, kMaxTableAxes> least_steps = {};  // Rounded down.
  Interval range = {0, 0};                             // Of the values.
  std::vector<std::string> descriptions;               // Of the table and each axis, for messages.

  int dimension() const { return static_cast<int>(axes.size()); }
  Interval extent(int axis) const { return {axes[axis].front(), axes[axis].back()}; }

  // The cell i, from node i to node i + 1, that holds x or is nearest to it. At a node these give
  // the cell above it, and the one below.
  int CellAbove(int axis, double x) const {
    const std::vector<double>& nodes = axes[axis];
    return static_cast<int>(std::upper_bound(nodes.begin() + 1, nodes.end() - 1, x) -
                            nodes.begin() - 1);
  }
  int CellBelow(int axis, double x) const {
    const int cell = CellAbove(axis, x);
    return cell > 0 && axes[axis][cell] == x ? cell - 1 : cell;
  }
};

}  // namespace simplexnet
