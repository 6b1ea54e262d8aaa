#include "core/proof/map_proof.h"

#include <algorithm>

#include "core/mesh/tiling.h"
#include "core/parallel.h"
#include "core/proof/drift.h"
#include "core/proof/simplex_proof.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<MapProof::Outcome> MapProof::Prove(const Task& task, PiecewiseLinear map,
                                                  const BuildOptions& options, int most_pieces,
                                                  std::span<const double> least_drift) {
  SN_RETURN_IF_ERROR(CheckShape(map));
  if (map.mesh.dimension != task.formula.inputs() || map.outputs != task.formula.outputs()) {
    return Invalid("the map and the formula differ in their inputs or outputs");
  }
  absl::StatusOr<std::vector<double>> needed =
      CheckTiling(task.domain, map.mesh, options.interrupt);
  SN_RETURN_IF_ERROR(options.Interrupted());
  if (!needed.ok()) return Outcome{.flaw = needed.status()};
  std::ranges::transform(*needed, least_drift, needed->begin(), std::ranges::max);
  const std::span<const double> drift = *needed;

  SN_ASSIGN_OR_RETURN(const std::shared_ptr<const Evaluator> evaluator,
                      Evaluator::OnMesh(std::move(map), options.interrupt));
  const Complex& mesh = evaluator->map().mesh;
  const size_t n = mesh.dimension, m = evaluator->map().outputs;
  const std::vector<double> rounding =
      task.tolerance.relative > 0 ? evaluator->LocalRounding() : evaluator->rounding();
  const size_t rounding_stride = task.tolerance.relative > 0 ? m : 0;

  const double longest = LongestDrift(drift);
  SN_ASSIGN_OR_RETURN(const DriftBound moved,
                      DriftError(task.domain, *evaluator, longest, drift, options.interrupt));

  struct Worker {
    SimplexProof proof;
    std::vector<double> bounds, margin;
  };
  const std::vector<double> zeros(task.tolerance.absolute.size());
  std::vector<Worker> workers(ThreadCount(), {SimplexProof(task, options), zeros});
  std::vector<std::vector<double>> worst_points(mesh.simplex_count());
  SN_RETURN_IF_ERROR(ParallelFor(mesh.simplex_count(), 4, options, [&](int thread, size_t s) {
    auto& [proof, bounds, margin] = workers[thread];
    margin.assign(m, 0);
    for (const VertexId v : mesh.simplex(s)) {
      for (size_t k = 0; k < m; ++k) {
        margin[k] = std::max(margin[k], AddUp(rounding[v * rounding_stride + k], moved.bound));
      }
    }
    if (proof.Prove(SimplexCorners(evaluator->map(), s, drift), margin, most_pieces)) {
      std::ranges::transform(bounds, proof.bounds(), bounds.begin(), std::ranges::max);
    } else {
      worst_points[s] = proof.worst_point();
      worst_points[s].resize(n);
    }
    return absl::OkStatus();
  }));
  SN_RETURN_IF_ERROR(options.Interrupted());

  Outcome result;
  std::vector<double> bounds = zeros;
  for (const Worker& worker : workers) {
    std::ranges::transform(bounds, worker.bounds, bounds.begin(), std::ranges::max);
  }
  for (SimplexId s = 0; s < worst_points.size(); ++s) {
    if (worst_points[s].empty()) continue;
    result.failures.push_back(s);
    result.worst_points.insert(result.worst_points.end(), worst_points[s].begin(),
                               worst_points[s].end());
  }
  if (result.failures.empty()) result.proven = ProvenMap(&task, evaluator, std::move(bounds));
  return result;
}

}  // namespace simplexnet
