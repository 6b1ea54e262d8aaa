#pragma once

#include <cstdint>
#include <vector>

#include "core/methods/adaptive/survey.h"

namespace simplexnet {

struct RootGrid {
  std::vector<uint32_t> cells;
  double simplices = 0;  // Predicted, after refinement.
};

// The grid from which bisection is predicted to need the fewest simplices. Bisection keeps the
// cells' proportions and halves the error in steps, so both their shape and their size matter.
RootGrid ChooseRootGrid(const Survey& survey, const Task& task, const Budget& budget,
                        const Interrupt& interrupt);

}  // namespace simplexnet
