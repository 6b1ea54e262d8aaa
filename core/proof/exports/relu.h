#pragma once

#include "absl/status/statusor.h"
#include "core/proof/exports/forward_bound.h"
#include "core/proof/exports/perceptron.h"
#include "core/proof/promise.h"

namespace simplexnet::exports {

struct ReluNetwork {
  Perceptron perceptron;
  ForwardBounds bounds;
};

// A perceptron that equals the network on its box, but for rounding. FailedPrecondition for another
// domain, an output map, a very large mesh, or numbers that the arithmetic cannot hold.
absl::StatusOr<ReluNetwork> AsRelu(const Promise& network, Arithmetic arithmetic,
                                   const Interrupt& interrupt = {});

}  // namespace simplexnet::exports
