#pragma once

// How far the outputs of a layered graph move when its values are disturbed on the way.

#include <vector>

#include "core/network/graph.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// Bounds on what some way of computing a layered graph adds at each step, beside what exact
// arithmetic would make of the very numbers that the step was given.
struct Disturbance {
  std::vector<double> inputs;                  // [n]
  std::vector<std::vector<double>> arguments;  // [units][its inputs], before the clamp.
  std::vector<double> units;                   // [units], in each one's output.
  std::vector<double> outputs;                 // [m]
};

// All zeros, in the graph's shape.
Disturbance NoDisturbance(const Graph& graph);

// Encloses each value (the inputs, then the units' outputs) on the whole domain, in exact
// arithmetic. A unit's range holds whatever its arguments are, since they are clamped.
std::vector<Interval> ValueRanges(const Graph& graph);

// For each output, bounds the distance between the disturbed graph and the graph in exact
// arithmetic, on the whole domain. A certificate's bounds hold for the latter too, so their sum
// with these bounds the error of an export.
std::vector<double> Propagate(const Graph& graph, const Disturbance& disturbance);

}  // namespace simplexnet
