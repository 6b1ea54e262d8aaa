#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/formula.h"
#include "core/network/evaluator.h"
#include "core/options.h"
#include "core/problem/problem.h"

namespace simplexnet {

// What is left of a problem once its homeomorphisms are composed into the formula.
struct Task {
  Formula formula;
  std::variant<Box, Complex> domain;  // A complex has been validated.
  Tolerance tolerance;
  bool interpolate = false;
  // If not empty, a box's root grid is a whole multiple of this one, so that kinks stay on facets.
  std::vector<uint32_t> cells;
  std::optional<Formula> to_real;  // From the domain to the caller's coordinates, for messages.
};

// A piecewise-linear map that is proven to meet a task's tolerance.
struct ProvenMap {
  std::shared_ptr<const Evaluator> evaluator;
  std::vector<double> error_bounds;  // As in Certificate.
};

}  // namespace simplexnet
