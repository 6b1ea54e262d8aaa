#pragma once

#include <vector>

#include "core/enclosure/node_facts.h"
#include "core/formula/algebra.h"

namespace simplexnet {

// Outputs in which the exact zeros of divisors have cancelled. They equal the given ones wherever
// both are defined, and are defined on no open set on which those are not.
std::vector<int> CancelZeros(Algebra& algebra, NodeFacts& facts, std::vector<int> outputs);

}  // namespace simplexnet
