#include "core/proof/drift.h"

#include <algorithm>

#include "core/mesh/geometry.h"
#include "core/network/mesh_gaps.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<DriftBound> DriftError(const Region& domain, const Evaluator& evaluator,
                                      double drift, std::span<const double> drifts,
                                      const Interrupt& interrupt) {
  if (drift == 0) return DriftBound();
  // A point of the domain that misses the mesh gets the value of a boundary point within two
  // rounding lengths on each axis, which need not be the nearest one.
  Interval squares = Interval::Point(0);
  for (const double length : RoundingLengths(evaluator.map().mesh)) {
    squares += Square(Interval::Point(2 * length));
  }
  const double bound = MulUp(AddUp(drift, Sqrt(squares).hi), evaluator.lipschitz());
  const Complex* mesh = std::get_if<Complex>(&domain);
  if (mesh == nullptr) return DriftBound{bound};  // A box has no gaps.
  SN_ASSIGN_OR_RETURN(GapBound gaps, BoundGapsOfDrift(*mesh, evaluator, drifts, bound, interrupt));
  return DriftBound{std::max(bound, std::ranges::max(gaps.jumps)), std::move(gaps.cause)};
}

double LongestDrift(std::span<const double> drifts) {
  return drifts.empty() ? 0 : MulUp(std::ranges::max(drifts), kRootOfMaxDimension);
}

}  // namespace simplexnet
