#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// Proves or refutes a task's tolerance for any piecewise-linear map, with the evaluator's rounding.
// It takes nothing on trust: the mesh must tile the task's domain.
class MapProof {
 public:
  static constexpr int kUsualPieces = 4096;

  struct Outcome {
    std::optional<ProvenMap> proven;
    // If there is none, either why the mesh is no tiling, or the simplices that failed. For each,
    // [failures, n], a point at which the error is too large, or too close to the limit to prove.
    absl::Status flaw;
    std::vector<SimplexId> failures;
    std::vector<double> worst_points;
  };

  // Gives up on a simplex after `most_pieces`. The proof also holds for all vertices within
  // `least_drift`, [vertex_count, n] or empty, of the given ones. It runs on all cores.
  static absl::StatusOr<Outcome> Prove(const Task& task, PiecewiseLinear map,
                                       const BuildOptions& options, int most_pieces = kUsualPieces,
                                       std::span<const double> least_drift = {});
};

}  // namespace simplexnet
