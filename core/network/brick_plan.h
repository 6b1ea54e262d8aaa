#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/mesh/lattice.h"

namespace simplexnet {

// Which bricks there are, before any holds values. A nested brick has a table too, from which its
// children take their corners; those tables are scratch, and are counted apart.
struct BrickPlan {
  struct Node {
    uint32_t table = 0;     // The first entry.
    uint32_t children = 0;  // The first node, if it is nested.
    uint16_t level = 0;
    uint8_t depth = 0;
    bool nested = false;
  };

  Node top;
  std::vector<Node> nodes;
  int deepest = 0;
  double entries = 0, scratch_entries = 0;
};

// Keeps the tables within a small multiple of the vertices, and nests as few points as it can.
absl::StatusOr<BrickPlan> PlanBricks(const Complex& mesh, const Lattice& lattice, int outputs);

}  // namespace simplexnet
