#pragma once

#include "absl/status/statusor.h"
#include "core/build/network.h"

namespace simplexnet::exports {

// A network, with the tolerance that its file's rounding is measured against. That is its own, or
// for some layered ones WithLeastSize. The network must outlive it.
struct Measured {
  static absl::StatusOr<Measured> Of(const Network& network, const Interrupt& interrupt);

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Promise() const {
    return {network, network.certificate, network.problem.domain, network.problem.target,
            tolerance};
  }

  const Network& network;
  Tolerance tolerance;
};

// One unit of a layered network as a network on its own box, for the writers of one unit. It has no
// certificate, so their bounds are against the exact unit. It shares the unit's evaluator.
Network UnitAlone(const Promise& network, size_t unit);

}  // namespace simplexnet::exports
