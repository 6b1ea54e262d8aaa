#pragma once

#include <map>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "core/proof/split.h"

namespace simplexnet::layered {

// How products are written. One of factors that keep their signs can be exp of a sum of logs, which
// takes a unit for each factor and one more. Any can be differences of squares, which takes two
// units for each multiplication. Which needs fewer simplices depends on the ranges.
struct Strategy {
  int fewest_for_logs = 2;   // Factors.
  std::set<int> exceptions;  // Go the other way at these choices, counted as they come.
};

struct Rewriting {
  int choices = 0;
  // The nodes that cannot be taken apart, with the few nodes of which each is a function.
  std::map<int, std::vector<int>> opaque;
};

// The node of which `node` is a function of one variable: the one base that its arguments have, if
// that is bounded, and else itself. `bases` has those of its arguments. A constant's is -1.
int BaseOf(const Expressions& all, int node, const std::vector<int>& bases);

// Takes steps until the goals are made of sums, functions of one argument and opaque nodes.
absl::StatusOr<Rewriting> Rewrite(Split& split, const Strategy& strategy,
                                  std::span<const std::string> names, const Interrupt& interrupt);

}  // namespace simplexnet::layered
