#pragma once

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/methods/sampled/oracle.h"
#include "core/options.h"
#include "core/problem/problem.h"

namespace simplexnet {

// Builds the network of `problem.sampled`. The bound is proven from what that declares, and is
// otherwise an estimate. Equal problems ask for the same points as long as they get the same
// values, and then give equal bytes. The network's problem holds the digest of those samples.
absl::StatusOr<Network> BuildFromSamples(const Problem& problem, const Oracle& oracle,
                                         const BuildOptions& options = {});

}  // namespace simplexnet
