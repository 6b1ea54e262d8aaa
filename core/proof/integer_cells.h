#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/network/integer.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// The part of IntegerProof for a checked graph that is not layered. Returns the error bounds, which
// hold if it adds no point to `failures`.
absl::StatusOr<std::vector<double>> ProveCells(const Task& task, const IntegerGraph& graph,
                                               const BuildOptions& options,
                                               std::vector<std::vector<double>>& failures);

}  // namespace simplexnet
