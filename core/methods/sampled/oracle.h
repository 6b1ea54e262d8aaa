#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/problem/problem.h"

namespace simplexnet {

// A function that can only be evaluated.
struct Oracle {
  // From points, [count, n], to values, [count, m]. A build passes no point twice. An error ends
  // the build; ResourceExhausted gains a word on the error that was reached.
  std::function<absl::StatusOr<std::vector<double>>(std::span<const double> points)> evaluate;
  // How many points it will take in all. A build that is sure to need more is refused at once.
  int64_t most_points = int64_t{1} << 31;
};

// Refuses a value, [m], that no build can use, and names its point.
absl::Status CheckSample(const Problem& problem, std::span<const double> point,
                         std::span<const double> value);

}  // namespace simplexnet
