#pragma once

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/methods/budget.h"
#include "core/proof/star_proof.h"
#include "core/status_macros.h"

namespace simplexnet {

// Each attempt reserves this many times what the last one needed, since a finer mesh rounds more.
// Past kMostReserve, too little is left to build with.
inline constexpr double kReserveGrowth = 1.25, kMostReserve = 0.8;

// The evaluator's rounding is known only once the mesh is. So `attempt` runs with a growing
// reserve, the share of the tolerance that it leaves for rounding, until that is enough.
inline absl::StatusOr<ProvenMap> WithRoomForRounding(
    absl::FunctionRef<absl::StatusOr<StarProof::Outcome>(double reserve)> attempt) {
  double reserve = Budget::kFirstReserve;
  std::string cause;
  while (reserve < kMostReserve) {
    SN_ASSIGN_OR_RETURN(StarProof::Outcome outcome, attempt(reserve));
    if (outcome.proven) return *std::move(outcome.proven);
    reserve = kReserveGrowth * std::max(reserve, outcome.rounding_share);
    cause = std::move(outcome.cause);
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("the tolerance is below what float64 can hold: rounding in the network needs "
                      "one about %.2g times as large%s",
                      2 * reserve, cause));
}

}  // namespace simplexnet
