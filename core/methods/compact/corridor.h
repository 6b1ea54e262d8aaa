#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/options.h"

namespace simplexnet::compact {

struct Knot {
  double x = 0, y = 0;
};

// At `x`, a path must lie from `lower` to `upper`.
struct Gate {
  double x = 0, lower = 0, upper = 0;
};

// The continuous piecewise-linear function with the fewest pieces that stays in the polygon through
// the gates, by Imai and Iri's method: each piece goes as far as it can from anywhere on the one
// before. There are at least two gates, their x ascend, and lower < upper.
absl::StatusOr<std::vector<Knot>> ShortestChain(std::span<const Gate> gates,
                                                const BuildOptions& options);

}  // namespace simplexnet::compact
