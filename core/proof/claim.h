#pragma once

#include "absl/status/status.h"
#include "core/build/network.h"
#include "core/domain/chart.h"

namespace simplexnet {

// The share of a tolerance that is set aside for the rounding of a network's maps.
inline constexpr double kMapShare = 0x1p-8;

// Extends the error bounds from the piecewise-linear map to the network with its maps. `target` is
// null unless there is an output map, and then `value_slack` is as in SimplicialMap.
absl::Status CoverMaps(const Chart& domain, const Chart* target, double value_slack,
                       Network& network);

// Says what the bounds rest on.
void StateBasis(Network& network);

// Samples the error of what the network serves against `formula`. `onto_domain` takes the points of
// the mesh there, unless they are already.
void FindLargestError(const Formula& formula, const std::optional<Formula>& onto_domain,
                      Network& network);

}  // namespace simplexnet
