#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "core/enclosure/sampler.h"
#include "core/methods/simplicial/simplicial.h"

namespace simplexnet {

// Measures the diameter of a simplex's image under a map, or of the simplex itself, from its
// vertices and the midpoints of its edges. One per thread.
class Diameter {
 public:
  explicit Diameter(const std::optional<Formula>& map)
      : map_(map), outputs_(map ? map->outputs() : 0) {}

  // `corners` is [n + 1, n].
  double Of(std::span<const double> corners, int n);
  double Of(const Complex& complex, SimplexId s);

 private:
  std::optional<Sampler> map_;
  int outputs_;
  std::vector<double> corners_, points_, images_;
};

// A lower bound, up to `most`, on the barycentric subdivisions after which no simplex has a
// positive `excess`. It follows only the few simplices that have the most, so it is quick.
using Excess = absl::FunctionRef<absl::Status(const Complex&, std::span<double>)>;
absl::StatusOr<int> RoundsAtLeast(Complex complex, Excess excess, int most);

// The function in the coordinates of L.
Formula IntoMesh(const Task& task, const Chart& target);

SimplicialSize PredictSize(const SimplicialTask& job, const Chart& target);

}  // namespace simplexnet
