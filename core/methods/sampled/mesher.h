#pragma once

#include "core/methods/refinement.h"
#include "core/methods/sampled/black_box.h"
#include "core/proof/task.h"

namespace simplexnet::sampled {

// In place of the sample at a vertex whose values are predicted.
inline constexpr Index kNoSample = ~Index{0};

// Says how far a function may be from the interpolant of its samples. This is all that a build from
// samples does not share with the default method.
class ErrorSource {
 public:
  virtual ~ErrorSource() = default;

  // Gives the values at a lattice point if they need no sample. Ranges must then cover their error.
  virtual bool Predict(std::span<const double> /*t*/, std::span<double> /*values*/) const {
    return false;
  }

  // Fetches what it needs to judge `batch`, together with the points that are already wanted.
  virtual absl::Status Prepare(const Refinement& refinement, std::span<const SimplexId> batch) = 0;

  // Estimates the range of f - I in each output on the i-th simplex of that batch, noise aside, or
  // checks the declaration there. `vertices` are the samples at its vertices.
  virtual absl::Status Ranges(const Refinement& refinement, size_t i, SimplexId s,
                              std::span<const Index> vertices, std::span<Interval> ranges) = 0;
};

// Refines until the source's ranges, the noise and rounding fit the tolerance. A box starts as
// `root`, whose knots are shares of its sides; a mesh starts as itself, and ends with at least
// `simplices`. For a box that is only a guess. The source never sees a simplex that is outside a
// cut.
absl::StatusOr<ProvenMap> Approximate(BlackBox& f, const Lattice& root, ErrorSource& source,
                                      double simplices);

}  // namespace simplexnet::sampled
