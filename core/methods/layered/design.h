#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/layered/fit.h"
#include "core/methods/layered/layout.h"

namespace simplexnet::layered {

// A layout, and what a fit at a looser tolerance has shown of it.
struct Design {
  Layout layout;
  Fit fit = {};
  double looseness = 1;             // The fit's tolerance over the task's.
  std::vector<double> shares = {};  // The best that are known, with a load of 1.

  std::vector<double> ExpectedSimplices() const;  // By unit, at the task's tolerance.
  double ExpectedTotal() const;
};

double MostLayeredSimplices(const Limits& limits);

// Tries some ways to split the formula at a loose tolerance, and keeps the one that looks smallest.
absl::StatusOr<Design> ChooseDesign(const Task& task, const BuildOptions& options);

// Fits it at tighter tolerances, until the task's is one step away or a fit would have more than
// `most_simplices`.
absl::Status Refine(Design& design, double most_simplices, const BuildOptions& options);

}  // namespace simplexnet::layered
