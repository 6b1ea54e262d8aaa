#include "core/mesh/neighbors.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "core/interrupt.h"
#include "core/mesh/dimensions.h"
#include "core/mesh/lattice.h"
#include "core/numeric/interrupt_scope.h"

namespace simplexnet {

std::vector<SimplexId> FacetNeighbors(const Complex& complex) {
  const int corners = complex.dimension + 1;
  std::vector<SimplexId> neighbors(complex.simplices.size(), kNoSimplex);
  absl::flat_hash_map<std::array<VertexId, kMaxDimension>, size_t> unmatched;
  for (size_t corner = 0; corner < neighbors.size(); ++corner) {
    std::array<VertexId, kMaxDimension> facet = {};
    std::ranges::remove_copy(complex.simplex(corner / corners), facet.begin(),
                             complex.simplices[corner]);
    std::ranges::sort(facet);
    const auto [other, first] = unmatched.try_emplace(facet, corner);
    if (first) continue;
    neighbors[corner] = other->second / corners;
    neighbors[other->second] = corner / corners;
    unmatched.erase(other);
  }
  return neighbors;
}

// A path's inner vertex is mirrored by swapping the steps on either side of it. Its first and last
// vertices are mirrored in a wall of the cube, onto the same path in the next cube.
std::vector<SimplexId> KuhnNeighbors(const std::vector<uint32_t>& cells) {
  const int n = static_cast<int>(cells.size());
  const std::vector<AxisOrder> orders = AxisOrders(n);
  std::vector<std::array<SimplexId, kMaxDimension>> swapped(orders.size());
  for (size_t p = 0; p < orders.size(); ++p) {
    for (int i = 1; i < n; ++i) {
      AxisOrder order = orders[p];
      std::swap(order[i - 1], order[i]);
      swapped[p][i] = std::ranges::lower_bound(orders, order) - orders.begin();
    }
  }
  std::array<size_t, kMaxDimension + 1> stride = {orders.size()};
  for (int a = 0; a < n; ++a) stride[a + 1] = stride[a] * cells[a];

  std::vector<SimplexId> neighbors;
  neighbors.reserve(stride[n] * (n + 1));
  std::vector<uint32_t> index(n);
  const auto across = [&](size_t s, int a, uint32_t wall_parity) -> SimplexId {
    if (index[a] % 2 == wall_parity) return index[a] == 0 ? kNoSimplex : s - stride[a];
    return index[a] + 1 == cells[a] ? kNoSimplex : s + stride[a];
  };
  size_t first = 0;
  do {
    for (size_t p = 0; p < orders.size(); ++p) {
      neighbors.push_back(across(first + p, orders[p][0], 1));
      for (int i = 1; i < n; ++i) neighbors.push_back(first + swapped[p][i]);
      neighbors.push_back(across(first + p, orders[p][n - 1], 0));
    }
    first += orders.size();
    if (first % kStepsPerPoll < orders.size()) InterruptScope::StopIfInterrupted();
  } while (NextIndex(cells, index));
  return neighbors;
}

}  // namespace simplexnet
