#include "core/mesh/difference.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/random.h"

namespace simplexnet {
namespace {

// Two segments leave the origin at a small angle, and the function rises along one of them.
TEST(Difference, IsTheRiseUpToWhereAWedgeOutgrowsTheReach) {
  for (const double angle : {0.5, 0x1p-20, 0x1p-45}) {
    const double tip[] = {0, 0}, lower[] = {1, 0}, upper[] = {1, angle};
    const AffinePiece rising = {2, {tip, upper}, {0, 3}}, flat = {2, {tip, lower}, {0, 0}};
    const Coordinates reach = {0x1p-60, 0x1p-60};
    EXPECT_DOUBLE_EQ(LargestDifference(rising, flat, 2, reach, 0), 3 * reach[1] / angle);
    EXPECT_NEAR(LargestDifference(flat, rising, 2, reach, 0), 0, 1e-300);
  }
}

TEST(Difference, KnowsWhenPiecesAreOutOfReach) {
  const double p[] = {0, 0}, q[] = {1, 1}, r[] = {0, 0.25}, s[] = {1, 1.25};
  const AffinePiece a = {2, {p, q}, {5, 5}}, b = {2, {r, s}, {1, 1}};
  EXPECT_EQ(LargestDifference(a, b, 2, {0.12, 0.12}, HUGE_VAL), -HUGE_VAL);
  EXPECT_DOUBLE_EQ(LargestDifference(a, b, 2, {0.125, 0.125}, 0), 4);
}

TEST(Difference, BoundsRandomPairsAndFloat64IsNearlyExact) {
  test::Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const int n = 1 + trial % kMaxDimension;
    std::array<std::array<Coordinates, kMaxCorners>, 2> corners;
    std::array<AffinePiece, 2> pieces;
    Coordinates reach{};  // First p - q, for a random point of each piece.
    double difference = 0;
    for (const int side : {0, 1}) {
      AffinePiece& piece = pieces[side];
      piece.count = 1 + random.Below(n + 1);
      double left = 1;
      for (int i = 0; i < piece.count; ++i) {
        const double weight = i + 1 == piece.count ? left : left * random.Uniform();
        left -= weight;
        piece.points[i] = corners[side][i].data();
        piece.values[i] = random.Uniform();
        difference += (1 - 2 * side) * weight * piece.values[i];
        for (int a = 0; a < n; ++a) {
          corners[side][i][a] = random.Uniform();
          reach[a] += (1 - 2 * side) * weight * corners[side][i][a];
        }
      }
    }
    for (double& side : reach) side = std::abs(side) + 1e-12;
    const double exact = LargestDifference(pieces[0], pieces[1], n, reach, -HUGE_VAL);
    EXPECT_GE(exact, difference - 1e-14);
    EXPECT_NEAR(LargestDifference(pieces[0], pieces[1], n, reach, HUGE_VAL), exact, 1e-9);
  }
}

}  // namespace
}  // namespace simplexnet
