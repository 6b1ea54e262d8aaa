#pragma once

#include <optional>
#include <span>

#include "core/formula/formula.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// Encloses a formula with one output on a box, and subdivides the box until each end is within a
// few percent of a value that the formula takes, or the work runs out. Empty unless the formula is
// proven defined on all of it. With `subdivide` false it does so only to prove that.
std::optional<Interval> SearchRange(const Formula& formula, std::span<const Interval> box,
                                    bool subdivide);

}  // namespace simplexnet
