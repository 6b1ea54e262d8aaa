#include "core/mesh/gradients.h"

#include <cmath>
#include <utility>

#include "core/mesh/unroll.h"
#include "core/numeric/rounding.h"

namespace simplexnet {
namespace {

// Gauss-Jordan in place, on the matrix whose rows are the edges from corner 0. A pivot is chosen
// among the entries of one axis, so the axes' units do not matter. Eigen's inverse would round
// differently from one vector target to the next.
template <int N>
void Invert(const double* const* corners, double* gradients) {
  std::array<std::array<double, N>, N> rows;
  std::array<int, N> corner_of;
  SN_UNROLL
  for (int i = 0; i < N; ++i) {
    corner_of[i] = i + 1;
    SN_UNROLL
    for (int a = 0; a < N; ++a) rows[i][a] = corners[i + 1][a] - corners[0][a];
  }
  SN_UNROLL
  for (int a = 0; a < N; ++a) {
    SN_UNROLL
    for (int i = a + 1; i < N; ++i) {
      if (std::abs(rows[i][a]) <= std::abs(rows[a][a])) continue;
      std::swap(rows[i], rows[a]);
      std::swap(corner_of[i], corner_of[a]);
    }
    const double scale = 1 / std::exchange(rows[a][a], 1);
    SN_UNROLL
    for (int c = 0; c < N; ++c) rows[a][c] *= scale;
    SN_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i == a) continue;
      const double factor = std::exchange(rows[i][a], 0);
      SN_UNROLL
      for (int c = 0; c < N; ++c) rows[i][c] -= factor * rows[a][c];
    }
  }
  SN_UNROLL
  for (int a = 0; a < N; ++a) {
    double sum = 0;
    SN_UNROLL
    for (int i = 0; i < N; ++i) {
      gradients[corner_of[i] * N + a] = rows[a][i] + 0.0;
      sum += rows[a][i];
    }
    gradients[a] = 0.0 - sum;
  }
}

}  // namespace

void BarycentricGradients(const double* const* corners, int n, double* gradients) {
  WithDimension(n, [&](auto dimension) { Invert<dimension>(corners, gradients); });
}

}  // namespace simplexnet
