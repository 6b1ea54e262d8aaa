#include "core/mesh/lattice.h"

#include <array>
#include <numeric>

#include "core/interrupt.h"
#include "core/mesh/dimensions.h"
#include "core/numeric/interrupt_scope.h"

namespace simplexnet {

double Lattice::ToLattice(int axis, double x) const {
  const double lower = box.lower[axis];
  if (!graded(axis)) return (x - lower) / (box.upper[axis] - lower) * cells[axis];
  const std::vector<double>& faces = knots[axis];
  const auto knot = std::upper_bound(faces.begin() + 1, faces.end() - 1, x) - 1;
  return (knot - faces.begin()) + (x - knot[0]) / (knot[1] - knot[0]);
}

std::vector<AxisOrder> AxisOrders(int n) {
  AxisOrder order = {};
  std::iota(order.begin(), order.begin() + n, 0);
  std::vector<AxisOrder> orders;
  do {
    orders.push_back(order);
  } while (std::next_permutation(order.begin(), order.begin() + n));
  return orders;
}

double CellCount(std::span<const uint32_t> counts) {
  double cells = 1;
  for (const uint32_t count : counts) cells *= count;
  return cells;
}

bool NextIndex(std::span<const uint32_t> counts, std::span<uint32_t> index) {
  for (size_t a = 0; a < counts.size(); ++a) {
    if (++index[a] < counts[a]) return true;
    index[a] = 0;
  }
  return false;
}

Complex KuhnGrid(const std::vector<uint32_t>& cells) {
  const int n = static_cast<int>(cells.size());
  std::vector<uint32_t> points(n), index(n);
  std::array<int64_t, kMaxDimension + 1> stride = {1};
  for (int a = 0; a < n; ++a) {
    points[a] = cells[a] + 1;
    stride[a + 1] = stride[a] * points[a];
  }
  const std::vector<AxisOrder> orders = AxisOrders(n);
  Complex grid{.dimension = n};
  size_t done = 0;
  grid.vertices.reserve(stride[n] * n);
  grid.simplices.reserve(static_cast<size_t>(CellCount(cells)) * orders.size() * (n + 1));
  do {
    for (const uint32_t t : index) grid.vertices.push_back(t);
    if (++done % kStepsPerPoll == 0) InterruptScope::StopIfInterrupted();
  } while (NextIndex(points, index));
  do {
    if (++done % kStepsPerPoll == 0) InterruptScope::StopIfInterrupted();
    int64_t even_corner = 0;
    std::array<int64_t, kMaxDimension> step;
    for (int a = 0; a < n; ++a) {
      even_corner += stride[a] * (index[a] + index[a] % 2);
      step[a] = index[a] % 2 == 0 ? stride[a] : -stride[a];
    }
    for (const AxisOrder& order : orders) {
      int64_t vertex = even_corner;
      grid.simplices.push_back(vertex);
      for (int i = 0; i < n; ++i) grid.simplices.push_back(vertex += step[order[i]]);
    }
  } while (NextIndex(cells, index));
  return grid;
}

}  // namespace simplexnet
