#pragma once

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/graph_proof.h"
#include "core/proof/task.h"

namespace simplexnet {

struct IntegerRequest {
  const Task& task;  // Its domain is a box with int32 ends.
  double scale = 1;
  int effort = 0;  // Each step doubles the search for a smaller table.
  bool keep_shape = false;
};

// One table over all the inputs, for each output.
absl::StatusOr<ProvenGraph> BuildIntegerGrid(const IntegerRequest& request,
                                             const BuildOptions& options);

// About how many cells that has along each axis.
absl::StatusOr<std::vector<double>> EstimateIntegerGrid(const IntegerRequest& request,
                                                        const BuildOptions& options);

// The layered method's units, as integer tables.
absl::StatusOr<ProvenGraph> BuildIntegerLayers(const IntegerRequest& request,
                                               const BuildOptions& options);

}  // namespace simplexnet
