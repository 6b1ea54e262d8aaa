#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "tests/support/random_formula.h"

namespace simplexnet::test {

// The point at which a network comes closest to breaking a promise, judged in MPFR.
struct Finding {
  // The error as a share of what is promised, less 1: the error bound, the relative tolerance or
  // the side, whichever is worst. Infinite where the function is undefined.
  double excess = -1;
  std::vector<double> point;

  // The margin is the oracle's own rounding.
  bool violation() const { return !(excess <= 1e-18); }
};

// Tries vertices, edge midpoints, the box's corners and faces, the witnesses and random points, and
// climbs from the worst of them. The search is in doubles, so it is blind to errors as small as
// rounding: for those, `exact_samples` of the points are judged in MPFR unseen.
absl::StatusOr<Finding> Hunt(const Network& network, const RandomFormula& function, uint64_t seed,
                             int exact_samples = 12);

}  // namespace simplexnet::test
