#pragma once

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// The default method: bisects until the tolerance is proven on every simplex. If there are
// `ranges`, each output's values stay in its own.
absl::StatusOr<ProvenMap> BuildAdaptive(const Task& task, const BuildOptions& options,
                                        std::span<const Interval> ranges = {});

// About how many simplices BuildAdaptive will use.
absl::StatusOr<double> EstimateAdaptive(const Task& task, const BuildOptions& options);

}  // namespace simplexnet
