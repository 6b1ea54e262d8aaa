#pragma once

#include "absl/status/statusor.h"
#include "core/network/integer.h"
#include "core/options.h"
#include "core/proof/graph_proof.h"
#include "core/proof/task.h"

namespace simplexnet {

// Proves a task's tolerance for y / scale at every integer point of its box, where y is what an
// integer graph computes. The bound holds for the exact quotient and for the rounded one.
class IntegerProof {
 public:
  // In a domain with no more points than this, a graph that is not layered is run at each.
  static constexpr double kEnumerated = 1 << 17;

  using Outcome = GraphProof::Outcome;

  // The graph may hold anything. Fails with InvalidArgument if it gives no bound at all.
  static absl::StatusOr<Outcome> Prove(const Task& task, IntegerGraph graph,
                                       const BuildOptions& options);
};

}  // namespace simplexnet
