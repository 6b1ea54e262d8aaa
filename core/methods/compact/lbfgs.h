#pragma once

#include <vector>

#include "absl/functional/function_ref.h"

namespace simplexnet::compact {

// Limited-memory BFGS with backtracking, for objectives that are infinite in places and only
// roughly smooth. Library versions sum in an order that depends on the vector target, and their
// line searches treat both traits as failures.
class Lbfgs {
 public:
  using Vector = std::vector<double>;

  struct Options {
    int evaluations = 0;
    double first_scale = 1;   // A guess at the inverse of the curvature.
    double longest_step = 1;  // In any one variable.
    double least_gain = 0;    // Stops when steps gain less than this on average.
  };

  // Starts at 0. `gradient` is asked for at the point that `value` was last given. The last call
  // of `value` is at the best point found.
  void Minimize(int size, const Options& options, absl::FunctionRef<double(const Vector&)> value,
                absl::FunctionRef<void(Vector&)> gradient);

 private:
  static constexpr int kMemory = 6;

  struct Pair {
    Vector step, change;
    double curvature = 0, coefficient = 0;
  };

  void FindDirection(int pairs, double scale);

  Pair pairs_[kMemory];
  Vector x_, trial_, gradient_, next_gradient_, direction_;
};

}  // namespace simplexnet::compact
