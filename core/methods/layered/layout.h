#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/layered/rewrite.h"
#include "core/network/graph.h"
#include "core/proof/split.h"

namespace simplexnet::layered {

// A graph whose units have no meshes yet.
struct Layout {
  Split split;
  int choices = 0;  // That a Strategy had.
  Wiring wiring = {};
  std::vector<Split::Step> steps = {};  // By unit. The split has not taken them.
  std::vector<Formula> functions = {};  // By unit.
  std::vector<Interval> ranges = {};    // By value, of the exact functions.
};

// Rewrites a split that has taken no steps, and makes a unit of each longest run of operations on
// one variable. Terms of a sum that are functions of the same variable share one.
absl::StatusOr<Layout> LayOut(const Task& task, Split split, const Strategy& strategy,
                              const Interrupt& interrupt);

}  // namespace simplexnet::layered
