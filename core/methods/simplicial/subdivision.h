#pragma once

#include "core/methods/refinement.h"
#include "core/methods/simplicial/simplicial.h"
#include "core/options.h"

namespace simplexnet {

// Bisects until every simplex is of generation `rounds` or later.
absl::Status BisectEvenly(Refinement& refinement, int rounds);

int DeepestGeneration(const Refinement& refinement);

struct FineTarget {
  Complex complex;
  int rounds = 0;
  double mesh = 0;            // The largest diameter of a simplex, in the real space.
  double least_diameter = 0;  // The smallest, in the complex's own coordinates.
};

// Subdivides L for the job's rounds, or until its mesh meets the tolerance.
absl::StatusOr<FineTarget> SubdivideTarget(const SimplicialTask& job, const Chart& chart,
                                           const BuildOptions& options);

}  // namespace simplexnet
