#pragma once

#include <vector>

#include "core/methods/compact/mesh.h"

namespace simplexnet::compact {

// The planes, or walls, that hold a domain's boundary facets. Every boundary facet of a mesh has a
// wall that all its corners list. Sliding a vertex within its walls, or merging it into one that
// lists them too, sweeps no volume. So while every cell stays positive, the cells tile the domain.
class Walls {
 public:
  // Finds the walls of a mesh and lists them in its vertices.
  explicit Walls(Mesh& mesh);

  using Basis = absl::InlinedVector<Point, kMaxCompactInputs>;

  // The directions in which the vertex may move.
  Basis Directions(const Vertex& vertex) const;

  // Puts a new or moved vertex back on its slanted wall, so that rounding does not pile up.
  void Snap(Vertex& vertex) const;

  // Per axis, how far a snapped vertex may be from a point that is exactly on its walls.
  Point Drift(const Vertex& vertex) const;

  const Bounds& bounds() const { return bounds_; }

 private:
  // Facets across an axis share a wall. Slanted ones are seldom exactly coplanar, so each is a wall
  // of its own, and its corners stay where the user put them.
  struct Wall {
    int axis = -1;                // Of one that is not slanted.
    std::vector<Vertex> corners;  // Of one that is.
  };

  // The corners of the slanted facet, or of its edge, that holds the vertex. Empty if none does.
  Basis Carrier(const Vertex& vertex) const;

  int dimension_;
  std::vector<Wall> walls_;
  Bounds bounds_;
};

WallSet CommonWalls(const WallSet& a, const WallSet& b);

}  // namespace simplexnet::compact
