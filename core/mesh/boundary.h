#pragma once

#include <span>
#include <vector>

#include "core/mesh/box_tree.h"
#include "core/mesh/complex.h"
#include "core/mesh/geometry.h"

namespace simplexnet {

// The facets of a complex that belong to one simplex only.
class Boundary {
 public:
  // `neighbors` is FacetNeighbors(complex).
  Boundary(const Complex& complex, std::span<const SimplexId> neighbors);

  size_t size() const { return corners_.size(); }
  SimplexId owner(size_t facet) const { return corners_[facet] / (n_ + 1); }
  // The corner of the owner that is opposite the facet.
  int corner(size_t facet) const { return static_cast<int>(corners_[facet] % (n_ + 1)); }
  // In ascending order.
  std::span<const VertexId> vertices(size_t facet) const {
    return std::span(vertices_).subspan(facet * n_, n_);
  }

  // Finds facets by their boxes, which are widened by the complex's RoundingLengths.
  const BoxTree& tree() const { return tree_; }

 private:
  int n_;
  std::vector<size_t> corners_;
  std::vector<VertexId> vertices_;
  BoxTree tree_;
};

}  // namespace simplexnet
