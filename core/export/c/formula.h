#pragma once

#include <string>

#include "core/formula/formula.h"

namespace simplexnet::exports {

// The C function `static inline void name(const double *in, double *out)`, which needs <math.h>.
// Refuses a formula that calls what C lacks.
absl::StatusOr<std::string> FormulaInC(const Formula& formula, const std::string& name);

}  // namespace simplexnet::exports
