#include "core/proof/distance_proof.h"
#include "core/parallel.h"
#include "core/proof/simplex_distance.h"
#include "core/status_macros.h"
#include "core/text.h"

#include <algorithm>

namespace simplexnet {

absl::StatusOr<std::vector<double>> DistanceProof::Measure(std::vector<double> values,
                                                           double goal) {
  const Complex& mesh = mesh_.mesh();
  const size_t n = mesh.dimension, m = task_.formula.outputs();
  if (m > kMaxDimension || values.size() != mesh.vertex_count() * m) {
    return absl::InternalError("the values do not fit the mesh");
  }
  options_.Report({"proving", 0.9, static_cast<int64_t>(mesh.simplex_count())});
  std::vector<SimplexDistance> provers(ThreadCount(), SimplexDistance(task_));
  std::vector<double> distances(mesh.simplex_count());
  SN_RETURN_IF_ERROR(ParallelFor(distances.size(), 64, options_, [&](int thread, size_t s) {
    std::array<Interval, kMaxCorners * kMaxDimension> places;
    mesh_.EncloseSimplex(s, places);
    std::array<double, kMaxCorners * kMaxDimension> corners;
    double* end = corners.data();
    for (const VertexId v : mesh.simplex(s)) end = std::copy_n(&values[v * m], m, end);
    distances[s] = provers[thread].Bound(std::span(places).first((n + 1) * n),
                                         {corners.data(), end}, slack_, goal);
    return absl::OkStatus();
  }));
  values_ = std::move(values);
  measured_ = distances.size();
  bound_ = std::ranges::max(distances);
  return distances;
}

absl::StatusOr<ProvenMap> DistanceProof::Finish() && {
  const Tolerance& tolerance = task_.tolerance;
  if (measured_ != mesh_.mesh().simplex_count() || mesh_.region() != task_.domain ||
      tolerance.absolute.size() > 1 || tolerance.side != Side::kBoth) {
    return absl::InternalError("the distance that was measured is not the task's");
  }
  SN_ASSIGN_OR_RETURN(
      const RefinedMesh::Finished finished,
      std::move(mesh_).Finish(std::move(values_), task_.formula.outputs(), options_));
  Interval squares = Interval::Point(0);
  for (const double r : finished.evaluator->rounding())
    squares += Square(Interval::Point(r) + finished.drift.bound);
  const double rounding = Sqrt(squares).hi;
  const double bound = task_.output_map ? bound_ : AddUp(bound_, rounding);
  ProvenMap proven(&task_, finished.evaluator, {bound});
  if (task_.output_map) proven.value_slack_ = AddDown(slack_, -rounding);
  if (!std::isfinite(bound) || !(proven.value_slack_.value_or(0) >= 0) ||
      (!tolerance.absolute.empty() && bound > tolerance.absolute[0])) {
    return Invalid("the tolerance is below what float64 can hold: rounding alone may reach ",
                   FormatNumber(rounding), finished.drift.cause);
  }
  return proven;
}

}  // namespace simplexnet
