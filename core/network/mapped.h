#pragma once

#include <optional>
#include <span>

#include "core/domain/space.h"
#include "core/network/graph.h"

namespace simplexnet {

// The spaces that a graph maps between, and the rounding of its maps that its bound allows for.
struct Spaces {
  const Space& domain;
  const std::optional<Space>& target;
  double input_rounding = 0, output_rounding = 0;
};

// Evaluator::Evaluate for a graph: points and results are in the real spaces. Under kClamp a point
// moves to the nearest one of a ball, or its image under a declared map to the nearest one of the
// mesh. A point at which a declared map is undefined, or rounds by more than is allowed for, counts
// as outside.
size_t EvaluateGraph(const Graph& graph, const Spaces& spaces, std::span<const double> points,
                     std::span<double> values, std::span<double> jacobians, Outside outside,
                     const Interrupt& interrupt = {});

// Bounds the graph's slope along any path in its domain; on a convex domain that is a Lipschitz
// constant. It covers the maps of a ball, and leaves out a declared homeomorphism.
double LipschitzConstant(const Graph& graph, const Spaces& spaces);

}  // namespace simplexnet
