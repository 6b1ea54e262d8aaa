#pragma once

#include <vector>

#include "core/enclosure/node_facts.h"
#include "core/formula/algebra.h"

namespace simplexnet {

// Equal outputs, in which the logarithms, quotients and products of steps that leave float64's
// range are computed from the exponents of those steps.
std::vector<int> AvoidOverflow(Algebra& algebra, NodeFacts& facts, std::vector<int> outputs);

}  // namespace simplexnet
