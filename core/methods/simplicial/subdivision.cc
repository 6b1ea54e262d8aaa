#include "core/methods/simplicial/subdivision.h"

#include <algorithm>
#include <cmath>

#include "core/domain/space.h"
#include "core/methods/simplicial/sizing.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

absl::Status BisectWhile(Refinement& refinement, absl::FunctionRef<bool(SimplexId)> wanted) {
  return refinement.Run([&](std::span<const SimplexId> batch, std::span<uint8_t> split) {
    for (size_t i = 0; i < batch.size(); ++i) {
      split[i] = wanted(batch[i]) ? 1 : 0;
      if (split[i] != 0 && !refinement.Splittable(batch[i])) {
        return Invalid("the subdivision would be finer than float64 can hold");
      }
    }
    return absl::OkStatus();
  });
}

absl::Status Measure(const Chart& chart, const BuildOptions& options, FineTarget& target) {
  Diameter real(chart.from_mesh), own(std::nullopt);
  target.mesh = 0;
  target.least_diameter = HUGE_VAL;
  for (SimplexId s = 0; s < target.complex.simplex_count(); ++s) {
    if (s % 4096 == 0) SN_RETURN_IF_ERROR(options.Interrupted());
    target.mesh = std::max(target.mesh, real.Of(target.complex, s));
    target.least_diameter = std::min(target.least_diameter, own.Of(target.complex, s));
  }
  return absl::OkStatus();
}

absl::StatusOr<FineTarget> BisectTarget(const SimplicialTask& job, const Chart& chart,
                                        const BuildOptions& options) {
  const int m = job.task.formula.outputs();
  Refinement refinement(chart.mesh, chart.cells, m, 0, options);
  Diameter diameter(chart.from_mesh);
  std::vector<double> corners;
  const auto too_large = [&](SimplexId s) {
    corners.clear();
    for (const VertexId v : refinement.mesh().simplex(s)) {
      for (int k = 0; k < m; ++k) corners.push_back(refinement.Coordinate(v, k));
    }
    return diameter.Of(corners, m) > job.target_mesh;
  };
  SN_RETURN_IF_ERROR(job.rounds ? BisectEvenly(refinement, job.rounds->target)
                                : BisectWhile(refinement, too_large));
  SN_RETURN_IF_ERROR(
      CheckSimplicialSize(job, 0, refinement.mesh().simplex_count(), options.limits));
  FineTarget target = {
      refinement.lattice() ? ToReal(refinement.mesh(), *refinement.lattice()) : refinement.mesh(),
      job.rounds ? job.rounds->target : DeepestGeneration(refinement)};
  SN_RETURN_IF_ERROR(Measure(chart, options, target));
  return target;
}

}  // namespace

absl::Status BisectEvenly(Refinement& refinement, int rounds) {
  return BisectWhile(refinement,
                     [&](SimplexId s) { return refinement.bisection().generation(s) < rounds; });
}

int DeepestGeneration(const Refinement& refinement) {
  int deepest = 0;
  for (SimplexId s = 0; s < refinement.mesh().simplex_count(); ++s) {
    deepest = std::max(deepest, refinement.bisection().generation(s));
  }
  return deepest;
}

absl::StatusOr<FineTarget> SubdivideTarget(const SimplicialTask& job, const Chart& chart,
                                           const BuildOptions& options) {
  if (job.subdivision == Subdivision::kBisection) return BisectTarget(job, chart, options);
  for (BarycentricMesh mesh(chart.mesh, chart.cells);;) {
    FineTarget target = {mesh.mesh(), mesh.rounds()};
    SN_RETURN_IF_ERROR(Measure(chart, options, target));
    if (job.rounds ? target.rounds == job.rounds->target : target.mesh <= job.target_mesh)
      return target;
    const double next = target.complex.simplex_count() * Factorial(target.complex.dimension + 1);
    SN_RETURN_IF_ERROR(CheckSimplicialSize(job, 0, next, options.limits));
    SN_RETURN_IF_ERROR(mesh.Subdivide(options));
  }
}

}  // namespace simplexnet
