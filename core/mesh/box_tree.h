#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// A balanced tree of bounding boxes. Threads may share its const methods. Network files hold its
// arrays, so their layout must stay.
struct BoxTree {
  BoxTree() = default;
  // `boxes` is [count, dimension], all finite. Once `stop` says so, the tree is left unfinished.
  BoxTree(int dimension, std::span<const Interval> boxes, const std::function<bool()>& stop = {});

  // Calls `visit` with the row of each box that meets `box`, in a fixed order, until it returns
  // false. Returns whether it never did.
  bool Search(std::span<const Interval> box, absl::FunctionRef<bool(uint32_t)> visit) const;

  // The same for the boxes that enter(sides) accepts at every node on the way. Of two children,
  // the second goes first if prefer(its sides, the other's).
  template <class Enter, class Prefer, class Visit>
  bool Descend(const Enter& enter, const Prefer& prefer, const Visit& visit) const {
    const size_t n = dimension();
    const auto from = [&](const auto& self, size_t node, size_t first, size_t count) -> bool {
      if (!enter(&nodes[node * n])) return true;
      if (count == 1) return visit(rows[first]);
      const size_t half = count / 2, left = node + 1, right = node + 2 * half;
      if (prefer(&nodes[right * n], &nodes[left * n])) {
        return self(self, right, first + half, count - half) && self(self, left, first, half);
      }
      return self(self, left, first, half) && self(self, right, first + half, count - half);
    };
    return rows.empty() || from(from, 0, 0, rows.size());
  }

  size_t dimension() const { return nodes.size() / (2 * rows.size() - 1); }

  std::vector<uint32_t> rows;  // In the order of the leaves.
  // [2 count - 1, dimension]. The root comes first. A node is followed by the subtree over the
  // first half of its rows, rounded down, and that by the subtree over the rest.
  std::vector<Interval> nodes;
};

}  // namespace simplexnet
