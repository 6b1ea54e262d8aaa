#pragma once

#include <span>
#include <vector>

#include "core/enclosure/program.h"

namespace simplexnet {

// What plain intervals and the structure of a program prove about a slot, on a box with interior.
struct SlotFacts {
  Interval range = Interval::Whole();
  bool regular = false;  // It is defined everywhere, and so is all that it is computed from.
  bool dense = false;    // The same, but for poles on a set with no interior.
  bool thin = false;     // It is constant on no open set, so its zeros have no interior.
};

std::vector<SlotFacts> FindFacts(const Program& program, std::span<const Interval> box);

// Whether the poles that a program may reach in the box are proven to have no interior.
bool PolesAreThin(const Program& program, std::span<const Interval> box);

// The range of each slot by plain intervals, with both branches of every condition.
void FillRanges(const Program& program, std::span<const Interval> box,
                std::vector<Interval>& ranges);

// Whether a call is proven defined on a box, on which it has this range.
bool IsDefinedOn(const CallSite& site, const ArgumentBox& box, Interval range);

// The argument at whose zeros an instruction has a pole, or -1.
int PoleArgument(const Instruction& in);

}  // namespace simplexnet
