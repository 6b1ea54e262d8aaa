#pragma once

#include <cstdint>
#include <vector>

#include "core/build/network.h"
#include "core/export/document/sections.h"
#include "core/proof/exports/frame.h"

namespace simplexnet::exports {

// W2 as compressed sparse rows, and W3, whose columns are the vertices of the target complex L.
struct SecondLayer {
  int64_t rows = 0;
  Section weights, indices, row_starts, third_layer;
  bool gated = false;  // Whether L has several simplices to choose from.
  // W3 W2 y, as computed, is within error[j] * ||y||_1 of the y-weighted sum of output j's values.
  std::vector<double> error;
};

// Takes memory linear in the mesh for a network with a vertex map, and constant without.
SecondLayer MakeSecondLayer(const Network& network);

}  // namespace simplexnet::exports
