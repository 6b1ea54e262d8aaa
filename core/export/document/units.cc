#include "core/export/document/units.h"

#include <algorithm>

#include "core/build/claims.h"
#include "core/proof/exports/ranges.h"
#include "core/proof/exports/wiring_bound.h"
#include "core/status_macros.h"

namespace simplexnet::exports {

absl::StatusOr<Measured> Measured::Of(const Network& network, const Interrupt& interrupt) {
  const Problem& problem = network.problem;
  const auto holds_zero = [](Interval range) { return range.Contains(0.0); };
  if (!network.wiring || problem.tolerance.relative == 0 ||
      std::ranges::none_of(OutputRanges(network), holds_zero)) {
    return Measured{network, problem.tolerance};
  }
  SN_ASSIGN_OR_RETURN(const Claim claim, ClaimOfBuilt(problem, "", {.interrupt = interrupt}));
  SN_ASSIGN_OR_RETURN(Tolerance tolerance, WithLeastSize(claim.task(), interrupt));
  return Measured{network, std::move(tolerance)};
}

Network UnitAlone(const Promise& network, size_t unit) {
  Network alone;
  alone.units = {network.graph.units[unit]};
  alone.problem.domain = network.graph.wiring->feeds[unit].box;
  alone.problem.tolerance = UnitTolerance(network, unit);
  return alone;
}

}  // namespace simplexnet::exports
