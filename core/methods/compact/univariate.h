#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet::compact {

// For one input, one output and free vertex values: the fewest pieces, up to a thin margin of the
// tolerance. `guide` is a proven mesh, whose vertices show where the function has features. Empty
// if no result could be proven.
absl::StatusOr<std::optional<ProvenMap>> BuildUnivariate(const Task& task, const Complex& guide,
                                                         const BuildOptions& options);

}  // namespace simplexnet::compact
