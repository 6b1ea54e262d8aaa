#pragma once

// The slopes of a layered graph's outputs by the values inside it.

#include <algorithm>
#include <span>
#include <vector>

#include "core/network/graph.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// Encloses each value (the inputs, then the units' outputs) on the whole domain, in exact
// arithmetic. A unit's range holds whatever its arguments are, since they are clamped.
std::vector<Interval> ValueRanges(const Graph& graph);

// Encloses an affine function of values in these ranges.
Interval RangeOf(const Affine& affine, std::span<const Interval> ranges);

// The size in which an output's changes are measured where it is y:
// absolute + relative * max(|y|, floor).
struct Yardstick {
  double absolute = 1, relative = 0, floor = 0;

  Interval At(Interval y) const { return absolute + relative * Max(Abs(y), {floor, floor}); }
};

// Encloses the slope of one output, over its yardstick, by any value or argument, when that alone
// moves and the units after it follow in exact arithmetic. It holds in every state whose values are
// within `ranges`.
//
// A value's slope depends on where the value is: v reaches an argument as weight * v + rest, so
// only the simplices that this can hit count. Signs are kept, so that opposite paths cancel.
class Influence {
 public:
  // `wiring` and `ranges` must outlive this object.
  Influence(const Wiring& wiring, std::span<const Interval> ranges, int output,
            Yardstick yardstick = {});
  // The same, with all of the graph's units added.
  Influence(const Graph& graph, std::span<const Interval> ranges, int output,
            Yardstick yardstick = {});

  // Units are added from the last to the first. A value can be asked about once all later units
  // are in, and an argument once its own unit is.
  void Add(int unit, const PiecewiseLinear& map);

  bool Reaches(int value) const { return !uses_[value].empty(); }
  Interval OfValue(int value, Interval where) const;
  // Wherever the argument is, before its clamp.
  Interval OfArgument(int unit, int axis) const;
  Interval OfOutput(Interval where) const;

 private:
  // The slope by an argument, for each stretch between two cuts.
  class Profile {
   public:
    Profile() = default;
    Profile(std::vector<double> cuts, std::span<const Interval> slopes);
    Interval On(Interval where) const;

   private:
    std::vector<double> cuts_;
    std::vector<Interval> tree_;  // Entry i is the hull of 2i and 2i + 1, and the slopes come last.
  };

  struct Use {
    int profile;  // -1 for the output.
    double weight;
    Interval rest;
  };

  void AddUses(const Affine& affine, int profile);

  const Wiring& wiring_;
  std::span<const Interval> ranges_;
  Yardstick yardstick_;
  std::vector<std::vector<Use>> uses_;  // By value.
  std::vector<Profile> profiles_;       // [units, kMaxUnitInputs]
};

// Bounds a layered graph's Euclidean Lipschitz constant.
double LayeredSlope(const Graph& graph);

}  // namespace simplexnet
