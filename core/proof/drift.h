#pragma once

#include <span>
#include <string>

#include "core/network/evaluator.h"

namespace simplexnet {

struct DriftBound {
  double bound = 0;
  std::string cause;  // As in GapBound.
};

// Suppose that the mesh would tile the domain exactly if each vertex moved by at most `drift`, in
// the Euclidean norm. This bounds, for any output and any point of the domain, how far the map on
// the moved vertices is from N at the point that the evaluator answers for.
// `drifts`, [vertex_count, n], bounds each vertex's move on each axis. With a drift of 0, neither
// it nor the domain is read.
absl::StatusOr<DriftBound> DriftError(const Complex& domain, const Evaluator& evaluator,
                                      double drift, std::span<const double> drifts,
                                      const Interrupt& interrupt);

}  // namespace simplexnet
