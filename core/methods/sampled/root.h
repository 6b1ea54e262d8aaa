#pragma once

#include "core/methods/sampled/jump_search.h"

namespace simplexnet::sampled {

struct Root {
  Lattice lattice;
  double simplices = 0;        // A guess at the finished mesh.
  double least_simplices = 0;  // The same if all cells were like the flattest half.
};

// Chooses a root grid of at least `least_cells` by sampling it. Bisection keeps the shape of its
// cells, so they are made short along the axes on which the function bends.
absl::StatusOr<Root> ChooseRoot(BlackBox& f, JumpSearch& jump_search, double least_cells);

}  // namespace simplexnet::sampled
