#pragma once

#include <span>
#include <string>

#include "core/mesh/region.h"
#include "core/network/evaluator.h"

namespace simplexnet {

struct DriftBound {
  double bound = 0;
  std::string cause;  // As in GapBound.
};

// Suppose that the mesh would tile the domain exactly if each vertex moved by at most `drift`, in
// the Euclidean norm, and by at most `drifts`, [vertex_count, n], on each axis. This bounds, for
// any output and any point of the domain, how far the map on the moved vertices is from N at the
// point that the evaluator answers for.
absl::StatusOr<DriftBound> DriftError(const Region& domain, const Evaluator& evaluator,
                                      double drift, std::span<const double> drifts,
                                      const Interrupt& interrupt);

// A `drift` that covers `drifts`, which may be empty.
double LongestDrift(std::span<const double> drifts);

}  // namespace simplexnet
