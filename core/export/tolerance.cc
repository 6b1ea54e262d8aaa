#include "core/export/tolerance.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "core/export/document/units.h"
#include "core/network/bricks.h"
#include "core/proof/exports/ranges.h"
#include "core/proof/exports/shares.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

// Values move by at least this share of the tolerance, since a far smaller rounding is erratic.
constexpr double kLeastRetreat = 0x1p-30;
// The layered proof finds the least and the largest tolerance in its own way, so it needs room.
constexpr double kReproofRoom = 4;
// A network may stand in for one with up to this many times its tolerance.
constexpr double kMostRetreat = 1000;
// A tolerance that is smaller by this share takes a few percent more simplices.
constexpr double kLittleRoom = 1.0 / 32;
// A lattice coordinate that is read back from a vertex is trusted to this many bits.
constexpr int kLatticeBits = 40;

// The largest bound / absolute tolerance. A quotient rounds to 1 or less only if it is.
double ShareOfAbsolute(const Tolerance& tolerance, const std::vector<double>& bounds) {
  double share = 0;
  for (size_t g = 0; g < bounds.size(); ++g) Raise(share, bounds[g] / tolerance.absolute[g]);
  return share;
}

double RoundingShare(const Tolerance& tolerance, const ForwardBounds& bounds) {
  return tolerance.relative > 0 ? std::ranges::max(bounds.relative_rounding)
                                : kShareOutward * ShareOfAbsolute(tolerance, bounds.rounding);
}

// For a file that is within this share of the tolerance of a network that keeps it.
ToleranceUse UseBeside(const Problem& problem, const Tolerance& tolerance,
                       const ForwardBounds& bounds, double share) {
  const double spare = tolerance.relative > 0 ? kSpareShare : 0;
  const double total =
      std::min(ShareOfAbsolute(tolerance, bounds.total), kShareOutward * (1 - spare + share));
  return {problem.has_budget() ? std::min(total, 1.0) : total, share};
}

double LargestNorm(const Tolerance& tolerance, const std::vector<double>& shares) {
  double largest = 0;
  for (int g = 0; g < std::ssize(tolerance.absolute); ++g) {
    Raise(largest, kShareOutward * Norm(GroupOf(tolerance, shares, g)));
  }
  return largest;
}

// Per output, the largest share of the tolerance by which the values of `moved` differ.
std::vector<double> SharesMoved(const Network& network, const std::vector<double>& moved,
                                const Interrupt& interrupt) {
  const PiecewiseLinear& map = network.map();
  return MaxOverSimplices(map.mesh, map.outputs, interrupt,
                          [&](const Frame& frame, PerOutput& out) {
                            for (int j = 0; j < map.outputs; ++j) {
                              out[j] = 0;
                              for (int i = 0; i <= frame.dimension(); ++i) {
                                const size_t at = size_t{frame.id(i)} * map.outputs + j;
                                Raise(out[j], std::abs(moved[at] - map.values[at]));
                              }
                            }
                            DivideByTolerance(network, frame, out);
                          });
}

// Keeps the lattice where the vertices give it back, since its header is far smaller.
absl::StatusOr<std::unique_ptr<Evaluator>> WithValues(const Evaluator& evaluator,
                                                      std::vector<double> values,
                                                      const Interrupt& interrupt) {
  PiecewiseLinear map{evaluator.map().mesh, evaluator.map().outputs, std::move(values)};
  const Bricks* bricks = evaluator.bricks();
  if (bricks == nullptr) return Evaluator::OnMesh(std::move(map), interrupt);
  const Lattice& lattice = bricks->lattice;
  std::vector<double> places = map.mesh.vertices;
  for (size_t i = 0; i < places.size(); ++i) {
    const int a = static_cast<int>(i % map.mesh.dimension);
    const double t = lattice.ToLattice(a, places[i]);
    const int level = t > 0 ? std::min(bricks->deepest, kLatticeBits - std::ilogb(t)) : 0;
    places[i] = std::ldexp(std::round(std::ldexp(t, level)), -level);
    if (lattice.ToReal(a, places[i]) != map.mesh.vertices[i]) {
      return Evaluator::OnMesh(std::move(map), interrupt);
    }
  }
  map.mesh.vertices = std::move(places);
  return Evaluator::OnLattice(std::move(map), lattice, interrupt);
}

}  // namespace

ToleranceUse UseOfTolerance(const Network& network, const ForwardBounds& bounds) {
  const Tolerance& tolerance = network.problem.tolerance;
  if (network.problem.rounds || network.certificate.error_bounds.empty()) return {};
  ToleranceUse use =
      UseBeside(network.problem, tolerance, bounds, RoundingShare(tolerance, bounds));
  // Without a Retreat the file may cross the function, however large a tolerance it is held to.
  if (tolerance.side != Side::kBoth && use.rounding > 0) use.total = kUnbounded;
  return use;
}

bool FloatWillDo(const Network& network, const ForwardBounds& bounds, bool as_built) {
  const ToleranceUse use = UseOfTolerance(network, bounds);
  if (use.total == 0) return false;  // With no tolerance, no rounding is known to be small.
  if (!as_built && !network.problem.sampled && use.rounding <= kLittleRoom) return true;
  return use.total <= 1;
}

bool Retreat::IsNeeded(const Network& network, const ForwardBounds& bounds) {
  const Tolerance& tolerance = network.problem.tolerance;
  if (tolerance.side == Side::kBoth) return false;
  const double share = RoundingShare(tolerance, bounds);
  return share > 0 && share < kMostRetreat;
}

// Each output's bias moves by a little more than the bound on its rounding.
absl::StatusOr<Retreat> Retreat::OfLayered(const Network& network, const ForwardBounds& bounds,
                                           double margin, const Interrupt& interrupt) {
  const Tolerance& tolerance = network.problem.tolerance;
  const int m = network.outputs();
  const double away = tolerance.side == Side::kAbove ? 1 : -1;
  Retreat retreat;
  for (const double bound : bounds.rounding) retreat.covered_.push_back(margin * bound);
  auto moved = std::make_shared<Network>(network);
  std::vector<double> from(m), to(m), moves(m);
  for (int j = 0; j < m; ++j) {
    double& bias = moved->wiring->outputs[j].bias;
    const double move = retreat.covered_[j % retreat.covered_.size()];
    from[j] = bias;
    to[j] = bias = std::nextafter(bias + away * move, away * kUnbounded);
    moves[j] = std::abs(to[j] - from[j]);
  }
  SN_ASSIGN_OR_RETURN(const Measured measured, Measured::Of(network, interrupt));
  retreat.costs_ = LargestNorm(tolerance, SharesOfLeastTolerance(measured, moves));
  // To prove the bound again, `verify` takes that share of the tolerance where it is largest.
  const std::vector<Interval> ranges = OutputRanges(network);
  for (int j = 0; j < m && tolerance.relative > 0; ++j) {
    const double largest = AbsoluteOf(tolerance, j) + tolerance.relative * ranges[j].magnitude();
    to[j] += away * kReproofRoom * retreat.costs_ * largest;
  }
  moved->certificate = network.certificate.OfMovedValues(from, to, m);
  retreat.Take(std::move(moved));
  return retreat;
}

// A vertex moves by share * (absolute + relative |N|), which is at least that share of what
// DivideByTolerance divides by in any simplex at the vertex. If the move is the same everywhere, it
// has to cover the new file's rounding. If not, it is known only in the simplex that answers, and
// also has to cover how the old network changes between there and the point.
absl::StatusOr<Retreat> Retreat::Create(const Network& network, const ForwardBounds& bounds,
                                        double margin, const Interrupt& interrupt) {
  if (network.wiring) return OfLayered(network, bounds, margin, interrupt);
  const Tolerance& tolerance = network.problem.tolerance;
  const PiecewiseLinear& map = network.map();
  const int m = map.outputs;
  const double rounding = std::max(RoundingShare(tolerance, bounds), kLeastRetreat);
  const double away = tolerance.side == Side::kAbove ? 1 : -1;
  Retreat retreat;
  retreat.covers_ = margin * rounding;
  const double share = kShareOutward * (retreat.covers_ + (tolerance.relative > 0 ? rounding : 0));

  std::vector<double> values = map.values;
  for (size_t at = 0; at < values.size(); ++at) {
    const int j = static_cast<int>(at % m);
    const double size = Norm(GroupOf(tolerance, std::span(map.values).subspan(at - j, m), j));
    const double move = share * (AbsoluteOf(tolerance, j) + tolerance.relative * size);
    values[at] = std::nextafter(values[at] + away * move, away * kUnbounded);
  }

  auto moved = std::make_shared<Network>(network);
  moved->certificate = network.certificate.OfMovedValues(map.values, values, m);
  retreat.costs_ = LargestNorm(tolerance, SharesMoved(network, values, interrupt));
  SN_ASSIGN_OR_RETURN(moved->units[0].evaluator,
                      WithValues(network.evaluator(), std::move(values), interrupt));
  retreat.Take(std::move(moved));
  return retreat;
}

// The file states a tolerance that the moved network keeps: if it can, that of its request.
void Retreat::Take(std::shared_ptr<Network> moved) {
  Tolerance& stated = moved->problem.tolerance;
  tolerance_ = stated;
  const bool keeps = stated.relative > 0
                         ? costs_ <= kSpareShare
                         : ShareOfAbsolute(stated, moved->certificate.error_bounds) <= 1;
  loosened_ = keeps ? 1 : kShareOutward * (1 + costs_ / (1 - kSpareShare));
  for (double& absolute : stated.absolute) absolute *= loosened_;
  stated.relative *= loosened_;
  network_ = std::move(moved);
}

ToleranceUse Retreat::UseOfTolerance(const ForwardBounds& bounds) const {
  const Tolerance& tolerance = tolerance_;
  // Relative rounding is in shares of the stated tolerance.
  const double share =
      RoundingShare(tolerance, bounds) * (tolerance.relative > 0 ? kShareOutward * loosened_ : 1);
  // The moved values overstate |N|, and so the tolerance, by at most this share.
  const double overstated = tolerance.relative * costs_;
  const double rounding = overstated < 1 ? share / (1 - overstated) : kUnbounded;
  ToleranceUse use = UseBeside(network_->problem, tolerance, bounds, costs_ + rounding);
  const bool covered = network_->wiring
                           ? std::ranges::equal(bounds.rounding, covered_, std::less_equal())
                           : rounding <= covers_;
  if (!covered) use.total = kUnbounded;
  return use;
}

}  // namespace simplexnet::exports
