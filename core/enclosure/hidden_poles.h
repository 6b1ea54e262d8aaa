#pragma once

#include <vector>

#include "core/enclosure/node_facts.h"
#include "core/formula/algebra.h"

namespace simplexnet {

// Rewrites tan, gamma and powers, where they may have a pole, as quotients and products in which it
// can cancel. The outputs keep their values and the set on which they are defined.
std::vector<int> ExposePoles(Algebra& algebra, NodeFacts& facts, std::vector<int> outputs);

}  // namespace simplexnet
