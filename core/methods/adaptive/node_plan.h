#pragma once

#include <optional>

#include "core/methods/adaptive/plan.h"

namespace simplexnet {

// A plan whose root grid has the nodes of the formula's tables, so that their kinks lie on facets.
// Its other axes are those of `usual`. Empty if there are no such nodes in the task's box, or if
// the grid alone passes the limits.
absl::StatusOr<std::optional<Plan>> PlanOnNodes(const Task& task, const Plan& usual,
                                                const BuildOptions& options);

}  // namespace simplexnet
