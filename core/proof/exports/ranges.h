#pragma once

// The ranges of a network's values, in exact arithmetic.

#include <vector>

#include "core/network/graph.h"
#include "core/network/influence.h"
#include "core/numeric/interval.h"

namespace simplexnet::exports {

Interval OutputRange(const PiecewiseLinear& map, int output);

// Of a layered graph.
std::vector<Interval> OutputRanges(const Graph& graph);

// The members of `range`, each moved to the nearest of `side`; and the longest such move.
Interval Clamp(Interval range, Interval side);
double Overshoot(Interval range, Interval side);

}  // namespace simplexnet::exports
