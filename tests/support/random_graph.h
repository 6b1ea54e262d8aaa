#pragma once

#include <span>
#include <vector>

#include "core/build/network.h"
#include "tests/support/random.h"
#include "tests/support/real.h"

namespace simplexnet::test {

// Networks on boxes that no build has made: uneven meshes with rough values, at many scales and
// offsets. Their certificates are forged, and claim no error.
Network RandomUnitNetwork(Random& random);
// Some arguments leave their units' boxes, so the clamps matter.
Network RandomLayeredNetwork(Random& random);

// Often on a face of the box.
std::vector<double> RandomPoint(const Box& box, Random& random);

// In 256 bits, by a search of every simplex.
std::vector<Real> ExactValues(const PiecewiseLinear& map, std::span<const Real> point);
std::vector<Real> ExactValues(const Graph& graph, std::span<const double> point);

}  // namespace simplexnet::test
