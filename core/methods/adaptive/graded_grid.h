#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/methods/adaptive/root_grid.h"
#include "core/options.h"

namespace simplexnet {

// A graded grid on the task's box, if one is predicted to need fewer simplices than `most`.
// The survey shows where the function bends, and samples on the grid's own cells then fit it.
absl::StatusOr<std::optional<RootGrid>> ChooseGradedGrid(const Survey& survey, const RootGrid& even,
                                                         double most, const Task& task,
                                                         const Budget& budget,
                                                         const BuildOptions& options);

}  // namespace simplexnet
