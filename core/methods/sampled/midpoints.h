#pragma once

#include "core/methods/sampled/estimator.h"

namespace simplexnet::sampled {

// Refines a user's mesh, which has no cubes to model, to at least `least_simplices`. The error on a
// simplex is estimated from samples at the midpoints of its edges, and at one point inside.
absl::StatusOr<ProvenMap> ApproximateByMidpoints(BlackBox& f, JumpSearch& jump_search,
                                                 double least_simplices,
                                                 const Corrections& corrections);

}  // namespace simplexnet::sampled
