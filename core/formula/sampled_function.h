#pragma once

#include <string>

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

}  // namespace simplexnet
