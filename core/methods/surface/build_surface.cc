#include "core/methods/surface/build_surface.h"

#include <algorithm>
#include <utility>

#include "core/enclosure/sampler.h"
#include "core/methods/surface/search.h"
#include "core/methods/surface/tabulate.h"
#include "core/proof/map_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace surface {
namespace {

// The shares of the tolerance to aim at. The rest is room for the proof, and the second serves if
// the surface missed something of the function.
constexpr double kShares[] = {0.999, 0.97};

constexpr double kLevelPerRound = 0.7;  // Refining the worst places first takes fewer vertices.
constexpr int kMostRounds = 400;        // About ten times what terrains take.

// The search is counted in steps, so that it is the same on any machine. A step takes under a
// microsecond, and that again for each kCellsPerStep cells around its vertex.
constexpr double kStepsPerVertex = 1000, kFewestSteps = 1e6, kMostSteps = 2e7, kCellsPerStep = 100;
constexpr int kFewestSweeps = 8;  // Nearly halves the first mesh.
// What a change may add to the cost, at the start and at the end.
constexpr double kFirstTemperature = 0.8, kLastTemperature = 0.1;

constexpr int kMostPieces = 1 << 16;  // In the proof of one triangle.

// False if it cannot bring every load down to 1.
absl::StatusOr<bool> Refine(Search& search, int64_t most_vertices, const BuildOptions& options) {
  const FanMesh& mesh = search.mesh();
  double level = HUGE_VAL;
  for (int round = 0; round < kMostRounds && mesh.vertex_count() <= most_vertices; ++round) {
    SN_RETURN_IF_ERROR(options.Interrupted());
    double worst = 0;
    for (int v = 0; v < mesh.slots(); ++v) worst = std::max<double>(worst, mesh[v].Worst());
    if (worst <= 1) return true;
    level = std::max(1.0, kLevelPerRound * std::min(level, worst));
    for (int v = 0, count = mesh.slots(); v < count; ++v) search.Refine(v, level);
    for (int v = 0; v < mesh.slots(); ++v) {
      if (level > 1 || mesh[v].Worst() > 1) search.Relax(v, 0);
    }
  }
  return false;
}

absl::Status Thin(Search& search, double work, const BuildOptions& options) {
  const FanMesh& mesh = search.mesh();
  for (double done = 0; done < 1 && mesh.vertex_count() > 4;) {
    const double temperature = std::lerp(kFirstTemperature, kLastTemperature, done);
    const int64_t before = search.steps();
    for (int v = 0; v < mesh.slots(); ++v) {
      search.Relax(v, temperature);
      search.TryRemove(v, temperature);
    }
    SN_RETURN_IF_ERROR(options.Interrupted());
    const double price = 1 + search.cells_per_vertex() / kCellsPerStep;
    const double budget =
        work * std::clamp(kStepsPerVertex * mesh.vertex_count() * price, kFewestSteps, kMostSteps);
    done += std::min(static_cast<double>(search.steps() - before) * price / budget,
                     1.0 / kFewestSweeps);
    options.Report(
        {"searching", 0.2 + 0.7 * std::min(done, 1.0), 2 * int64_t{mesh.vertex_count()}});
  }
  return absl::OkStatus();
}

PiecewiseLinear ToMap(const FanMesh& mesh) {
  PiecewiseLinear map = {.mesh = {.dimension = 2}, .outputs = 1};
  std::vector<VertexId> ids(mesh.slots());
  for (int v = 0; v < mesh.slots(); ++v) {
    if (mesh[v].size == 0) continue;
    ids[v] = static_cast<VertexId>(map.values.size());
    map.mesh.vertices.insert(map.mesh.vertices.end(), {mesh[v].point.x, mesh[v].point.y});
    map.values.push_back(mesh[v].point.z);
  }
  for (int v = 0; v < mesh.slots(); ++v) {
    for (int k = 0; k < mesh[v].size; ++k) {
      const int a = mesh[v].spokes[k].to, b = mesh[v].spokes[mesh[v].Next(k)].to;
      if (v < a && v < b)
        map.mesh.simplices.insert(map.mesh.simplices.end(), {ids[v], ids[a], ids[b]});
    }
  }
  return map;
}

}  // namespace
}  // namespace surface

absl::StatusOr<std::optional<ProvenMap>> BuildSurface(const Task& task, double work,
                                                      int64_t known_simplices,
                                                      const BuildOptions& options) {
  for (const double share : surface::kShares) {
    SN_ASSIGN_OR_RETURN(const auto tabulated, surface::Tabulate(task, share, options));
    if (!tabulated) break;
    surface::Search search(*tabulated, static_cast<double>(known_simplices), task.interpolate,
                           options);
    SN_ASSIGN_OR_RETURN(const bool fits,
                        surface::Refine(search, 2 * known_simplices + 64, options));
    if (!fits) break;
    SN_RETURN_IF_ERROR(surface::Thin(search, work, options));
    PiecewiseLinear map = surface::ToMap(search.mesh());
    if (task.interpolate) Sampler(task.formula).Sample(map.mesh.vertices, map.values);
    SN_ASSIGN_OR_RETURN(MapProof::Outcome outcome,
                        MapProof::Prove(task, std::move(map), options, surface::kMostPieces));
    if (outcome.proven) return std::move(outcome.proven);
  }
  return std::nullopt;
}

}  // namespace simplexnet
