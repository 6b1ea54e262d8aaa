#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/formula.h"
#include "core/interrupt.h"
#include "core/network/influence.h"

namespace simplexnet {

// For a unit with one input, whose output is the graph's `value`: bounds how far each output moves,
// in yardsticks, when the value goes from function(t) to the map's at t, for any t of its mesh. A
// bound is infinite where the function may be undefined. One below `negligible` is not tightened.
absl::StatusOr<std::vector<double>> WeighLineError(const Formula& function,
                                                   const PiecewiseLinear& map, int value,
                                                   std::span<const Influence> influences,
                                                   double negligible, const Interrupt& interrupt);

}  // namespace simplexnet
