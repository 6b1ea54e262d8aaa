#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/methods/surface/surface.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet::surface {

// The task's function as a surface on its tables' nodes, with more lines between them where it
// bends. The band is `share` of what the task allows, less what the surface misses. Empty unless
// the task has one output on a rectangle, and a grid of a fair size follows it.
absl::StatusOr<std::optional<Surface>> Tabulate(const Task& task, double share,
                                                const BuildOptions& options);

}  // namespace simplexnet::surface
