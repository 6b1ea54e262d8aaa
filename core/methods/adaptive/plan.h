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
  double simplices = 0;
  absl::Status outlook;  // An error if somewhere the tolerance looks out of float64's reach.
};

// A plan to build from takes a few percent of the build's time. One for an estimate looks closer.
enum class Care { kToBuild, kToEstimate };
absl::StatusOr<Plan> MakePlan(const Task& task, const Budget& budget, Care care,
                              const BuildOptions& options);

}  // namespace simplexnet
