#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/graph.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// A layered graph with a bound on its error. Only the proof can make one.
class ProvenGraph {
 public:
  const Graph& graph() const { return graph_; }
  const std::vector<double>& error_bounds() const { return error_bounds_; }  // As in Certificate.

 private:
  friend class GraphProof;
  friend class IntegerProof;
  friend class Claim;

  ProvenGraph(const Task* task, Graph graph, std::vector<double> error_bounds)
      : task_(task), graph_(std::move(graph)), error_bounds_(std::move(error_bounds)) {}

  const Task* task_;  // That it meets. It is only compared.
  Graph graph_;
  std::vector<double> error_bounds_;
};

// Further roundings that a graph's bound must allow for. All are empty, or none is.
struct GraphRoundings {
  std::vector<std::vector<double>> arguments;  // By unit and axis.
  std::vector<double> units, outputs;
};

// Proves a task's tolerance for a layered graph, with all rounding. It takes nothing on trust: it
// takes the steps of the wiring's split again, and measures the graph's numbers against the result.
//
// Start from the split, which equals the formula, and put the units in place of their functions,
// from the last to the first. When a unit's turn comes its arguments are still exact, so they lie
// in its box, and all that follows is already piecewise linear. So its error moves the outputs by
// no more than Influence says, even where the formula has no finite slope. Then switch the
// roundings on from the first to the last, to the same effect.
class GraphProof {
 public:
  struct Outcome {
    std::optional<ProvenGraph> proven;  // With each feed's error_share set.
    // How much of the tolerance the bound takes, and how much rounding alone does.
    double load = 0, rounding_load = 0;
    // In place of those, from the IntegerProof of one grid: some points at which it failed.
    std::vector<std::vector<double>> failures = {};
  };

  // The arguments may hold anything. Fails with InvalidArgument if they give no bound at all.
  static absl::StatusOr<Outcome> Prove(const Task& task, Wiring wiring,
                                       std::vector<PiecewiseLinear> units,
                                       const BuildOptions& options,
                                       const GraphRoundings& more = {});
};

}  // namespace simplexnet
