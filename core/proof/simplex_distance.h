#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/enclosure/encloser.h"
#include "core/proof/task.h"

namespace simplexnet {

// Bounds the Euclidean distance between a task's formula and an affine map, through the task's
// output map if it has one. There are at most kMaxDimension outputs. One per thread.
class SimplexDistance {
 public:
  explicit SimplexDistance(const Task& task);

  // On the simplex with vertices `places`, [n + 1, n], where N takes `values`, [n + 1, m]. Before
  // the output map they may be off by `slack`. It subdivides the proof for a while to reach `goal`.
  double Bound(std::span<const Interval> places, std::span<const double> values, double slack,
               double goal);

 private:
  struct Frame {
    std::array<Interval, kMaxCorners * kMaxDimension> places, values;
  };

  double Refine(const Frame& frame, int depth, double goal);
  double Enclose(const Frame& frame);

  int n_, m_;
  Encloser function_;
  std::optional<Encloser> output_map_;
  double slack_ = 0;
  Sides bounds_;
  int pieces_left_ = 0;
};

}  // namespace simplexnet
