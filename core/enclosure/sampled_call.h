#pragma once

#include <memory>
#include <span>

#include "core/formula/tape.h"

namespace simplexnet {

class Call;

// A function that can only be sampled. It serves searches: its enclosures say nothing.
struct SampledCallee : Callee {
  // `gradient` may be empty. Threads call it at once.
  virtual double Sample(std::span<const double> x, std::span<double> gradient) const = 0;
};

std::unique_ptr<const Call> MakeSampledCall(std::shared_ptr<const SampledCallee> callee,
                                            int arguments);

}  // namespace simplexnet
