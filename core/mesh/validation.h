#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/mesh/complex.h"

namespace simplexnet {

// Checks that no simplex is flat and that any two meet in a common face or not at all; what fails
// that only by rounding is refused too. The vertex numbers must be in range and the coordinates
// finite. An error of `interrupt`, which is polled often, ends the check.
absl::Status ValidateComplex(const Complex& complex, absl::FunctionRef<absl::Status()> interrupt);

// Checks a valid complex for what Bisection needs: the simplices around each edge are joined
// through facets.
absl::Status CheckBisectable(const Complex& complex);

// The complex without the vertices that no simplex uses.
Complex WithoutUnusedVertices(Complex complex);

}  // namespace simplexnet
