#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/mesh/complex.h"
#include "core/mesh/dimensions.h"

namespace simplexnet {

// A complex in which any edge can be split, and a vertex that a split made can be merged into a
// neighbour. Both keep it conforming and, up to rounding, keep what it covers.
class EditableMesh {
 public:
  explicit EditableMesh(const Complex& complex);

  // Ids are not used again. A simplex that was replaced keeps its vertices.
  const Complex& all() const { return all_; }
  bool alive(SimplexId s) const { return alive_[s]; }
  size_t size() const { return size_; }
  std::span<const SimplexId> star(VertexId v) const { return stars_[v]; }
  bool Holds(SimplexId s, VertexId v) const;

  // Adds a vertex midway along an edge, and two new simplices for each around it.
  void Split(VertexId a, VertexId b);

  // Whether v may move to w: that keeps the boundary, and flattens no simplex that stays.
  bool CanMerge(VertexId v, VertexId w) const;
  // Replaces the star of v by new simplices that have w in its place.
  void Merge(VertexId v, VertexId w);

  using Ids = std::array<VertexId, kMaxCorners>;
  Ids IdsOf(SimplexId s) const { return With(s, 0, 0); }
  Ids With(SimplexId s, VertexId old_vertex, VertexId new_vertex) const;

  // The simplices that are alive.
  Complex Extract() const;

 private:
  void Add(const Ids& ids, double fullness);
  double FullnessWith(SimplexId s, VertexId v, VertexId w) const;
  void Remove(SimplexId s);

  Complex all_;
  size_t given_vertices_, size_ = 0;
  std::vector<bool> alive_;
  std::vector<double> fullness_;  // The share of each simplex's volume that merges have left it.
  std::vector<std::vector<SimplexId>> stars_;
  std::vector<std::vector<uint32_t>> facets_;  // The given boundary facets at each vertex, rising.
};

}  // namespace simplexnet
