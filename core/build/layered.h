#pragma once

// The layered method as Build and Estimate offer it, by itself and beside the others.

#include "absl/status/statusor.h"
#include "core/build/build.h"
#include "core/proof/claim.h"

namespace simplexnet {

absl::StatusOr<SizeEstimate> EstimateAsLayered(const Claim& claim, const BuildOptions& options);

// The simplices that another method's canonical problem would need as a layered network. 0 if it
// cannot be one, or passes the limits as well.
double LayeredAlternative(const Problem& problem, const BuildOptions& options);

// Adds that to a refusal for size.
absl::Status WithLayeredAlternative(const absl::Status& refusal, const Problem& problem,
                                    const BuildOptions& options);

}  // namespace simplexnet
