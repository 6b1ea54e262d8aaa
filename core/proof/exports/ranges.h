#pragma once

// The ranges of a network's values, in exact arithmetic.

#include <span>
#include <vector>

#include "core/network/graph.h"
#include "core/numeric/interval.h"

namespace simplexnet::exports {

Interval RangeOf(const PiecewiseLinear& map, int output);

// Of a layered graph's inputs, and then of its units.
std::vector<Interval> ValueRanges(const Graph& graph);

Interval RangeOf(const Affine& affine, std::span<const Interval> values);

// Before any output map.
std::vector<Interval> OutputRanges(const Graph& graph);

// The members of `range`, each moved to the nearest of `side`; and the longest such move.
Interval Clamp(Interval range, Interval side);
double Overshoot(Interval range, Interval side);

}  // namespace simplexnet::exports
