#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet::shape {

// Points, [count, n], at which each output is about least and greatest. `guide` shows where to
// look.
absl::StatusOr<std::vector<double>> FindExtremes(const Task& task, const ProvenMap& guide,
                                                 const BuildOptions& options);

}  // namespace simplexnet::shape
