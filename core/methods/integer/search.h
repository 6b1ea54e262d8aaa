#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/methods/integer/goal.h"
#include "core/network/integer.h"
#include "core/options.h"

namespace simplexnet::integer {

// Gives points at which a unit fails, and none if it passes.
using Check = absl::FunctionRef<absl::StatusOr<std::vector<Point>>(const IntegerUnit&)>;

struct Found {
  std::optional<IntegerUnit> unit;  // The last one that passed its check.
  Point trouble;                    // If there is none: where the last try failed.
};

// Looks for the unit with the fewest bytes, for about `work` visits to points after the first that
// fits. Fails with ResourceExhausted if it is too large.
absl::StatusOr<Found> SearchUnit(const Goal& goal, double work, Check check,
                                 const BuildOptions& options);

}  // namespace simplexnet::integer
