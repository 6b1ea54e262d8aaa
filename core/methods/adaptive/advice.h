#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// Refuses a task whose mesh passes the limits, and names a tolerance that fits and is near the
// least that does. `simplices` is the estimate, which a build may have shown to be too low.
// `size_of` gives the simplices that surely serve a looser task, or infinity if it is refused.
absl::Status RefuseSize(const Task& task, double simplices,
                        absl::FunctionRef<double(const Task&)> size_of,
                        const BuildOptions& options);

}  // namespace simplexnet
