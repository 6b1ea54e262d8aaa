#include "core/proof/exports/ranges.h"

#include <algorithm>

namespace simplexnet::exports {

Interval OutputRange(const PiecewiseLinear& map, int output) {
  Interval range = Interval::Point(map.values[output]);
  for (size_t i = output; i < map.values.size(); i += map.outputs) {
    range = Hull(range, Interval::Point(map.values[i]));
  }
  return range;
}

std::vector<Interval> OutputRanges(const Graph& graph) {
  const std::vector<Interval> values = ValueRanges(graph);
  std::vector<Interval> ranges;
  ranges.reserve(graph.outputs());
  for (const Affine& affine : graph.wiring->outputs) ranges.push_back(RangeOf(affine, values));
  return ranges;
}

Interval Clamp(Interval range, Interval side) {
  return {std::clamp(range.lo, side.lo, side.hi), std::clamp(range.hi, side.lo, side.hi)};
}

double Overshoot(Interval range, Interval side) {
  return std::max(range.lo < side.lo ? AddUp(side.lo, -range.lo) : 0,
                  range.hi > side.hi ? AddUp(range.hi, -side.hi) : 0);
}

}  // namespace simplexnet::exports
