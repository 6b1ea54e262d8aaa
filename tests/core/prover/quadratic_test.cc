#include "core/enclosure/quadratic.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace simplexnet {
namespace {

// The true maximum: the best critical point of any face, in extended precision.
long double Maximum(const Quadratic& q, int n) {
  const auto entry = [&](int i, int j) -> long double {
    if (i == j) return q.corners[i];
    return (0.0L + q.corners[i] + q.corners[j] +
            q.edges[EdgeIndex(std::min(i, j), std::max(i, j))]) /
           2;
  };
  long double best = -INFINITY;
  for (int face = 1; face < 2 << n; ++face) {
    int ids[kMaxCorners], k = 0;
    for (int i = 0; i <= n; ++i) {
      if (face >> i & 1) ids[k++] = i;
    }
    long double rows[kMaxCorners + 1][kMaxCorners + 2] = {};  // B l = M, sum l = 1.
    for (int r = 0; r < k; ++r) {
      for (int c = 0; c < k; ++c) rows[r][c] = entry(ids[r], ids[c]);
      rows[r][k] = -1;
      rows[k][r] = rows[k][k + 1] = 1;
    }
    for (int p = 0; p <= k; ++p) {
      for (int r = p + 1; r <= k; ++r) {
        if (std::abs(rows[r][p]) > std::abs(rows[p][p])) std::swap(rows[r], rows[p]);
      }
      for (int r = 0; r <= k; ++r) {
        const long double factor = r == p ? 0 : rows[r][p] / rows[p][p];
        for (int c = p; c <= k + 1; ++c) rows[r][c] -= factor * rows[p][c];
      }
    }
    long double l[kMaxCorners], sum = 0, value = 0;
    for (int r = 0; r < k; ++r) sum += l[r] = std::abs(rows[r][k + 1] / rows[r][r]);
    for (int r = 0; r < k; ++r) {
      for (int c = 0; c < k; ++c) value += l[r] * l[c] * entry(ids[r], ids[c]) / (sum * sum);
    }
    if (value > best) best = value;
  }
  return best;
}

TEST(QuadraticTest, BoundsTheMaximumTightly) {
  std::mt19937 random(7);
  std::normal_distribution<double> normal;
  for (int n = 1; n <= kMaxDimension; ++n) {
    const int trials = 12'000 >> n;
    int loose = 0;
    for (int trial = 0; trial < trials; ++trial) {
      // The interpolation error of a quadric with some signature, or arbitrary coefficients.
      double points[kMaxCorners][kMaxDimension];
      Quadratic q;
      for (int j = 0; j <= n; ++j) {
        for (double& x : points[j]) x = trial % 5 == 0 ? random() % 2 : normal(random);
        q.corners[j] = trial % 2 == 0 ? 0 : 0.3 * normal(random);
        for (int i = 0; i < j; ++i) {
          double edge = 0;
          for (int a = 0; a < n; ++a) {
            edge += (a < trial % 3 ? -1 : 1) * std::pow(points[i][a] - points[j][a], 2);
          }
          q.edges[EdgeIndex(i, j)] = trial % 7 == 0 ? 1 + normal(random) : edge;
        }
      }
      const long double maximum = Maximum(q, n);
      const double bound = UpperBound(q, n);
      ASSERT_GE(bound, maximum) << "n = " << n << ", trial " << trial;
      loose += bound > maximum + (n > 2 ? 0.02 * (1 + std::abs(maximum)) : 0) + 1e-10;
    }
    EXPECT_LE(loose, n > 2 ? trials / 20 : 0) << "n = " << n;
  }
}

TEST(QuadraticTest, IsInfiniteWithACoefficient) {
  EXPECT_EQ(UpperBound({{0, 0, 0}, {1, INFINITY, 1}}, 2), INFINITY);
  EXPECT_EQ(UpperBound({{0, NAN}, {1}}, 1), INFINITY);
}

}  // namespace
}  // namespace simplexnet
