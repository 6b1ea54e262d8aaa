#include "core/mesh/boundary.h"

#include <algorithm>
#include <iterator>

#include "core/mesh/neighbors.h"

namespace simplexnet {

Boundary::Boundary(const Complex& complex, std::span<const SimplexId> neighbors)
    : n_(complex.dimension), tree_(n_, {}) {
  const Coordinates rounding = RoundingLengths(complex);
  std::vector<Interval> boxes;
  for (size_t corner = 0; corner < neighbors.size(); ++corner) {
    if (neighbors[corner] != kNoSimplex) continue;
    corners_.push_back(corner);
    std::ranges::remove_copy(complex.simplex(corner / (n_ + 1)), std::back_inserter(vertices_),
                             complex.simplices[corner]);
    std::sort(vertices_.end() - n_, vertices_.end());
    const Sides box = BoxAround(complex, vertices(size() - 1), rounding);
    boxes.insert(boxes.end(), box.begin(), box.begin() + n_);
  }
  tree_ = BoxTree(n_, boxes);
}

}  // namespace simplexnet
