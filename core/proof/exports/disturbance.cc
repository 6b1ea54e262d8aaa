#include "core/proof/exports/disturbance.h"

#include "core/network/influence.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

// Switch the disturbances on from the first step to the last. Each then moves one value or
// argument, and all that follows it is still exact.
std::vector<double> Propagate(const Graph& graph, const Disturbance& disturbance,
                              const Interrupt& interrupt) {
  std::vector<double> bounds(graph.outputs(), kUnbounded);
  std::vector<Interval> ranges = ValueRanges(graph);
  for (size_t v = 0; v < ranges.size(); ++v) {
    ranges[v] += Interval{-disturbance.values[v], disturbance.values[v]};
    if (!ranges[v].finite()) return bounds;
  }
  for (int j = 0; j < graph.outputs() && Poll(interrupt).ok(); ++j) {
    const Influence influence(graph, ranges, j);
    bounds[j] = disturbance.outputs[j];
    // An infinite move is an overflow, which spoils an output whatever the slope.
    const auto add = [&](double move, Interval slope) {
      bounds[j] = move < kUnbounded ? AddUp(bounds[j], MulUp(move, slope.magnitude())) : kUnbounded;
    };
    for (int v = 0; v < std::ssize(ranges); ++v) {
      add(disturbance.values[v], influence.OfValue(v, ranges[v]));
    }
    for (int i = 0; i < std::ssize(disturbance.arguments); ++i) {
      for (int a = 0; a < graph.wiring->feeds[i].box.dimension(); ++a) {
        add(disturbance.arguments[i][a], influence.OfArgument(i, a));
      }
    }
  }
  return bounds;
}

}  // namespace simplexnet::exports
