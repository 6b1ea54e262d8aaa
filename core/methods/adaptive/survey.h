#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/budget.h"
#include "core/methods/obstacles.h"
#include "core/options.h"

namespace simplexnet {

// The curvature at one place, with the box scaled to the unit cube.
struct Probe {
  double weight = 0;             // The share of the box that it stands for.
  std::vector<double> hessians;  // As from LeadingHessians.
  Coordinates corner = {};       // The lower one of the cube that it was taken for.
  double side = 1;
  std::optional<Coordinates> place = {};  // None if it is from differences across that cube.
};

// A weighted sample of a function's curvature on a box. It guides the build, and proves nothing.
struct Survey {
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

}  // namespace simplexnet
