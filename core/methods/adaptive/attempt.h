#pragma once

#include "absl/status/statusor.h"
#include "core/methods/adaptive/plan.h"
#include "core/options.h"
#include "core/proof/star_proof.h"

namespace simplexnet {

// Refines the plan's mesh until every simplex and every star fits the budget.
absl::StatusOr<StarProof::Outcome> AttemptBuild(const Task& task, const Plan& plan,
                                                const Budget& budget, const BuildOptions& options);

}  // namespace simplexnet
