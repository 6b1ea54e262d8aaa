#include "core/mesh/box_tree.h"

#include <oneapi/tbb/parallel_invoke.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/mesh/unroll.h"

namespace simplexnet {
namespace {

template <int N>
struct Item {
  std::array<Interval, N> sides;
  uint32_t row;
};

template <int N>
void Fill(Interval* node, std::span<Item<N>> items, const std::function<bool()>& stop) {
  const bool large = items.size() > 8192;
  if (large && stop && stop()) return;
  std::array<Interval, N> hull = items[0].sides;
  std::array<double, N> widths{};
  for (const Item<N>& item : items) {
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      hull[a] = Hull(hull[a], item.sides[a]);
      widths[a] += item.sides[a].hi - item.sides[a].lo;
    }
  }
  std::ranges::copy(hull, node);
  if (items.size() == 1) return;

  // Split across the axis along which the most boxes fit, so that units do not matter.
  int axis = 0;
  double most = 0;
  for (int a = 0; a < N; ++a) {
    if (const double fit = (hull[a].hi - hull[a].lo) / widths[a]; fit > most) most = fit, axis = a;
  }
  const size_t half = items.size() / 2;
  std::ranges::nth_element(items, items.begin() + half, {}, [axis](const Item<N>& item) {
    return std::pair(item.sides[axis].lo + item.sides[axis].hi, item.row);
  });
  const auto left = [&] { Fill<N>(node + N, items.first(half), stop); };
  const auto right = [&] { Fill<N>(node + 2 * half * N, items.subspan(half), stop); };
  if (large) return tbb::parallel_invoke(left, right);
  left();
  right();
}

}  // namespace

BoxTree::BoxTree(int dimension, std::span<const Interval> boxes, const std::function<bool()>& stop)
    : rows(boxes.size() / dimension) {
  if (rows.empty()) return;
  nodes.resize(2 * boxes.size() - dimension);
  WithDimension(dimension, [&](auto n) {
    std::vector<Item<n>> items(rows.size());
    for (uint32_t row = 0; row < items.size(); ++row) {
      std::copy_n(&boxes[size_t{row} * n], int{n}, items[row].sides.begin());
      items[row].row = row;
    }
    Fill<n>(nodes.data(), items, stop);
    std::ranges::transform(items, rows.begin(), &Item<n>::row);
  });
}

bool BoxTree::Search(std::span<const Interval> box, absl::FunctionRef<bool(uint32_t)> visit) const {
  const size_t n = dimension();
  const auto meets = [&](const Interval* sides) {
    bool all = true;
    for (size_t a = 0; a < n; ++a) all &= (sides[a].lo <= box[a].hi) & (box[a].lo <= sides[a].hi);
    return all;
  };
  return Descend(meets, [](const Interval*, const Interval*) { return false; }, visit);
}

}  // namespace simplexnet
