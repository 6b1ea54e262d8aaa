#pragma once

// Making and running a graph that has a wiring.

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/graph.h"

namespace simplexnet {

// The arguments may hold anything: it checks their sizes, indices and numbers, and that no sum can
// overflow. That a mesh with several inputs tiles its box is left to the proof.
absl::StatusOr<Graph> MakeLayered(Wiring wiring, std::vector<PiecewiseLinear> units,
                                  const Interrupt& interrupt = {});

// As Evaluator::Evaluate. Where an argument is clamped, Jacobians take the slope at the clamp,
// which is nearer to the function's than 0 is.
size_t EvaluateLayered(const Graph& graph, std::span<const double> points, std::span<double> values,
                       std::span<double> jacobians, Outside outside, const Interrupt& interrupt);

struct UnitSummary {
  std::string meaning;
  Box box;
  int64_t simplex_count = 0;
  double error_share = 0;
};

std::vector<UnitSummary> SummarizeUnits(const Graph& graph);  // None unless it is layered.

}  // namespace simplexnet
