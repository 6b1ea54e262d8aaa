#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/formula/formula.h"
#include "core/mesh/complex.h"

namespace simplexnet {

// A function that only the caller can evaluate, and what the caller declares about each output.
struct SampledFunction {
  std::string name;
  double lipschitz = 0;  // If positive, it bounds the slope in the Euclidean norm.
  double curvature = 0;  // If positive, it bounds the size of every second partial derivative.
  double noise = 0;      // How far a value may be from the function.
  std::string digest;    // Of the samples that the build used. The build sets it.

  bool declared() const { return lipschitz > 0 || curvature > 0; }
  bool operator==(const SampledFunction&) const = default;
};

// For each vertex of the domain's complex, one of the target's.
using VertexImages = std::vector<VertexId>;

// The ways in which a request gives its function.
using Function = std::variant<Formula, SampledFunction, VertexImages>;

}  // namespace simplexnet
