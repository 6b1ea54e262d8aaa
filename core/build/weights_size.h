#pragma once

namespace simplexnet {

inline constexpr double kLargestCount = 1e300;  // Where estimates stop, so that they stay finite.

// The counts that fix the size of a weights file, as doubles so that absurd ones do not overflow.
struct WeightCounts {
  int inputs = 0;
  int outputs = 0;
  double vertices = 0;
  double simplices = 0;
  double target_simplices = 0;  // Of L for a network with a vertex map, else 0.
};

// The bytes of the safetensors file, but for its header of a few kilobytes. With a vertex map it
// takes a typical number of target simplices at each vertex.
double WeightsFileBytes(const WeightCounts& counts);

}  // namespace simplexnet
