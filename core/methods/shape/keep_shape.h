#pragma once

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// A map like `start` that also keeps the function's Shape. `start` is the compact method's if
// `compact`, and else the default method's. The tolerance is two-sided, and one input needs a box.
absl::StatusOr<ProvenMap> KeepShape(const Task& task, const ProvenMap& start, bool compact,
                                    const BuildOptions& options);

}  // namespace simplexnet
