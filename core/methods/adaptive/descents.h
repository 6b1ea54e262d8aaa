#pragma once

#include "absl/status/statusor.h"
#include "core/methods/adaptive/plan.h"
#include "core/options.h"

namespace simplexnet {

// Knuth's estimate of a tree's size: a random line of bisections that first fits the budget at
// depth d stands for 2^d simplices. It counts loose enclosures, but may miss a narrow peak.
struct Descents {
  double simplices = 0;
  absl::Status outlook;  // An error if somewhere the tolerance looks out of float64's reach.
};
absl::StatusOr<Descents> Descend(const Task& task, const Plan& plan, const Budget& budget,
                                 const BuildOptions& options);

}  // namespace simplexnet
