#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/methods/adaptive/plan.h"

namespace simplexnet {

// Bisection keeps the shapes that it starts from, and those of a user's mesh need not suit the
// function. This measures edges by the error along them, splits the long ones and merges away the
// short ones, for as long as that changes the predicted size. It gives nothing if it has no better
// root to offer. The task's domain is a complex.
absl::StatusOr<std::optional<Plan>> PlanReshaped(const Task& task, const Plan& usual,
                                                 const BuildOptions& options);

}  // namespace simplexnet
