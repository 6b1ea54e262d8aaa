#pragma once

#include "absl/status/status.h"
#include "core/build/network.h"
#include "core/options.h"

namespace simplexnet {

// For a network that IsOutdated. Gives it a new certificate: with the same bounds if they
// can be proven, and else with looser ones within the tolerance. If none can, it stays outdated,
// and its assumption says why. Nothing else changes. It fails only when interrupted.
absl::Status ProveAgain(Network& network, const BuildOptions& options = {});

}  // namespace simplexnet
