#pragma once

#include <vector>

#include "absl/status/status.h"
#include "core/mesh/complex.h"

namespace simplexnet {

// How often the domain's complex K (t1) and the target's complex L (t2) are subdivided.
struct Rounds {
  int domain = 0, target = 0;

  bool operator==(const Rounds&) const = default;
};

// The paper's second layer: the complex L, and for each vertex of the mesh its image in L.
struct VertexMap {
  Complex target;
  std::vector<VertexId> images;
  Rounds rounds;
};

// The coordinates of each vertex's image, [vertex_count, m].
std::vector<double> ValuesOf(const VertexMap& map);

// Refuses a map that sends the vertices of some simplex of `mesh` to no one simplex of its target.
// That simplex goes to `culprit`.
absl::Status CheckSimplicial(const Complex& mesh, const VertexMap& map,
                             SimplexId* culprit = nullptr);

}  // namespace simplexnet
