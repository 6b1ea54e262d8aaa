#pragma once

#include <memory>
#include <string>

#include "server/samples/sample_exchange.h"

namespace simplexnet {

struct Rechecked {
  std::unique_ptr<SampleStore::Series> series;
  // How far its values may be from the function: what was declared, or more if they have drifted.
  double noise = 0;
};

// Finds the stored version of a canonical problem's function that the caller's still agrees with,
// by asking again for some of its samples. If there is none, it tells the caller so and starts a
// new one. `fingerprint` is a SHA-256, or empty if the caller gave none.
absl::StatusOr<Rechecked> Recheck(const Problem& problem, const std::string& fingerprint,
                                  SampleStore& store, SampleExchange& exchange);

}  // namespace simplexnet
