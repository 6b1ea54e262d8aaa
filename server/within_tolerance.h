#pragma once

#include "absl/functional/function_ref.h"
#include "server/registry.h"

namespace simplexnet {

// Starts the download of a file that meets the tolerance of network `id` in its own arithmetic. If
// its rounding needs room, the file holds a network with a tighter tolerance, and `build` is called
// unless that one is stored. The choice follows from the network and the options alone. Gives
// FailedPrecondition, with the bound that can be had, if no room is enough.
absl::StatusOr<Downloads::Download> DownloadWithinTolerance(
    Registry& registry, const Id& id, const ExportOptions& options,
    absl::FunctionRef<absl::Status(Registry::Order)> build);

}  // namespace simplexnet
