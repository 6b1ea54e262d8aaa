#include "core/methods/layered/line_fit.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/enclosure/prover.h"
#include "core/enclosure/sampler.h"
#include "core/methods/compact/corridor.h"
#include "core/numeric/rounding.h"
#include "core/status_macros.h"

namespace simplexnet::layered {
namespace {

using compact::Gate;
using compact::Knot;

// Shares of the side: below which rounding is suspected, and the least. x^0.2 needs 2^-100 for
// 1e-6.
constexpr double kNoisyStep = 0x1p-14, kShortestStep = 0x1p-160;
// A step is this share of the longest that the last one predicts, so that few are taken again. It
// changes by no more than these factors, since a kink makes a poor prediction.
constexpr double kCaution = 0.92, kMostGrowth = 2, kMostShrinking = 8;
// Steps shrink without end on the way to a limit at 0/0, though one that holds the place is
// enclosed tightly. So now and then one is tried that is this many times as long.
constexpr double kLeap = 1024;
constexpr int kStepsPerLeap = 64;
// A radius must be this many roundings of the value.
constexpr double kLeastRadius = 32 * kRoundoff;
// In radii. It leaves the gates open.
constexpr double kWidestStray = 1.9;
// After this many gates, those so far are taken as a fair sample of the side.
constexpr size_t kFairSample = 1 << 18;
// At a square root the steepest chord is over 4 times as steep as the map, and otherwise near 1.
constexpr double kSteepness = 2;

// Crosses the side in steps on which the function is nearly its chord. A path through the gates is
// then within the band everywhere, since each step's enclosure narrows the gates at its ends.
class Tracer {
 public:
  explicit Tracer(const LineRequest& request)
      : request_(request), sampler_(request.function), prover_(request.function) {}

  absl::Status Trace(const BuildOptions& options) {
    const Interval side = request_.side;
    Knot from = At(side.lo);
    gates = {{from.x, -HUGE_VAL, HUGE_VAL}};
    double length = side.width();
    for (int64_t step = 0; from.x < side.hi; ++step) {
      if (step % 64 == 0) SN_RETURN_IF_ERROR(options.Interrupted());
      const bool leaps = step % kStepsPerLeap == kStepsPerLeap - 1;
      const double end = AddDown(from.x, leaps ? kLeap * length : length);
      const Knot to = At(std::clamp(end, NextUp(from.x), side.hi));
      SN_ASSIGN_OR_RETURN(const double excess, Pass(from, to));
      if (leaps && excess > 1) continue;
      // A chord strays by the square of its length.
      length = (to.x - from.x) *
               std::clamp(kCaution / std::sqrt(excess), 1 / kMostShrinking, kMostGrowth);
      if (excess > 1) continue;
      from = to;
      SN_RETURN_IF_ERROR(CheckCount());
    }
    return absl::OkStatus();
  }

  std::vector<Gate> gates;
  double demand = 0, steepest = 0;

 private:
  Knot At(double x) {
    Knot knot = {x};
    sampler_.Sample({&x, 1}, {&knot.y, 1});
    return knot;
  }

  absl::Status CheckCount() const {
    const double covered = (gates.back().x - request_.side.lo) / request_.side.width();
    const double count = gates.size() < kFairSample ? demand : demand / covered;
    return count <= request_.most_simplices ? absl::OkStatus()
                                            : absl::ResourceExhaustedError("bends too often");
  }

  // How many times as far as it may the function strays from its chord. Unless that is above 1, the
  // step is taken.
  absl::StatusOr<double> Pass(Knot from, Knot to) {
    constexpr double kHalve = 4;
    if (!std::isfinite(from.y + to.y)) {
      return Invalid("is undefined or overflows where its argument is ",
                     std::isfinite(from.y) ? to.x : from.x);
    }
    const Interval ends[] = {Interval::Point(from.x), Interval::Point(to.x)};
    const double values[] = {from.y, to.y};
    Interval error, range;
    prover_.Walk(ends, values, [&](const Piece& piece) {
      error = piece.error[0];
      range = piece.value[0];
      return Step::kKeep;
    });
    const double middle = Interval{from.x, to.x}.mid();
    const double share = (to.x - from.x) / request_.side.width();
    const bool last = share <= kShortestStep || to.x == NextUp(from.x);
    if (!error.finite()) {
      if (last) return Invalid("may be undefined near the argument ", middle);
      return kHalve;
    }
    // Across a jump, a constant is twice as near as the chord.
    if (range.width() < error.width()) {
      from.y = to.y = range.mid();
      error = range - range.mid();
    }
    const Interval heights = Interval{std::min(from.y, to.y), std::max(from.y, to.y)} + error;
    const double radius = request_.radius(heights), stray = error.hi - error.lo;
    const bool too_fine = !(radius > kLeastRadius * heights.magnitude());
    const double excess = too_fine ? kHalve : stray / radius / request_.accuracy;
    if (!last && excess > 1 && (share > kNoisyStep || stray > 8 * Noise(middle))) return excess;
    if (too_fine || stray >= kWidestStray * radius) {
      return Invalid("jumps, or needs more digits than float64 has, near the argument ", middle);
    }

    const Interval room = {error.hi - radius, error.lo + radius};
    Gate& gate = gates.back();
    gate = {from.x, std::max(gate.lower, from.y + room.lo), std::min(gate.upper, from.y + room.hi)};
    gates.push_back({to.x, to.y + room.lo, to.y + room.hi});
    // A piece may stray by twice the radius.
    demand += std::sqrt(stray / (2 * radius));
    steepest = std::max(steepest, std::abs(to.y - from.y) / (to.x - from.x));
    return excess > 1 ? 0 : excess;  // A shorter step would not stray less.
  }

  // No enclosure near x is narrower.
  double Noise(double x) {
    const Interval place = Interval::Point(x);
    Interval value;
    return prover_.encloser().Values({&place, 1}, {&value, 1}).defined() ? value.width() : 0;
  }

  const LineRequest& request_;
  Sampler sampler_;
  Prover prover_;
};

}  // namespace

absl::StatusOr<UnitFit> FitLine(const LineRequest& request, const BuildOptions& options) {
  Tracer tracer(request);
  SN_RETURN_IF_ERROR(tracer.Trace(options));
  if (!std::ranges::all_of(tracer.gates, [](const Gate& g) { return g.lower < g.upper; })) {
    return Invalid("needs more digits than float64 has");
  }
  SN_ASSIGN_OR_RETURN(const std::vector<Knot> knots, compact::ShortestChain(tracer.gates, options));
  UnitFit fit = {{.mesh = {.dimension = 1}, .outputs = 1}, tracer.demand};
  double steepest = 0;
  for (VertexId v = 0; v < knots.size(); ++v) {
    fit.map.mesh.vertices.push_back(knots[v].x);
    fit.map.values.push_back(knots[v].y);
    if (v == 0) continue;
    fit.map.mesh.simplices.insert(fit.map.mesh.simplices.end(), {v - 1, v});
    steepest =
        std::max(steepest, std::abs(knots[v].y - knots[v - 1].y) / (knots[v].x - knots[v - 1].x));
  }
  fit.steep = knots.size() > 2 && tracer.steepest > kSteepness * steepest;
  return fit;
}

}  // namespace simplexnet::layered
