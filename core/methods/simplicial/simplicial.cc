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
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// The share of the tolerance that is left for the evaluator's rounding, and the same as a share of
// L's smallest simplex where values pass through a homeomorphism.
constexpr double kRoundingShare = 0x1p-10, kValueSlack = 0x1p-12;

// An estimate must pass a limit by this factor before it alone is a reason to refuse.
constexpr double kEstimateDoubt = 2;

std::vector<SimplexId> AllSimplices(const Complex& mesh) {
  std::vector<SimplexId> all(mesh.simplex_count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

class SimplicialApproximation {
 public:
  SimplicialApproximation(const SimplicialTask& job, const Chart& chart,
                          const BuildOptions& options)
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
    goal_ = job_.rounds ? fine.mesh : task_.tolerance.absolute[0] * (1 - kRoundingShare);
    slack_ = chart_.from_mesh ? kValueSlack * fine.least_diameter : 0;

    stars_.emplace(target());
    condition_.emplace(function_, *stars_, options_);
    SN_ASSIGN_OR_RETURN(ProvenMap proven,
                        barycentric() ? SubdivideDomain() : BisectDomain(size.domain.simplices));
    return SimplicialMap{std::move(proven), std::move(vertex_map_)};
  }

 private:
  bool barycentric() const { return job_.subdivision == Subdivision::kBarycentric; }
  Complex& target() { return vertex_map_.target; }
  Rounds& rounds() { return vertex_map_.rounds; }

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
  absl::StatusOr<std::vector<SimplexId>> Conclude(const MeshView& view, DistanceProof& proof) {
    StarCondition::Choice choice = condition_->Choose(view);
    if (!choice.obstacles.empty()) {
      if (job_.rounds) return StarFails(view, choice.failed_vertex);
      return std::move(choice.obstacles);
    }
    vertex_map_.images = std::move(choice.images);
    std::vector<VertexId> vertices(view.mesh.vertex_count());
    std::iota(vertices.begin(), vertices.end(), 0);
    SN_RETURN_IF_ERROR(CheckInside(view, vertices));

    SN_ASSIGN_OR_RETURN(const std::vector<double> distances,
                        proof.Measure(ValuesOf(vertex_map_), goal_));
    const auto worst = std::ranges::max_element(distances);
    std::vector<SimplexId> far;
    for (SimplexId s = 0; s < distances.size(); ++s) {
      if (distances[s] > goal_ && !(job_.rounds && std::isfinite(*worst))) far.push_back(s);
    }
    if (far.empty() || (!job_.rounds && ++retries_ <= (barycentric() ? 2 : 4 * n_))) return far;
    return Invalid(
        "no bound within the tolerance can be proven near ",
        DescribePoint(task_, view.Point(view.mesh.simplex(worst - distances.begin())[0])),
        ": the function may leave the target there, or the target's from_mesh may be ",
        "undefined just outside its mesh, which max(0, ...) can mend");
  }

  absl::StatusOr<ProvenMap> BisectDomain(double expected) {
    Refinement refinement(task_.domain, task_.cells, m_, expected, options_);
    DistanceProof proof(task_, refinement, slack_, options_);
    const MeshView view(refinement);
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
      SN_ASSIGN_OR_RETURN(obstacles, Conclude(view, proof));
      for (const SimplexId s : obstacles) SN_RETURN_IF_ERROR(check_room(s));
      SN_RETURN_IF_ERROR(refinement.Split(obstacles));
    }
    rounds().domain = job_.rounds ? job_.rounds->domain : DeepestGeneration(refinement);
    return std::move(proof).Finish();
  }

  // A round fails if one simplex has no holder, so following a few of those shows how many to skip.
  absl::StatusOr<int> LeastRounds(const Complex& root) {
    if (job_.rounds) return job_.rounds->domain;
    Diameter diameter(function_);
    const auto excess = [&](const Complex& mesh, std::span<double> out) {
      std::vector<uint8_t> failed(out.size());
      SN_RETURN_IF_ERROR(Judge(MeshView(mesh), AllSimplices(mesh), failed));
      for (SimplexId s = 0; s < out.size(); ++s) {
        out[s] = failed[s] != 0 ? diameter.Of(mesh, s) + 0x1p-1000 : 0;
      }
      return absl::OkStatus();
    };
    return RoundsAtLeast(root, excess, 30 / n_ + 2);
  }

  absl::StatusOr<ProvenMap> SubdivideDomain() {
    BarycentricMesh mesh(task_.domain, task_.cells);
    DistanceProof proof(task_, mesh, slack_, options_);
    SN_ASSIGN_OR_RETURN(int wanted, LeastRounds(mesh.mesh()));
    for (bool done = false; !done; ++wanted) {
      const double growth = std::pow(Factorial(n_ + 1), wanted - mesh.rounds());
      SN_RETURN_IF_ERROR(Fits(mesh.mesh().simplex_count() * growth, 0));
      while (mesh.rounds() < wanted) SN_RETURN_IF_ERROR(mesh.Subdivide(options_));
      SN_ASSIGN_OR_RETURN(done, TryRound(MeshView(mesh), proof));
    }
    rounds().domain = mesh.rounds();
    return std::move(proof).Finish();
  }

  absl::StatusOr<bool> TryRound(const MeshView& view, DistanceProof& proof) {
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
    SN_ASSIGN_OR_RETURN(const std::vector<SimplexId> obstacles, Conclude(view, proof));
    return obstacles.empty();
  }

  const SimplicialTask& job_;
  const Task& task_;
  const Chart& chart_;
  const BuildOptions& options_;
  int n_, m_;
  Formula function_;
  VertexMap vertex_map_;
  std::optional<Stars> stars_;
  std::optional<StarCondition> condition_;
  double goal_ = 0, slack_ = 0;
  int retries_ = 0;
};

}  // namespace

absl::StatusOr<SimplicialMap> BuildSimplicial(const SimplicialTask& job,
                                              const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const Chart chart, ChooseTarget(job, options));
  return SimplicialApproximation(job, chart, options).Run();
}

}  // namespace simplexnet
