#pragma once

// The real network that a layered integer graph stands for.

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/integer.h"
#include "core/proof/graph_proof.h"

namespace simplexnet {

// At each integer point, the integer graph is one of the ways to run this one with these roundings.
struct Shadow {
  Wiring wiring;
  std::vector<PiecewiseLinear> units;
  GraphRoundings roundings;
};

// `ranges` are those that CheckIntegerGraph gave.
absl::StatusOr<Shadow> ShadowOf(const IntegerGraph& graph, std::span<const IntegerRange> ranges);

// The real map of a unit with one table, whose blocks end at the widths.
PiecewiseLinear RealMapOf(const IntegerUnit& unit);

}  // namespace simplexnet
