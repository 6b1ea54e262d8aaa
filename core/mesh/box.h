#pragma once

#include <vector>

namespace simplexnet {

// The closed box with lower[i] <= x[i] <= upper[i].
struct Box {
  std::vector<double> lower, upper;

  int dimension() const { return static_cast<int>(lower.size()); }
  bool operator==(const Box&) const = default;
};

}  // namespace simplexnet
