#pragma once

#include "absl/functional/function_ref.h"
#include "core/methods/sampled/black_box.h"

namespace simplexnet::sampled {

// Tells a jump or noise from a steep place. Along a jump the mesh would double until it hit a
// limit, so each time the samples have quadrupled, a few go into following the worst line down.
class JumpSearch {
 public:
  // A stretch of two steps along an axis, in shares of the box.
  struct Line {
    Coordinates middle;
    int axis = 0;
    double step = 0;
    double load = 0;  // Of its second difference.
  };

  // The same on a mesh: an edge, by the samples at its ends.
  struct Edge {
    Index from = 0, to = 0;
    double load = 0;
  };

  explicit JumpSearch(BlackBox& f) : f_(f) {}

  bool due() const { return f_.samples().size() >= next_; }
  // Fails if the line's second differences do not shrink with the step.
  absl::Status Follow(Line line);
  absl::Status Follow(const Edge& edge);

 private:
  // Few enough that a small build is searched, and enough that a search costs it little.
  static constexpr size_t kFirstSearch = 200;

  // point(t) is the line for t from 0 to 1, and resolution(t) the least step in t up to there.
  absl::Status Descend(absl::FunctionRef<Coordinates(double)> point,
                       absl::FunctionRef<double(double)> resolution, double middle, double step,
                       double load);

  BlackBox& f_;
  size_t next_ = kFirstSearch;
};

}  // namespace simplexnet::sampled
