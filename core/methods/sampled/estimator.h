#pragma once

#include "core/methods/sampled/root.h"
#include "core/proof/task.h"

namespace simplexnet::sampled {

// What earlier tries have taught.
struct Corrections {
  static constexpr double kFirstFactor = 1.02;  // Room for terms of fourth order.

  double factor = kFirstFactor;  // On every estimated error.
  std::vector<Index> witnesses;  // Samples at which a network missed the tolerance.
};

// Refines the root by estimates of the error.
absl::StatusOr<ProvenMap> ApproximateEstimated(BlackBox& f, JumpSearch& jump_search,
                                               const Root& root, const Corrections& corrections);

}  // namespace simplexnet::sampled
