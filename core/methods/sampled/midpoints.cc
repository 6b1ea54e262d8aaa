#include "core/methods/sampled/midpoints.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/enclosure/quadratic.h"
#include "core/mesh/exact_simplex.h"
#include "core/methods/sampled/mesher.h"
#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

// Where a kink is near a vertex, the error passes the quadratic's by 2.3 to 4.5 times the
// quadratic's miss at the inner point.
constexpr double kErrorPerMiss = 4;
// A kink that cuts off one corner barely shows at the inner point.
constexpr double kBendFactor = 1.25;
// So that a witness on a facet counts for the simplices on both sides.
constexpr double kJustOutside = 1e-9;

using Weights = std::array<double, kMaxCorners>;

class Midpoints final : public ErrorSource {
 public:
  Midpoints(BlackBox& f, JumpSearch& jump_search, const Corrections& corrections)
      : f_(f), jump_search_(jump_search), corrections_(corrections), n_(f.inputs()) {
    // They differ, so that the point also shows what is odd about the centre.
    for (int i = 0; i <= n_; ++i) inner_[i] = (i + 1.0) / EdgeCount(n_ + 1);
  }

  absl::Status Prepare(const Refinement& refinement, std::span<const SimplexId> batch) override {
    if (worst_.load > 1 && jump_search_.due()) SN_RETURN_IF_ERROR(jump_search_.Follow(worst_));
    worst_ = {};
    const Complex& mesh = refinement.mesh();
    samples_.clear();
    for (const SimplexId s : batch) {
      const std::span<const VertexId> ids = mesh.simplex(s);
      Coordinates point = {};
      for (int j = 1; j <= n_; ++j) {
        for (int i = 0; i < j; ++i) {
          for (int a = 0; a < n_; ++a)
            point[a] = (mesh.vertex(ids[i])[a] + mesh.vertex(ids[j])[a]) / 2;
          samples_.push_back(f_.Want(std::span(point).first(n_)));
        }
      }
      for (int a = 0; a < n_; ++a) {
        const double first = point[a] = mesh.vertex(ids[0])[a];
        for (int i = 1; i <= n_; ++i) point[a] += inner_[i] * (mesh.vertex(ids[i])[a] - first);
      }
      samples_.push_back(f_.Want(std::span(point).first(n_)));
    }
    return f_.Fetch();
  }

  absl::Status Ranges(const Refinement&, size_t index, SimplexId, std::span<const Index> vertices,
                      std::span<Interval> ranges) override {
    const Index* const samples = &samples_[index * (EdgeCount(n_) + 1)];
    std::vector<std::pair<Weights, Index>> checks = WitnessesIn(vertices);
    checks.emplace_back(inner_, samples[EdgeCount(n_)]);
    const double noise = 2 * f_.function().noise;  // In a sample less a mean of others.
    for (int k = 0; k < f_.outputs(); ++k) {
      Quadratic above = {}, below = {};
      for (int j = 1; j <= n_; ++j) {
        for (int i = 0; i < j; ++i) {
          const int e = EdgeIndex(i, j);
          const double sag = Sag(vertices[i], samples[e], vertices[j], k);
          above.edges[e] = 4 * (sag - std::clamp(sag, -noise, noise));  // l_i l_j is 1/4 there.
          below.edges[e] = -above.edges[e];
        }
      }
      double miss = 0;
      for (const auto& [weights, sample] : checks) {
        double gap = f_.value(sample, k);
        for (int j = 0; j <= n_; ++j) {
          gap -= weights[j] * f_.value(vertices[j], k);
          for (int i = 0; i < j; ++i) gap -= weights[i] * weights[j] * above.edges[EdgeIndex(i, j)];
        }
        miss = std::max(miss, std::abs(gap) - noise);
      }
      const auto reach = [&](const Quadratic& side) {
        return corrections_.factor * (kBendFactor * UpperBound(side, n_) + kErrorPerMiss * miss);
      };
      ranges[k] = {-reach(below), reach(above)};
    }
    NoteWorstEdge(vertices, samples);
    return absl::OkStatus();
  }

 private:
  double Sag(Index from, Index middle, Index to, int k) const {
    return f_.value(middle, k) - (f_.value(from, k) + f_.value(to, k)) / 2;
  }

  std::vector<std::pair<Weights, Index>> WitnessesIn(std::span<const Index> vertices) const {
    std::vector<std::pair<Weights, Index>> inside;
    if (corrections_.witnesses.empty()) return inside;
    Corners corners = {};
    Sides box;
    box.fill({HUGE_VAL, -HUGE_VAL});
    for (int i = 0; i <= n_; ++i) {
      corners[i] = f_.samples().point(vertices[i]).data();
      for (int a = 0; a < n_; ++a) box[a] = Hull(box[a], Interval::Point(corners[i][a]));
    }
    for (const Index witness : corrections_.witnesses) {
      const double* const point = f_.samples().point(witness).data();
      const auto holds = [](Interval side, double x) { return side.Contains(x); };
      if (!std::equal(box.begin(), box.begin() + n_, point, holds)) continue;
      const ExactSimplex simplex(corners, n_);
      if (simplex.flat()) continue;
      Weights weights = {};
      for (int i = 0; i <= n_; ++i) weights[i] = simplex.Weight(i, point);
      if (std::ranges::min(weights) >= -kJustOutside) inside.emplace_back(weights, witness);
    }
    return inside;
  }

  void NoteWorstEdge(std::span<const Index> vertices, const Index* samples) {
    for (int j = 1; j <= n_ && jump_search_.due(); ++j) {
      for (int i = 0; i < j; ++i) {
        const Index middle = samples[EdgeIndex(i, j)];
        const double load = f_.Load(
            middle, [&](int k) { return 2 * std::abs(Sag(vertices[i], middle, vertices[j], k)); });
        if (load > worst_.load) worst_ = {vertices[i], vertices[j], load};
      }
    }
  }

  BlackBox& f_;
  JumpSearch& jump_search_;
  const Corrections& corrections_;
  const int n_;
  Weights inner_ = {};
  std::vector<Index> samples_;  // For each simplex of the batch: on its edges, and then inside.
  JumpSearch::Edge worst_;
};

}  // namespace

absl::StatusOr<ProvenMap> ApproximateByMidpoints(BlackBox& f, JumpSearch& jump_search,
                                                 double least_simplices,
                                                 const Corrections& corrections) {
  Midpoints source(f, jump_search, corrections);
  return Approximate(f, {}, source, least_simplices);
}

}  // namespace simplexnet::sampled
