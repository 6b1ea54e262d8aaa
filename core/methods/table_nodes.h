#pragma once

#include "core/mesh/lattice.h"
#include "core/proof/task.h"

namespace simplexnet {

// Per input, where a table's argument that is affine in that input alone passes a node. The formula
// has its kinks there. Each list ascends from one end of the domain's bounds to the other, and is
// empty if no table has such an argument.
Knots TableNodes(const Task& task);

}  // namespace simplexnet
