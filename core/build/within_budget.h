#pragma once

#include "absl/status/statusor.h"
#include "core/build/build.h"

namespace simplexnet {

// For a canonical problem with a size or bytes: builds it at several tolerances, by whatever method
// it names, and returns the network of least error that fits.
absl::StatusOr<Network> BuildWithinBudget(const Problem& problem, const BuildOptions& options);

// The same search on estimates.
absl::StatusOr<SizeEstimate> EstimateWithinBudget(const Problem& problem,
                                                  const BuildOptions& options);

}  // namespace simplexnet
