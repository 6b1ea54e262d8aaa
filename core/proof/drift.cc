#include "core/proof/drift.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/mesh/geometry.h"
#include "core/network/frame.h"
#include "core/network/mesh_gaps.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Axes whose rounding differs by less than 2 to this power gain little from being scaled alike.
constexpr int kAlikeAxes = 4;

// The same slope times distance, with each axis scaled by a power of two so that points move about
// as far on all. A thin mesh is steep across, where it also rounds far less.
double ChangeOnUnlikeAxes(const PiecewiseLinear& map, std::span<const double> drifts,
                          const Interrupt& interrupt) {
  const size_t n = map.mesh.dimension;
  Coordinates reach = {};
  for (size_t i = 0; i < drifts.size(); ++i) reach[i % n] = std::max(reach[i % n], drifts[i]);
  const Coordinates rounding = RoundingLengths(map.mesh);
  for (size_t a = 0; a < n; ++a) reach[a] = AddUp(reach[a], 2 * rounding[a]);
  const auto [least, most] = std::ranges::minmax(std::span(reach).first(n));
  if (!std::isnormal(least) || std::ilogb(most) - std::ilogb(least) < kAlikeAxes) return HUGE_VAL;

  Complex scaled = map.mesh;
  for (size_t i = 0; i < scaled.vertices.size(); ++i) {
    scaled.vertices[i] =
        std::ldexp(scaled.vertices[i], std::ilogb(most) - std::ilogb(reach[i % n]));
    if (!std::isfinite(scaled.vertices[i])) return HUGE_VAL;
  }
  NormBound slope;
  for (size_t s = 0; s < scaled.simplex_count(); ++s) {
    const std::optional<Frame> frame = Frame::Of(CornersOf(scaled, s), scaled.dimension);
    if (!frame || (s % kStepsPerPoll == 0 && !Poll(interrupt).ok())) return HUGE_VAL;
    frame->BoundSlope(ValuesOf(map, s), map.outputs, slope);
  }
  return MulUp(slope.value(), MulUp(2 * most, kRootOfMaxDimension));
}

}  // namespace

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
  const double bound = std::min(MulUp(AddUp(drift, Sqrt(squares).hi), evaluator.lipschitz()),
                                ChangeOnUnlikeAxes(evaluator.map(), drifts, interrupt));
  SN_RETURN_IF_ERROR(Poll(interrupt));
  const Complex* mesh = std::get_if<Complex>(&domain);
  if (mesh == nullptr) return DriftBound{bound};  // A box has no gaps.
  SN_ASSIGN_OR_RETURN(GapBound gaps, BoundGapsOfDrift(*mesh, evaluator, drifts, bound, interrupt));
  return DriftBound{std::max(bound, std::ranges::max(gaps.jumps)), std::move(gaps.cause)};
}

double LongestDrift(std::span<const double> drifts) {
  return drifts.empty() ? 0 : MulUp(std::ranges::max(drifts), kRootOfMaxDimension);
}

}  // namespace simplexnet
