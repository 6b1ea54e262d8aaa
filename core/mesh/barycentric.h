#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/mesh/complex.h"

namespace simplexnet {

// Replaces each simplex by (n + 1)! others, which follow each other: one for each chain of its
// faces. Vertices keep their ids. A barycentre is within 2^-50 of the largest coordinate of its
// face from the exact one, and exact in a coordinate that the face's vertices share.
// An error of `interrupt`, which is polled often, ends the work.
absl::StatusOr<Complex> BarycentricSubdivision(
    const Complex& complex, absl::FunctionRef<absl::Status()> interrupt = absl::OkStatus);

struct ComplexCounts {
  double simplices = 0, vertices = 0;
};

// The counts after any number of subdivisions. They stop growing near 1e300.
ComplexCounts CountsAfterBarycentric(const Complex& complex, int rounds);

}  // namespace simplexnet
