#include "core/methods/compact/compact.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_format.h"
#include "core/enclosure/sampler.h"
#include "core/methods/adaptive/adaptive.h"
#include "core/methods/compact/schedule.h"
#include "core/methods/compact/univariate.h"
#include "core/methods/compact/walls.h"
#include "core/methods/refinement.h"
#include "core/methods/surface/build_surface.h"
#include "core/proof/map_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace compact {
namespace {

// Repairs that add this factor of cells are worth a second round of balancing.
constexpr double kMuchRepaired = 1.15;
// Each failed proof doubles the room below the tolerance, until it is half of it.
constexpr int kMostProofs = 12;
// The search's memory for each simplex of the mesh that it starts from.
constexpr int kBytesPerCell = 800, kBytesPerOutput = 48;

// The sampled error that the optimiser may reach. The rest is room for the proof.
constexpr double kGoal = 0.999;

constexpr int kMostPieces = 1 << 16;  // In the proof of one simplex.

int64_t SizeOf(const ProvenMap& proven) {
  return static_cast<int64_t>(proven.map().mesh.simplex_count());
}

// Empty if a simplex is too flat for its orientation to be certain.
std::optional<Mesh> ToMesh(const Complex& complex, int outputs) {
  Mesh mesh{complex.dimension, outputs};
  for (size_t v = 0; v < complex.vertex_count(); ++v) {
    std::ranges::copy(complex.vertex(v), mesh.vertices.emplace_back().x.begin());
  }
  mesh.offsets.resize(complex.vertex_count() * outputs);
  for (size_t s = 0; s < complex.simplex_count(); ++s) {
    Cell& cell = mesh.cells.emplace_back();
    std::ranges::copy(complex.simplex(s), cell.corners.begin());
    if (mesh.ShapeOf(cell).volume == 0) std::swap(cell.corners[0], cell.corners[1]);
    if (mesh.ShapeOf(cell).volume == 0) return std::nullopt;
  }
  mesh.Prune();
  return mesh;
}

// Optimises one mesh, and has the prover judge it.
class Coarsening {
 public:
  Coarsening(const Task& task, Mesh mesh, int effort, const BuildOptions& options, MapJudge judge,
             ProvenMap& best)
      : task_(task),
        options_(options),
        judge_(judge),
        best_(best),
        most_(2 * SizeOf(best) + 16),
        mesh_(std::move(mesh)),
        walls_(mesh_),
        schedule_(task, walls_, effort, options) {}

  absl::Status Run() {
    // Repairs around a needle leave many needless cells, which a second round takes out again.
    for (int round = 0; round < 2; ++round) {
      schedule_.Balance(mesh_, most_, [&](double done) {
        options_.Report({"coarsening", 0.05 + 0.15 * (round + done), SizeOf(best_)});
      });
      const int balanced = mesh_.size();
      SN_ASSIGN_OR_RETURN(const bool proven, Prove());
      if (!proven) return absl::OkStatus();
      if (mesh_.size() < kMuchRepaired * balanced) break;
    }
    schedule_.Reduce(mesh_, kGoal, [&](double done) {
      options_.Report(
          {"searching", 0.4 + 0.55 * done, std::min<int64_t>(mesh_.size(), SizeOf(best_))});
    });
    return mesh_.size() < SizeOf(best_) ? Prove().status() : absl::OkStatus();
  }

 private:
  absl::StatusOr<MapProof::Outcome> Judge() const {
    const int n = mesh_.dimension;
    PiecewiseLinear map{.mesh = {.dimension = n}, .outputs = mesh_.outputs};
    std::vector<double> drift;
    for (const Vertex& vertex : mesh_.vertices) {
      std::copy_n(vertex.x.begin(), n, std::back_inserter(map.mesh.vertices));
      std::copy_n(walls_.Drift(vertex).begin(), n, std::back_inserter(drift));
    }
    for (const Cell& cell : mesh_.cells) {
      std::ranges::copy(mesh_.corners(cell), std::back_inserter(map.mesh.simplices));
    }
    map.values.resize(mesh_.offsets.size());
    Sampler(task_.formula).Sample(map.mesh.vertices, map.values);
    std::ranges::transform(map.values, mesh_.offsets, map.values.begin(), std::plus());
    return judge_(std::move(map), drift);
  }

  // Repairs the mesh until it is proven, and keeps it if it is the smallest yet.
  absl::StatusOr<bool> Prove() {
    double aim = kGoal;
    for (int round = 0; round < kMostProofs; ++round) {
      if (!schedule_.Repair(mesh_, kGoal, aim, most_)) return false;
      SN_ASSIGN_OR_RETURN(MapProof::Outcome result, Judge());
      if (!result.flaw.ok()) return false;
      if (result.proven) {
        if (mesh_.size() < SizeOf(best_)) best_ = *std::move(result.proven);
        return true;
      }
      const double* point = result.worst_points.data();
      for (const SimplexId s : result.failures) {
        std::copy_n(point, mesh_.dimension, mesh_.landmarks.emplace_back().begin());
        point += mesh_.dimension;
        mesh_.cells[s].error = 1;
      }
      // The samples may have missed a peak, or the proof may need more room there.
      aim = std::max(1 - 2 * (1 - aim), 0.5);
    }
    return false;
  }

  const Task& task_;
  const BuildOptions& options_;
  const MapJudge judge_;
  ProvenMap& best_;
  const int64_t most_;
  Mesh mesh_;
  const Walls walls_;
  Schedule schedule_;
};

// Replaces `best`, at first the adaptive method's result, by any smaller one.
absl::Status Improve(const Task& task, int effort, const BuildOptions& options, ProvenMap& best) {
  SN_RETURN_IF_ERROR(CheckCompactSize(task, SizeOf(best), options.limits));
  const Complex& adaptive = best.map().mesh;
  const bool chain = task.formula.inputs() == 1 && task.formula.outputs() == 1 && !task.interpolate;
  SN_ASSIGN_OR_RETURN(
      std::optional<ProvenMap> direct,
      chain ? BuildUnivariate(task, adaptive, options)
            : BuildSurface(task, std::ldexp(1.0, effort - kDefaultEffort), SizeOf(best), options));
  if (direct) {
    if (SizeOf(*direct) < SizeOf(best)) best = *std::move(direct);
    return absl::OkStatus();
  }
  const auto prove = [&](PiecewiseLinear map, std::span<const double> drift) {
    return MapProof::Prove(task, std::move(map), options, kMostPieces, drift);
  };
  return Coarsen(task, effort, options, prove, best);
}

}  // namespace
}  // namespace compact

absl::Status Coarsen(const Task& task, int effort, const BuildOptions& options, MapJudge judge,
                     ProvenMap& best) {
  SN_RETURN_IF_ERROR(CheckCompactSize(task, compact::SizeOf(best), options.limits));
  // Bisection rounds its midpoints off a slanted boundary, so a user's mesh is refined afresh.
  const Complex* given = std::get_if<Complex>(&task.domain);
  std::optional<compact::Mesh> mesh =
      compact::ToMesh(given ? *given : best.map().mesh, task.formula.outputs());
  if (!mesh) return absl::OkStatus();
  return compact::Coarsening(task, *std::move(mesh), effort, options, judge, best).Run();
}

absl::Status CheckCompactSize(const Task& task, double adaptive_simplices, const Limits& limits) {
  const int m = task.formula.outputs();
  SN_RETURN_IF_ERROR(CheckSize(adaptive_simplices, task.formula.inputs(), m, limits));
  const double bytes = adaptive_simplices * (compact::kBytesPerCell + compact::kBytesPerOutput * m);
  if (bytes <= limits.max_build_memory) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the compact method needs about %.0f bytes to coarsen %.0f simplices, and the limit is %d "
      "(--max-build-memory); raise the tolerance or use the adaptive method",
      bytes, adaptive_simplices, limits.max_build_memory));
}

double TypicalCompactSize(int inputs, double adaptive_simplices) {
  constexpr double kShares[kMaxCompactInputs] = {0.7, 0.45, 0.3};
  return std::max(kShares[inputs - 1] * adaptive_simplices, Factorial(inputs));
}

absl::StatusOr<ProvenMap> BuildCompact(const Task& task, int effort, const BuildOptions& options) {
  if (task.formula.inputs() > kMaxCompactInputs) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the compact method takes at most %d inputs, and the formula has %d; use the default "
        "method, adaptive",
        kMaxCompactInputs, task.formula.inputs()));
  }
  if (effort < 0 || effort > kMaxEffort) {
    return absl::InvalidArgumentError(
        absl::StrFormat("effort is %d, but must be from 1 to %d", effort, kMaxEffort));
  }
  BuildOptions first = options;
  first.on_progress = [&](const Progress& step) {
    options.Report({step.stage, 0.05 * step.fraction});
  };
  SN_ASSIGN_OR_RETURN(ProvenMap best, BuildAdaptive(task, first));
  options.Report({"coarsening", 0.05, compact::SizeOf(best)});
  SN_RETURN_IF_ERROR(compact::Improve(task, effort == 0 ? kDefaultEffort : effort, options, best));
  SN_RETURN_IF_ERROR(options.Interrupted());
  options.Report({"proving", 1, compact::SizeOf(best)});
  return best;
}

}  // namespace simplexnet
