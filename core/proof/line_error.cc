#include "core/proof/line_error.h"

#include <algorithm>
#include <cmath>

#include "core/enclosure/prover.h"
#include "core/enclosure/sampler.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// These only steer. A piece is split until its bound is this near to the largest error seen at a
// point, or is negligible, or the simplex has had its share of the work.
constexpr double kNearness = 1.016;
constexpr int kMostPieces = 1 << 20, kDeepest = 64;

}  // namespace

absl::StatusOr<std::vector<double>> WeighLineError(const Formula& function,
                                                   const PiecewiseLinear& map, int value,
                                                   std::span<const Influence> influences,
                                                   double negligible, const Interrupt& interrupt) {
  const size_t m = influences.size();
  const std::vector<double>& xs = map.mesh.vertices;
  std::vector<double> bounds(m), enough(m, negligible), loads(m);
  // Error and values are those of f - N, and of all from f to N.
  const auto weigh = [&](Interval error, Interval values) {
    for (size_t k = 0; k < m; ++k) {
      loads[k] = MulUp(error.magnitude(), influences[k].OfValue(value, values).magnitude());
    }
  };
  Sampler sampler(function);
  const auto see = [&](double x, double y) {
    double f = 0;
    sampler.Sample({&x, 1}, {&f, 1});
    if (!std::isfinite(f)) return;
    weigh(Interval::Point(f - y), {std::min(f, y), std::max(f, y)});
    for (size_t k = 0; k < m; ++k) enough[k] = std::max(enough[k], kNearness * loads[k]);
  };
  // The error is largest at the vertices, if they were chosen well.
  for (size_t v = 0; v < xs.size(); v += 1 + xs.size() / 1024) see(xs[v], map.values[v]);

  Prover prover(function);
  absl::Status status;
  int visits = 0;
  for (size_t s = 0; s + 1 < xs.size(); ++s) {
    const Interval ends[] = {Interval::Point(xs[s]), Interval::Point(xs[s + 1])};
    int pieces = 0;
    const bool covered = prover.Walk(ends, {&map.values[s], 2}, [&](const Piece& piece) {
      if (++visits % 64 == 0) status = Poll(interrupt);
      const bool last = ++pieces > kMostPieces || piece.depth >= kDeepest;
      const bool known = piece.verdict.defined() && piece.error[0].finite();
      if (!status.ok() || (last && !known)) return Step::kStop;
      if (!known) return Step::kSplit;
      const Interval network = Hull(piece.network[0], piece.network[1]);
      weigh(piece.error[0], Hull(network, Intersect(piece.value[0], network + piece.error[0])));
      if (last || std::ranges::equal(loads, enough, std::less_equal())) {
        std::ranges::transform(bounds, loads, bounds.begin(), std::ranges::max);
        return Step::kKeep;
      }
      see(Hull(piece.vertices[0], piece.vertices[1]).mid(), network.mid());
      return Step::kSplit;
    });
    SN_RETURN_IF_ERROR(status);
    if (!covered) return std::vector<double>(m, HUGE_VAL);
  }
  return bounds;
}

}  // namespace simplexnet
