#pragma once

#include "core/methods/sampled/jump_search.h"

namespace simplexnet::sampled {

struct Root {
  // On the unit cube. Along each axis its cells come in pairs of equal ones, and every pair is what
  // halving the axis again and again gives.
  Lattice lattice;
  double simplices = 0;        // A guess at the finished mesh.
  double least_simplices = 0;  // The same if all cells were like the flattest half.
};

// Chooses a root grid of at least `least_cells` by sampling it. Bisection keeps the shape of its
// cells, so they are made short along the axes on which the function bends, where it does. Every
// grid on the way is part of the last one, so no sample is wasted.
absl::StatusOr<Root> ChooseRoot(BlackBox& f, JumpSearch& jump_search, double least_cells);

}  // namespace simplexnet::sampled
