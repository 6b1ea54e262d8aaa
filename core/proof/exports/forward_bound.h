#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/proof/exports/arithmetic.h"
#include "core/proof/exports/frame.h"
#include "core/proof/promise.h"

namespace simplexnet::exports {

// What a file does when it answers for x with one simplex, which need not be the one that holds x:
// the simplex has a point p with |x - p| <= reach and |answer - N(p)| <= value, entry by entry.
struct Miss {
  PerAxis reach;
  PerOutput value;
};

// In the shape of Export::forward_error_bounds.
struct ForwardBounds {
  std::vector<double> rounding;  // Against the network in exact arithmetic.
  std::vector<double> total;     // Against the function.
  // With a relative tolerance, the largest share of it that the rounding takes at any point.
  std::vector<double> relative_rounding;
};

// The bounds of a file that misses by `miss` in each simplex. Threads call `miss` at once. Fails if
// no finite bound follows, as when a weight overflows.
absl::StatusOr<ForwardBounds> BoundForwardError(const Promise& network, Arithmetic arithmetic,
                                                const Interrupt& interrupt,
                                                absl::FunctionRef<void(const Frame&, Miss&)> miss);

// The same for a file, of a layered graph, whose output j is within errors[j] of the
// network's everywhere. With a relative tolerance, `shares` may bound the part of it that each
// takes.
absl::StatusOr<ForwardBounds> BoundUniformError(const Promise& network, Arithmetic arithmetic,
                                                const std::vector<double>& errors,
                                                const std::vector<double>& shares = {});

// The Euclidean norm, rounded up.
double EuclideanBound(const std::vector<double>& bounds);

// For each of `count` entries, the largest that `measure` writes for any simplex; infinite if it
// writes a NaN, or is interrupted. Threads call `measure` at once.
std::vector<double> MaxOverSimplices(const Complex& mesh, int count, const Interrupt& interrupt,
                                     absl::FunctionRef<void(const Frame&, PerOutput&)> measure);

}  // namespace simplexnet::exports
