#include "core/proof/exports/forward_bound.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_cat.h"
#include "core/network/mesh_gaps.h"
#include "core/proof/exports/maps.h"
#include "core/proof/exports/shares.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

// The bounds are sums and products of numbers that are not negative, so this factor covers the
// roundings made in computing them, which are far fewer than a million.
constexpr double kOutward = 1 + 0x1p-32;

// A share of the error bound that is not worth a finer analysis.
constexpr double kNegligible = 1e-3;

constexpr size_t kSimplicesPerPoll = 1024;

// Bounds on how far N moves near a simplex, from the slopes of the simplices that touch it. On a
// graded mesh the steepest slope is many orders of magnitude above the usual one.
class LocalSlopes {
 public:
  // It is of no use if it was interrupted.
  LocalSlopes(const PiecewiseLinear& map, const Interrupt& interrupt)
      : n_(map.mesh.dimension),
        m_(map.outputs),
        width_(n_ * (m_ + 1)),
        of_star_(map.mesh.vertex_count() * width_),
        of_mesh_(width_) {
    for (size_t s = 0; s < map.mesh.simplex_count(); ++s) {
      if (s % kSimplicesPerPoll == 0 && !Poll(interrupt).ok()) return;
      const Frame frame(map.mesh, s);
      for (int j = 0; j <= m_; ++j) {
        for (int a = 0; a < n_; ++a) {
          const double slope = j < m_ ? frame.SlopeBound(map, j, a) : frame.Steepness(a) / 2;
          Raise(of_mesh_[j * n_ + a], slope);
          for (int i = 0; i <= n_; ++i) Raise(of_star_[frame.id(i) * width_ + j * n_ + a], slope);
        }
      }
    }
  }

  // Adds to `drift` a bound on |N(x) - N(p)| for p in the simplex and |x - p| <= reach.
  void AddDrift(const Frame& frame, const PerAxis& reach, PerOutput& drift) const {
    // The sum of the hat functions of the simplex's vertices is 1 at p, and 0 outside their stars.
    // If it cannot fall that far on the way to x, then only those stars matter.
    const bool near = LocalChange(frame, m_, reach) * kOutward < 1;
    for (int j = 0; j < m_; ++j) {
      if (near) {
        drift[j] += LocalChange(frame, j, reach);
      } else {
        for (int a = 0; a < n_; ++a) drift[j] += reach[a] * of_mesh_[j * n_ + a];
      }
    }
  }

 private:
  double LocalChange(const Frame& frame, int j, const PerAxis& reach) const {
    double change = 0;
    for (int a = 0; a < n_; ++a) {
      double slope = 0;
      for (int i = 0; i <= n_; ++i) Raise(slope, of_star_[frame.id(i) * width_ + j * n_ + a]);
      change += reach[a] * slope;
    }
    return change;
  }

  int n_, m_;
  size_t width_;
  // [m + 1, n] for each vertex, and for all: the slopes of the outputs, then of any sum of hats.
  std::vector<double> of_star_, of_mesh_;
};

// Turns bounds on each of the mesh's values into ones in the shape of the certificate's.
std::vector<double> InNorm(const Promise& network, const OutputGain& gain,
                           std::vector<double> bounds) {
  const size_t count = std::max<size_t>(1, network.certificate.error_bounds.size());
  if (count == 1 || network.graph.output_map) {
    bounds.assign(count, gain.lipschitz * EuclideanBound(bounds) + gain.rounding);
  }
  for (double& bound : bounds) bound *= kOutward;
  return bounds;
}

bool IsNegligible(const Promise& network, const std::vector<double>& rounding) {
  const std::vector<double>& bounds = network.certificate.error_bounds;
  return std::ranges::equal(rounding, bounds,
                            [](double a, double b) { return a <= kNegligible * b; });
}

// Per output, how far N can differ between x and p if a gap of the domain lies between them.
absl::StatusOr<std::vector<double>> JumpsAcrossGaps(
    const Promise& network, const Interrupt& interrupt,
    absl::FunctionRef<void(const Frame&, Miss&)> miss) {
  const auto* domain = std::get_if<Triangulation>(&network.domain);
  if (domain == nullptr) return std::vector<double>(network.graph.outputs());
  const Complex& mesh = network.graph.map().mesh;
  const auto reach_of = [&](const Frame& frame) {
    Miss of_simplex;
    miss(frame, of_simplex);
    PerAxis reach{};
    for (int a = 0; a < mesh.dimension; ++a) reach[a] = of_simplex.reach[a] * kOutward;
    return reach;
  };
  const auto from = [&](SimplexId s) { return reach_of(Frame(mesh, s)); };
  Reach reach = {from, {}, LargestDrift(mesh)};
  const auto measure = [&](const Frame& frame, PerOutput& out) {
    std::ranges::copy(reach_of(frame), out.begin());
  };
  std::ranges::copy(MaxOverSimplices(mesh, mesh.dimension, interrupt, measure), reach.most.begin());
  SN_RETURN_IF_ERROR(Poll(interrupt));
  const std::vector<double>& bounds = network.certificate.error_bounds;
  const double enough = bounds.empty() ? 0 : kNegligible * std::ranges::min(bounds);
  SN_ASSIGN_OR_RETURN(GapBound gaps, BoundGaps(domain->complex, network.graph.evaluator(), reach,
                                               enough, interrupt));
  return std::move(gaps.jumps);
}

absl::StatusOr<ForwardBounds> WithTotal(const Promise& network, Arithmetic arithmetic,
                                        ForwardBounds bounds) {
  bounds.total = network.certificate.error_bounds;
  bounds.total.resize(bounds.rounding.size());
  for (size_t j = 0; j < bounds.total.size(); ++j) {
    bounds.total[j] = std::nextafter(bounds.total[j] + bounds.rounding[j], kUnbounded);
    if (!std::isfinite(bounds.total[j])) {
      return absl::FailedPreconditionError(absl::StrCat(
          "this file would have no error bound: the network has a simplex too thin, or a number "
          "too large, for ",
          arithmetic.name(), " arithmetic"));
    }
  }
  return bounds;
}

}  // namespace

double EuclideanBound(const std::vector<double>& bounds) {
  const double largest = std::ranges::max(bounds);
  if (bounds.size() == 1 || largest == 0) return largest;
  double squares = 0;
  for (const double bound : bounds) squares += (bound / largest) * (bound / largest);
  return largest * std::sqrt(squares) * (1 + kDouble.Gamma(bounds.size() + 4));
}

std::vector<double> MaxOverSimplices(const Complex& mesh, int count, const Interrupt& interrupt,
                                     absl::FunctionRef<void(const Frame&, PerOutput&)> measure) {
  return tbb::parallel_reduce(
      tbb::blocked_range<size_t>(0, mesh.simplex_count(), 4096), std::vector<double>(count),
      [&](const tbb::blocked_range<size_t>& range, std::vector<double> largest) {
        PerOutput entries;
        for (size_t s = range.begin(); s < range.end(); ++s) {
          if ((s - range.begin()) % kSimplicesPerPoll == 0 && !Poll(interrupt).ok())
            return std::vector<double>(count, kUnbounded);
          measure(Frame(mesh, s), entries);
          for (int j = 0; j < count; ++j) Raise(largest[j], entries[j]);
        }
        return largest;
      },
      [&](std::vector<double> a, const std::vector<double>& b) {
        for (int j = 0; j < count; ++j) Raise(a[j], b[j]);
        return a;
      });
}

absl::StatusOr<ForwardBounds> BoundForwardError(const Promise& network, Arithmetic arithmetic,
                                                const Interrupt& interrupt,
                                                absl::FunctionRef<void(const Frame&, Miss&)> miss) {
  const int n = network.graph.inputs(), m = network.graph.outputs();
  const OutputGain gain = GainOfOutputMap(network, arithmetic);
  SN_ASSIGN_OR_RETURN(const std::vector<double> jumps, JumpsAcrossGaps(network, interrupt, miss));
  const auto bound_with = [&](auto add_drift, bool as_share = false) {
    return InNorm(network, gain,
                  MaxOverSimplices(network.graph.map().mesh, m, interrupt,
                                   [&](const Frame& frame, PerOutput& error) {
                                     Miss of_simplex;
                                     miss(frame, of_simplex);
                                     std::copy_n(of_simplex.value.begin(), m, error.begin());
                                     add_drift(frame, of_simplex.reach, error);
                                     for (int j = 0; j < m; ++j) {
                                       if (!std::isnan(error[j]))
                                         Raise(error[j], of_simplex.value[j] + jumps[j]);
                                     }
                                     if (as_share) DivideByTolerance(network, frame, error);
                                   }));
  };

  ForwardBounds bounds;
  bounds.rounding = bound_with([&](const Frame&, const PerAxis& reach, PerOutput& error) {
    double distance = 0;
    for (int a = 0; a < n; ++a) distance += reach[a];
    for (int j = 0; j < m; ++j) error[j] += network.graph.evaluator().lipschitz() * distance;
  });
  const bool relative = network.tolerance.relative > 0;
  if (relative || !IsNegligible(network, bounds.rounding)) {
    const LocalSlopes slopes(network.graph.map(), interrupt);
    const auto add_drift = std::bind_front(&LocalSlopes::AddDrift, &slopes);
    bounds.rounding = bound_with(add_drift);
    if (relative) bounds.relative_rounding = bound_with(add_drift, /*as_share=*/true);
  }

  SN_RETURN_IF_ERROR(Poll(interrupt));
  return WithTotal(network, arithmetic, std::move(bounds));
}

absl::StatusOr<ForwardBounds> BoundUniformError(const Promise& network, Arithmetic arithmetic,
                                                const std::vector<double>& errors,
                                                const std::vector<double>& shares) {
  ForwardBounds bounds{.rounding = InNorm(network, {}, errors)};
  if (network.tolerance.relative > 0) {
    std::vector<double> least = SharesOfLeastTolerance(network, errors);
    for (size_t j = 0; j < shares.size(); ++j) least[j] = std::min(least[j], shares[j]);
    bounds.relative_rounding = InNorm(network, {}, least);
  }
  return WithTotal(network, arithmetic, std::move(bounds));
}

}  // namespace simplexnet::exports
