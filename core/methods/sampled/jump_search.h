#pragma once

#include "core/methods/sampled/black_box.h"

namespace simplexnet::sampled {

// Tells a jump or noise from a steep place. Along a jump the mesh would double until it hit a
// limit, so each time the samples have quadrupled, a few go into following the worst line down.
class JumpSearch {
 public:
  // A stretch of two cells along an axis, around a lattice point.
  struct Line {
    Coordinates middle;
    int axis = 0;
    double step = 0;
    double load = 0;  // Of its second difference.
  };

  explicit JumpSearch(BlackBox& f) : f_(f) {}

  bool due() const { return f_.samples().size() >= next_; }
  // Fails if the line's second differences do not shrink with the step.
  absl::Status Follow(const Lattice& lattice, Line line);

 private:
  BlackBox& f_;
  size_t next_ = 200;
};

}  // namespace simplexnet::sampled
