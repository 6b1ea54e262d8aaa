#pragma once

#include "core/build/network.h"

namespace simplexnet::exports {

// One unit of a layered network as a network on its own box, for the writers of one unit. It has no
// certificate, so their bounds are against the exact unit. It shares the unit's evaluator.
Network UnitAlone(const Network& network, size_t unit);

}  // namespace simplexnet::exports
