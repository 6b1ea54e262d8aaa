#include "core/network/norm_bound.h"

#include <array>

#include "core/mesh/dimensions.h"

namespace simplexnet {

void NormBound::Tighten(const double* matrix, int rows, int columns, double bound, double slack) {
  double scale = 0;
  bool finite = std::isfinite(slack);
  for (int i = 0; i < rows * columns; ++i) {
    scale = std::max(scale, std::abs(matrix[i]));
    finite &= std::isfinite(matrix[i]);
  }
  if (!finite || scale == 0) {
    largest_ = std::max(largest_, finite ? slack : HUGE_VAL);
    return;
  }

  using Square = std::array<std::array<double, kMaxDimension>, kMaxDimension>;
  Square gram{};
  for (int r = 0; r < rows; ++r) {
    std::array<double, kMaxDimension> row{};
    for (int i = 0; i < columns; ++i) row[i] = matrix[r * columns + i] / scale;
    for (int i = 0; i < columns; ++i) {
      for (int j = 0; j < columns; ++j) gram[i][j] += row[i] * row[j];
    }
  }
  double gershgorin = 0;
  for (int i = 0; i < columns; ++i) {
    double sum = 0;
    for (int j = 0; j < columns; ++j) sum += std::abs(gram[i][j]);
    gershgorin = std::max(gershgorin, sum);
  }
  bound = std::min(bound, scale * std::sqrt(gershgorin));

  // For each k, norm^(2^k) <= trace(gram^(2^(k-1))). Each power is rescaled to trace 1.
  for (int k = 1; k <= 11 && bound + slack > largest_; ++k) {
    double trace = 0;
    for (int i = 0; i < columns; ++i) trace += gram[i][i];
    double root = trace;
    for (int i = 0; i < k; ++i) root = std::sqrt(root);
    scale *= root;
    bound = std::min(bound, scale);
    if (k > 1 && trace > 1 - 0x1p-40) break;
    Square squared{};
    for (int i = 0; i < columns; ++i) {
      for (int j = 0; j < columns; ++j) {
        for (int l = 0; l < columns; ++l) squared[i][j] += gram[i][l] * gram[l][j];
        squared[i][j] /= trace * trace;
      }
    }
    gram = squared;
  }
  largest_ = std::max(largest_, bound + slack);
}

}  // namespace simplexnet
