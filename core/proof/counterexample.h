#pragma once

#include <span>

#include "core/network/graph.h"
#include "core/proof/objection.h"
#include "core/proof/task.h"

namespace simplexnet {

// Searches a simplex whose proof failed for a point at which intervals confirm that the exact map
// breaks the task's tolerance. `hint` is a point to try, or empty. The result's point is in the
// coordinates of the mesh. No bound rests on this.
Objection FindCounterexample(const Task& task, const PiecewiseLinear& map, SimplexId simplex,
                             std::span<const double> hint);

// The same in the whole domain of a layered or integer graph.
Objection FindCounterexample(const Task& task, const Graph& graph,
                             std::span<const std::vector<double>> hints,
                             const Interrupt& interrupt);

}  // namespace simplexnet
