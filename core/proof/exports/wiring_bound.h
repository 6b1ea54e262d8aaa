#pragma once

// The bounds of a file of a layered network, from those of its units.

#include <vector>

#include "absl/status/statusor.h"
#include "core/proof/exports/forward_bound.h"
#include "core/proof/promise.h"
#include "core/proof/task.h"

namespace simplexnet::exports {

// A file that rounds its inputs to the arithmetic and computes each affine map in it, in any order.
// It clamps each argument, and then does what a file of that unit alone would.
struct WiredFile {
  Arithmetic arithmetic;
  // Of each unit alone, on its box, with no certificate and with the tolerance UnitTolerance.
  std::vector<ForwardBounds> units;
  // What else the file may miss by, at each input, argument and output. Empty for nothing.
  std::vector<double> inputs;
  std::vector<PerAxis> arguments;
  std::vector<double> outputs;
};

// A tolerance that nowhere allows more than the task's, and whose absolute part knows the least
// size of the function. The ranges of a layered graph can hold 0 where the function is never near
// it.
absl::StatusOr<Tolerance> WithLeastSize(const Task& task, const Interrupt& interrupt);

// The network's relative tolerance, in the terms of one unit's output.
Tolerance UnitTolerance(const Promise& network, size_t unit);

absl::StatusOr<ForwardBounds> BoundWiredError(const Promise& network, const WiredFile& file,
                                              const Interrupt& interrupt = {});

}  // namespace simplexnet::exports
