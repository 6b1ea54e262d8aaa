#pragma once

#include "absl/status/statusor.h"
#include "core/methods/adaptive/plan.h"
#include "core/methods/vertex_shifts.h"

namespace simplexnet {

// Refines the plan's mesh until every simplex and every star fits the budget.
absl::StatusOr<Ledger::Outcome> AttemptBuild(const Task& task, const Plan& plan,
                                             const Budget& budget, const BuildOptions& options);

}  // namespace simplexnet
