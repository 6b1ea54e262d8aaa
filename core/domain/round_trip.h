#pragma once

#include <span>

#include "core/enclosure/encloser.h"

namespace simplexnet {

// Carries points through one map of a homeomorphism, checked by the other. One per thread.
class RoundTrip {
 public:
  RoundTrip(const Formula& there, const Formula& back) : there_(there), back_(back) {}

  // Encloses the image of the points in `box`. False if it may be undefined.
  bool Carry(std::span<const Interval> box, std::span<Interval> image);

  // Whether the other map may bring `image` back to within rounding of `box`. It does not if the
  // first has folded a point from outside its space onto the mesh.
  bool Returns(std::span<const Interval> image, std::span<const Interval> box);

 private:
  Encloser there_, back_;
};

// The Euclidean norm of the sides' widths, rounded up.
double Diagonal(std::span<const Interval> box);

}  // namespace simplexnet
