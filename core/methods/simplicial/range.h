#pragma once

#include "core/methods/simplicial/simplicial.h"
#include "core/options.h"

namespace simplexnet {

// The chart of L: the caller's, or that of a box around the proven range. Either way it refuses, as
// the default method would, a function that is undefined, unbounded or jumps.
absl::StatusOr<Chart> ChooseTarget(const SimplicialTask& job, const BuildOptions& options);

}  // namespace simplexnet
