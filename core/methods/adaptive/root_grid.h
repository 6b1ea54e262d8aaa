#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/methods/adaptive/survey.h"
#include "core/methods/cell_model.h"

namespace simplexnet {

struct RootGrid {
  std::vector<uint32_t> cells;
  double simplices = 0;  // Predicted, after refinement.
  Knots knots = {};
};

// The size of the mesh that grows from an even grid on the probes' unit cube.
double PredictSize(std::span<const Probe> probes, const Budget& budget,
                   std::span<const uint32_t> cells);

// The even grid from which bisection is predicted to need the fewest simplices. Bisection keeps the
// cells' proportions and halves the error in steps, so both their shape and their size matter.
RootGrid ChooseRootGrid(const Survey& survey, const Task& task, const Budget& budget,
                        const Interrupt& interrupt);

// The same among the grids near `cells`, which has about the right shape.
RootGrid AdjustRootGrid(std::span<const Probe> probes, const Budget& budget,
                        std::span<const uint32_t> cells, uint32_t most, const Interrupt& interrupt);

}  // namespace simplexnet
