#pragma once

#include <vector>

#include "core/interrupt.h"
#include "core/network/graph.h"
#include "core/proof/exports/frame.h"

namespace simplexnet::exports {

// Bounds on what a file of a layered graph adds at each step, beside what exact arithmetic would
// make of the very numbers that the step was given.
struct Disturbance {
  std::vector<double> values;      // The inputs, and then the units.
  std::vector<PerAxis> arguments;  // By unit, before the clamp. Empty for nothing.
  std::vector<double> outputs;
};

// Bounds how far each output of the file is from the exact graph's. It follows where each value is,
// so a log after an exp does not multiply their steepest slopes. Infinite if it is interrupted.
std::vector<double> Propagate(const Graph& graph, const Disturbance& disturbance,
                              const Interrupt& interrupt);

}  // namespace simplexnet::exports
