#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// The compact method for one output on a rectangle, where the formula calls tables. Those are too
// rough to sample, so it measures each triangle's error exactly instead. Empty for any other task,
// and if it finds no mesh near `known_simplices` to start from. `work` is 1 at the default effort.
absl::StatusOr<std::optional<ProvenMap>> BuildSurface(const Task& task, double work,
                                                      int64_t known_simplices,
                                                      const BuildOptions& options);

}  // namespace simplexnet
