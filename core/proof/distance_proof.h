#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/mesh/geometry.h"

namespace simplexnet {

// Bounds the distance between a function and a simplicial map, in the real target space. The star
// condition already keeps it below the mesh of L; this bound also holds where the function may
// overshoot L, and whatever the target's homeomorphism does. One per thread.
class DistanceProver {
 public:
  // `output_map` takes the values of N to the real space. They may be off by `slack`, but are
  // clamped to `bounds`.
  DistanceProver(const Formula& function, const std::optional<Formula>& output_map, double slack,
                 const Sides& bounds);

  // On the simplex with vertices `places`, [n + 1, n], where N takes `values`, [n + 1, m]. It
  // subdivides the proof for a while to reach `goal`.
  double Bound(std::span<const Interval> places, std::span<const double> values, double goal);

 private:
  struct Frame {
    std::array<Interval, kMaxCorners * kMaxDimension> places, values;
  };

  double Refine(const Frame& frame, int depth, double goal);
  double Enclose(const Frame& frame);

  int n_, m_;
  Encloser function_;
  std::optional<Encloser> output_map_;
  double slack_;
  Sides bounds_;
  int pieces_left_ = 0;
};

}  // namespace simplexnet
