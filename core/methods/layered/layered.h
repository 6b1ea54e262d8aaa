#pragma once

#include "absl/status/statusor.h"
#include "core/methods/layered/fit.h"
#include "core/options.h"
#include "core/proof/graph_proof.h"
#include "core/proof/task.h"

namespace simplexnet {

// Splits the formula into units of 1 to 3 inputs, and shares the tolerance out among them. The
// task's domain is a box.
absl::StatusOr<ProvenGraph> BuildLayered(const Task& task, const BuildOptions& options,
                                         layered::Finish* finish = nullptr);

// About what BuildLayered will give.
struct LayeredSize {
  struct Unit {
    int inputs = 0;
    double simplices = 0;
  };

  std::vector<Unit> units;
  double simplices = 0;
  bool within_limits = true;
};
absl::StatusOr<LayeredSize> EstimateLayered(const Task& task, const BuildOptions& options);

}  // namespace simplexnet
