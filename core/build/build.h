#pragma once

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/options.h"
#include "core/problem/problem.h"

namespace simplexnet {

// Builds the network and proves its bound. Equal problems give equal bytes. Fails with
// InvalidArgument if the problem is malformed or no bound can be proven, and with
// ResourceExhausted past a limit.
absl::StatusOr<Network> Build(const Problem& problem, const BuildOptions& options = {});

// Counts are doubles, so that an absurd request gets an answer too.
struct SizeEstimate {
  double simplices = 0, vertices = 0;
  double units = 1;
  double first_width = 0, second_width = 0;
  double weights_bytes = 0;  // Of the safetensors file.
  Rounds rounds;             // Subdivisions of K and L.
  bool exact = false;        // The counts follow from the request alone.
  bool within_limits = true;
  // If the method would pass the limits or be slow, and kLayered would not: what that would need.
  double layered_simplices = 0;
};

// Predicts the size without building, on this thread. `interrupt` is polled as in BuildOptions.
absl::StatusOr<SizeEstimate> Estimate(const Problem& problem, const Limits& limits = {},
                                      const Interrupt& interrupt = {});

}  // namespace simplexnet
