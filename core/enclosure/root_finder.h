#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/enclosure/jets.h"
#include "core/enclosure/machine.h"
#include "core/enclosure/tangents.h"
#include "core/formula/root.h"

namespace simplexnet {

// A root's equation and bracket, ready to run.
struct RootProgram {
  explicit RootProgram(const Root& root);

  Program equation, bracket;
  Narrower equation_narrower, bracket_narrower;
  bool continuous;  // The equation's branches are proven to meet.
};

// Proves that g(t, p) = 0 has exactly one solution in the bracket for every p in a box, and
// encloses it. One per thread.
class RootFinder {
 public:
  struct Result {
    Verdict verdict;
    Interval range;  // Holds every solution, even if the verdict is a doubt.
  };

  explicit RootFinder(const RootProgram& program);

  Result Find(std::span<const Interval> box);

  // g's slope on t and then a box, from that at the middle of t and the curvature. It is far
  // tighter than intervals where large terms cancel, as in a fitted polynomial. Whole at a kink.
  Interval CentredSlope(std::span<const Interval> inputs);

 private:
  // A part of the bracket on which g has one sign, or else is strictly monotone.
  struct Stretch {
    Interval t;
    int sign = 0, direction = 0;
  };

  Result FindBetween(Interval lower, Interval upper);
  int SignByParts(int wanted);
  bool Survey(Interval t);
  Interval Narrow(Interval t, int direction);
  Interval ValueOn(Interval t);
  Interval SlopeOn(Interval t, Interval& value, bool& analytic);

  const RootProgram& program_;
  Machine<RangesOnly> values_, ends_;
  Machine<Tangents> tangents_;
  Machine<Jets> jets_;
  std::vector<Interval> inputs_;  // t, and then the box.
  std::vector<Stretch> stretches_;
  int budget_ = 0, parts_ = 0;
};

}  // namespace simplexnet
