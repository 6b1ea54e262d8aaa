#include "core/proof/exports/ranges.h"

#include <algorithm>

namespace simplexnet::exports {

Interval RangeOf(const PiecewiseLinear& map, int output) {
  Interval range = Interval::Point(map.values[output]);
  for (size_t i = output; i < map.values.size(); i += map.outputs) {
    range = Hull(range, Interval::Point(map.values[i]));
  }
  return range;
}

std::vector<Interval> ValueRanges(const Graph& graph) {
  const Box& box = graph.wiring->domain;
  std::vector<Interval> ranges;
  ranges.reserve(box.dimension() + graph.units.size());
  for (int a = 0; a < box.dimension(); ++a) ranges.push_back({box.lower[a], box.upper[a]});
  for (const Unit& unit : graph.units) ranges.push_back(RangeOf(unit.evaluator->map(), 0));
  return ranges;
}

Interval RangeOf(const Affine& affine, std::span<const Interval> values) {
  Interval range = Interval::Point(affine.bias);
  for (const auto& [value, weight] : affine.terms) range += weight * values[value];
  return range;
}

std::vector<Interval> OutputRanges(const Graph& graph) {
  const std::vector<Interval> values = graph.wiring ? ValueRanges(graph) : std::vector<Interval>();
  std::vector<Interval> ranges(graph.outputs());
  for (int j = 0; j < graph.outputs(); ++j) {
    ranges[j] = graph.wiring ? RangeOf(graph.wiring->outputs[j], values) : RangeOf(graph.map(), j);
  }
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
