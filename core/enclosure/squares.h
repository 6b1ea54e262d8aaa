#pragma once

#include <span>

#include "core/enclosure/program.h"

namespace simplexnet {

// True if the slot is proven to be a quadratic in other slots that is nowhere negative, such as
// x^2 - x y + y^2 or x^2 - 2 x y cos(t) + y^2. No subdivision shows that around a point where it
// touches zero.
bool IsSumOfSquares(std::span<const Instruction> code, int slot);

}  // namespace simplexnet
