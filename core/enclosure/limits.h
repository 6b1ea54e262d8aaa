#pragma once

#include "core/formula/formula.h"
#include "core/mesh/box.h"

namespace simplexnet {

// The formula as it is meant on a box: where it is undefined only on a set with no interior and has
// a limit there, it means that limit. Its tape is rewritten where 0/0 or an overflow may occur in
// the box, and its enclosures then also bound the limits at other poles.
Formula WithLimits(const Formula& formula, const Box& box);

}  // namespace simplexnet
