#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/network/integer.h"
#include "core/proof/split.h"

namespace simplexnet::integer {

// Wires `units` as `real` is, which has their real maps. Each argument, fraction, result and weight
// gets as few bits as keep all their roundings together to about `load` of the tolerance.
absl::StatusOr<IntegerGraph> WithSums(const Graph& real, const Split& split,
                                      std::vector<IntegerUnit> units, double scale, double load);

}  // namespace simplexnet::integer
