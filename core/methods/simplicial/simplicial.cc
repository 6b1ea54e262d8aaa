#include "core/methods/simplicial/simplicial.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/domain/space.h"
#include "core/methods/refinement.h"
#include "core/methods/simplicial/range.h"
#include "core/methods/simplicial/sizing.h"
#include "core/methods/simplicial/star_condition.h"
#include "core/methods/simplicial/subdivision.h"
#include "core/parallel.h"
#include "core/proof/distance_proof.h"
#include "core/proof/drift.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

// An estimate must pass a limit by this factor before it alone is a reason to refuse.
constexpr double kEstimateDoubt = 2;

std::vector<SimplexId> AllSimplices(const Complex& mesh) {
  std::vector<SimplexId> all(mesh.simplex_count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

class Builder {
 public:
  Builder(const SimplicialTask& job, const Chart& chart, const BuildOptions& options)
      : job_(job),
        task_(job.task),
        chart_(chart),
        options_(options),
        n_(task_.formula.inputs()),
        m_(task_.formula.outputs()),
        function_(IntoMesh(task_, chart)) {}

  absl::StatusOr<SimplicialMap> Run() && {
    const SimplicialSize size = PredictSize(job_, chart_);
    const double doubt = job_.rounds ? 1 : kEstimateDoubt;
    // For barycentric subdivision, LeastRounds finds a firm lower bound.
    const double domain = barycentric() && !job_.rounds ? 0 : size.domain.simplices;
    SN_RETURN_IF_ERROR(Fits(domain / doubt, size.target_simplices / doubt));
    SN_ASSIGN_OR_RETURN(FineTarget fine, SubdivideTarget(job_, chart_, options_));
    target() = std::move(fine.complex);
    rounds().target = fine.rounds;
    // A little of the tolerance is left for the evaluator's rounding.
    goal_ = job_.rounds ? fine.mesh : task_.tolerance.absolute[0] * (1 - 0x1p-10);
    slack_ = chart_.from_mesh ? 0x1p-12 * fine.least_diameter : 0;

    stars_.emplace(target());
    condition_.emplace(function_, *stars_, options_);
    SN_RETURN_IF_ERROR(barycentric() ? SubdivideDomain() : BisectDomain(size.domain.simplices));
    return std::move(result_);
  }

 private:
  bool barycentric() const { return job_.subdivision == Subdivision::kBarycentric; }
  Complex& target() { return result_.vertex_map.target; }
  Rounds& rounds() { return result_.vertex_map.rounds; }

  absl::Status Fits(double domain_simplices, double target_simplices) const {
    return CheckSimplicialSize(job_, domain_simplices, target_simplices, options_.limits);
  }

  absl::Status Judge(const MeshView& view, std::span<const SimplexId> batch,
                     std::span<uint8_t> failed) {
    SN_RETURN_IF_ERROR(condition_->Judge(view, batch, failed));
    const auto outside =
        std::ranges::find_if(batch, [&](SimplexId s) { return condition_->Misses(s); });
    if (outside == batch.end()) return absl::OkStatus();
    return CheckInside(view, view.mesh.simplex(*outside));
  }

  absl::Status CheckInside(const MeshView& view, std::span<const VertexId> vertices) const {
    if (job_.target == nullptr) return absl::OkStatus();
    std::vector<double> points;
    for (const VertexId v : vertices) std::ranges::copy(view.Point(v), std::back_inserter(points));
    return job_.target->CheckFunction(points, options_);
  }

  absl::Status StarFails(const MeshView& view, VertexId v) const {
    SN_RETURN_IF_ERROR(CheckInside(view, {&v, 1}));
    const std::string vertex =
        absl::StrCat("vertex ", v, " (", DescribePoint(task_, view.Point(v)), ")");
    if (!job_.rounds) {
      return Invalid("the star condition fails at ", vertex,
                     " however fine the mesh is; the function may jump there");
    }
    return Invalid("with t1 = ", job_.rounds->domain, " and t2 = ", job_.rounds->target,
                   " the star condition fails at ", vertex, ": no open star of the target is ",
                   "proven to hold the image of its closed star; raise t1 or lower t2");
  }

  // Once every simplex has holders: chooses the vertex map and bounds its error. Returns the
  // simplices to refine, which are none if it succeeded.
  absl::StatusOr<std::vector<SimplexId>> Conclude(const MeshView& view) {
    StarCondition::Choice choice = condition_->Choose(view);
    if (!choice.obstacles.empty()) {
      if (job_.rounds) return StarFails(view, choice.failed_vertex);
      return std::move(choice.obstacles);
    }
    result_.vertex_map.images = std::move(choice.images);
    std::vector<VertexId> vertices(view.mesh.vertex_count());
    std::iota(vertices.begin(), vertices.end(), 0);
    SN_RETURN_IF_ERROR(CheckInside(view, vertices));

    SN_ASSIGN_OR_RETURN(const std::vector<double> distances, Distances(view));
    const auto worst = std::ranges::max_element(distances);
    bound_ = *worst;
    std::vector<SimplexId> far;
    for (SimplexId s = 0; s < distances.size(); ++s) {
      if (distances[s] > goal_ && !(job_.rounds && std::isfinite(bound_))) far.push_back(s);
    }
    if (far.empty() || (!job_.rounds && ++retries_ <= (barycentric() ? 2 : 4 * n_))) return far;
    return Invalid(
        "no bound within the tolerance can be proven near ",
        DescribePoint(task_, view.Point(view.mesh.simplex(worst - distances.begin())[0])),
        ": the function may leave the target there, or the target's from_mesh may be ",
        "undefined just outside its mesh, which max(0, ...) can mend");
  }

  absl::StatusOr<std::vector<double>> Distances(const MeshView& view) {
    options_.Report({"proving", 0.9, static_cast<int64_t>(view.mesh.simplex_count())});
    std::vector<DistanceProver> provers(ThreadCount(), {task_.formula, chart_.from_mesh, slack_,
                                                        BoxAround(target(), target().simplices)});
    std::vector<double> distances(view.mesh.simplex_count());
    SN_RETURN_IF_ERROR(ParallelFor(distances.size(), 64, options_, [&](int thread, size_t s) {
      MeshView::Places places;
      std::array<double, kMaxCorners * kMaxDimension> values;
      double* end = values.data();
      for (const VertexId v : view.mesh.simplex(s)) {
        end = std::ranges::copy(target().vertex(result_.vertex_map.images[v]), end).out;
      }
      distances[s] = provers[thread].Bound(view.Enclose(s, places), {values.data(), end}, goal_);
      return absl::OkStatus();
    }));
    return distances;
  }

  absl::Status Finish(Refinement::Finished finished) {
    auto& [evaluator, drift, cause] = finished;
    Interval squares = Interval::Point(0);
    for (const double r : evaluator->rounding()) squares += Square(Interval::Point(r) + drift);
    const double rounding = Sqrt(squares).hi;
    result_.value_slack = AddDown(slack_, -rounding);
    const double bound = chart_.from_mesh ? bound_ : AddUp(bound_, rounding);
    if (!std::isfinite(bound) || (chart_.from_mesh && result_.value_slack < 0) ||
        (!job_.rounds && bound > task_.tolerance.absolute[0])) {
      return Invalid("the tolerance is below what float64 can hold: rounding alone may reach ",
                     FormatNumber(rounding), cause);
    }
    result_.approximation = {std::move(evaluator), {bound}};
    return absl::OkStatus();
  }

  absl::Status BisectDomain(double expected) {
    Refinement refinement(StartOf(task_.domain, task_.cells), m_, expected, options_);
    const auto enclose = [&](VertexId v, std::span<Interval> at) {
      refinement.EncloseVertex(v, at);
    };
    const MeshView view = {refinement.mesh(), enclose};
    const auto check_room = [&](SimplexId s) {
      return !job_.rounds && refinement.Splittable(s) ? absl::OkStatus()
                                                      : StarFails(view, view.mesh.simplex(s)[0]);
    };
    if (job_.rounds) {
      SN_RETURN_IF_ERROR(BisectEvenly(refinement, job_.rounds->domain));
      for (const SimplexId s : AllSimplices(view.mesh)) refinement.Revisit(s);
    }
    for (std::vector<SimplexId> obstacles = {0}; !obstacles.empty();) {
      SN_RETURN_IF_ERROR(
          refinement.Run([&](std::span<const SimplexId> batch, std::span<uint8_t> split) {
            SN_RETURN_IF_ERROR(Fits(view.mesh.simplex_count(), 0));
            SN_RETURN_IF_ERROR(Judge(view, batch, split));
            for (size_t i = 0; i < batch.size(); ++i) {
              if (split[i] != 0) SN_RETURN_IF_ERROR(check_room(batch[i]));
            }
            return absl::OkStatus();
          }));
      SN_ASSIGN_OR_RETURN(obstacles, Conclude(view));
      for (const SimplexId s : obstacles) SN_RETURN_IF_ERROR(check_room(s));
      SN_RETURN_IF_ERROR(refinement.Split(obstacles));
    }
    rounds().domain = job_.rounds ? job_.rounds->domain : DeepestGeneration(refinement);
    SN_ASSIGN_OR_RETURN(Refinement::Finished finished,
                        std::move(refinement).Finish(ValuesOf(result_.vertex_map)));
    return Finish(std::move(finished));
  }

  // A round fails if one simplex has no holder, so following a few of those shows how many to skip.
  absl::StatusOr<int> LeastRounds(const Complex& root) {
    if (job_.rounds) return job_.rounds->domain;
    Diameter diameter(function_);
    const auto excess = [&](const Complex& mesh, std::span<double> out) {
      const auto enclose = [&](VertexId v, std::span<Interval> place) {
        std::ranges::transform(mesh.vertex(v), place.begin(), Interval::Point);
      };
      std::vector<uint8_t> failed(out.size());
      SN_RETURN_IF_ERROR(Judge({mesh, enclose}, AllSimplices(mesh), failed));
      for (SimplexId s = 0; s < out.size(); ++s) {
        out[s] = failed[s] != 0 ? diameter.Of(mesh, s) + 0x1p-1000 : 0;
      }
      return absl::OkStatus();
    };
    return RoundsAtLeast(root, excess, 30 / n_ + 2);
  }

  absl::Status SubdivideDomain() {
    Complex mesh = RootOf(task_.domain, task_.cells);
    const Sides bounds = BoxAround(mesh, mesh.simplices);
    // Each round moves a vertex by 2^-50 of its size. The subdivision of a box still fills it.
    Coordinates step = RoundingLengths(mesh);
    for (double& length : step) length *= std::holds_alternative<Box>(task_.domain) ? 0 : 0.26;
    const auto enclose = [&](VertexId v, std::span<Interval> place) {
      for (int a = 0; a < n_; ++a) {
        const double drift = step[a] * rounds().domain;
        place[a] = Intersect(mesh.vertex(v)[a] + Interval{-drift, drift}, bounds[a]);
      }
    };
    const MeshView view = {mesh, enclose};
    SN_ASSIGN_OR_RETURN(int wanted, LeastRounds(mesh));
    for (bool done = false; !done; ++wanted) {
      const double growth = std::pow(std::tgamma(n_ + 2), wanted - rounds().domain);
      SN_RETURN_IF_ERROR(Fits(mesh.simplex_count() * growth, 0));
      for (; rounds().domain < wanted; ++rounds().domain) {
        SN_ASSIGN_OR_RETURN(mesh, Subdivide(mesh, options_));
      }
      SN_ASSIGN_OR_RETURN(done, TryRound(view));
    }
    options_.Report({"indexing", 0.95, static_cast<int64_t>(mesh.simplex_count())});
    SN_ASSIGN_OR_RETURN(
        std::shared_ptr<const Evaluator> evaluator,
        Evaluator::OnMesh({std::move(mesh), m_, ValuesOf(result_.vertex_map)}, options_.interrupt));
    const double drift = std::accumulate(step.begin(), step.end(), 0.0) * rounds().domain;
    std::vector<double> drifts(evaluator->map().mesh.vertices.size());
    for (size_t i = 0; i < drifts.size(); ++i) drifts[i] = step[i % n_] * rounds().domain;
    SN_ASSIGN_OR_RETURN(const DriftBound slip,
                        DriftError(RootOf(task_.domain, task_.cells), *evaluator, drift, drifts,
                                   options_.interrupt));
    return Finish({evaluator, slip.bound, slip.cause});
  }

  absl::StatusOr<bool> TryRound(const MeshView& view) {
    constexpr size_t kBatch = 8192;
    const std::vector<SimplexId> all = AllSimplices(view.mesh);
    for (size_t first = 0; first < all.size(); first += kBatch) {
      options_.Report({"proving", 0.9 * first / all.size(), static_cast<int64_t>(all.size())});
      std::vector<uint8_t> failed(std::min(kBatch, all.size() - first));
      SN_RETURN_IF_ERROR(Judge(view, std::span(all).subspan(first, failed.size()), failed));
      const auto found = std::ranges::find(failed, 1);
      if (found == failed.end()) continue;
      if (!job_.rounds) return false;
      return StarFails(view, view.mesh.simplex(first + (found - failed.begin()))[0]);
    }
    SN_ASSIGN_OR_RETURN(const std::vector<SimplexId> obstacles, Conclude(view));
    return obstacles.empty();
  }

  const SimplicialTask& job_;
  const Task& task_;
  const Chart& chart_;
  const BuildOptions& options_;
  int n_, m_;
  Formula function_;
  SimplicialMap result_;
  std::optional<Stars> stars_;
  std::optional<StarCondition> condition_;
  double goal_ = 0, slack_ = 0, bound_ = 0;
  int retries_ = 0;
};

}  // namespace

absl::StatusOr<SimplicialMap> BuildSimplicial(const SimplicialTask& job,
                                              const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const Chart chart, ChooseTarget(job, options));
  return Builder(job, chart, options).Run();
}

}  // namespace simplexnet
