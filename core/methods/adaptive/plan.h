#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/budget.h"
#include "core/options.h"
#include "core/proof/refined_mesh.h"
#include "core/proof/shares.h"

namespace simplexnet {

// Where a build starts, and what to expect of it.
struct Plan {
  std::vector<uint32_t> cells;  // Of the root grid, on a box.
  Knots knots;
  std::optional<Retiling> retiling;  // Of a user's mesh, if that is a better root.
  ErrorUnit unit = ErrorUnit::kAbsolute;
  // Whether to spend time on the proof, to save simplices. In one or two dimensions it would double
  // the time to save a fifth, unless a failure costs a root its chosen shape.
  bool thorough = true;
  double simplices = 0;
  absl::Status outlook;  // An error if somewhere the tolerance looks out of float64's reach.

  double roots() const;  // The simplices of the grid or of the retiling.
};

// A plan to build from takes a few percent of the build's time. One for an estimate looks closer.
enum class Care { kToBuild, kToEstimate };
absl::StatusOr<Plan> MakePlan(const Task& task, const Budget& budget, Care care,
                              const BuildOptions& options);

}  // namespace simplexnet
