#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/budget.h"
#include "core/methods/obstacles.h"
#include "core/options.h"

namespace simplexnet {

// A weighted sample of a function's curvature on a box. It guides the build, and proves nothing.
struct Survey {
  struct Probe {
    double weight = 0;  // The share of the box that it stands for.
    // The Hessians of the outputs that curve most, [count, EdgeCount(n)], with the box scaled to
    // the unit cube and the tolerance to 1.
    std::vector<double> hessians;
  };
  std::vector<Probe> probes;
  // Kinks run along the diagonals of the box, where they cost nothing if all axes are cut alike.
  bool diagonal_kinks = false;
  // An error if somewhere the tolerance looks out of float64's reach.
  absl::Status outlook;
};

// Halves the box again and again, and follows about `breadth` of the parts in which the curvature
// is still uncertain, so that kinks and narrow peaks are seen at their own scale. Fails if it
// meets a point where the formula has no value.
absl::StatusOr<Survey> SurveyBox(const Task& task, const Budget& budget, int breadth,
                                 const BuildOptions& options);

// The numbers in [0, 1) that surveys and estimates draw: the same on every machine.
class Draws {
 public:
  double Next() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX generator.
    return (state_ >> 11) * 0x1p-53;
  }

 private:
  uint64_t state_ = 1;
};

}  // namespace simplexnet
