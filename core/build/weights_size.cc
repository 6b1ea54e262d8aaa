#include "core/build/weights_size.h"

#include <algorithm>

#include "core/mesh/dimensions.h"

namespace simplexnet {

double WeightsFileBytes(const WeightCounts& counts) {
  const double n = counts.inputs, m = counts.outputs;
  const double columns = counts.simplices * (n + 1);
  double rows = m + 1, per_column = m + 1;
  if (counts.target_simplices > 0) {
    rows *= counts.target_simplices;
    // A vertex of a Kuhn grid lies in (m + 1)! simplices.
    per_column = std::min(counts.target_simplices, Factorial(counts.outputs + 1));
  }
  return 8 * (columns * (n + 2 + 2 * per_column) + rows * (m + 1) + 1 + counts.vertices * (n + m));
}

}  // namespace simplexnet
