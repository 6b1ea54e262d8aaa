#pragma once

#include "absl/status/statusor.h"
#include "core/methods/budget.h"
#include "core/methods/refinement.h"
#include "core/options.h"
#include "core/proof/star_proof.h"

namespace simplexnet {

// Judges, and splits where no one shift of a vertex's value suits its whole star, until all fits.
// Then it proposes the shifts. `judge` enters each simplex that it passes in the proof; `too_small`
// refuses a simplex that cannot be split. Before a star is split, `tighten` may promise, once for
// each simplex, that judging it again will narrow its range. The proof and the refinement are
// spent.
absl::StatusOr<StarProof::Outcome> RefineAndShift(
    StarProof& proof, Refinement& refinement, const Budget& budget, Refinement::Judge judge,
    absl::FunctionRef<absl::Status(SimplexId)> too_small, const BuildOptions& options,
    absl::FunctionRef<bool(SimplexId)> tighten = [](SimplexId) { return false; });

}  // namespace simplexnet
