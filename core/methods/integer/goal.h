#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/numeric/interval.h"
#include "core/proof/shape.h"

namespace simplexnet::integer {

using Point = std::vector<double>;  // One argument for each axis of a unit.

// What one unit has to do.
struct Goal {
  std::vector<int64_t> widths;
  int outputs = 1;
  // Where each result may lie, [count, outputs], at integer points [count, n]. Its errors end the
  // search, and so it is also what polls for an interruption.
  std::function<absl::Status(std::span<const double>, std::span<Interval>)> bands;
  bool whole = false;  // The results are rounded to whole numbers, and must fit int32.
  // With one axis, or empty: by output, where it may rise or fall. Each stretch ends at an integer.
  std::vector<std::vector<Shape::Stretch>> stretches = {};
  std::vector<Point> probes = {};  // Where something narrow may happen.

  int dimension() const { return static_cast<int>(widths.size()); }

  // The way that an output may go across a cell: 1, -1, or 0 if it must be flat.
  int Direction(int output, double from, double to) const {
    const auto stretch =
        std::ranges::upper_bound(stretches[output], from, {}, &Shape::Stretch::end);
    return stretch == stretches[output].end() || to > stretch->end ? 0 : stretch->direction;
  }
};

}  // namespace simplexnet::integer
