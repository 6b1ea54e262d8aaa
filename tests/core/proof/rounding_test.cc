// The small pieces of the proof that round, each against MPFR.

#include <gtest/gtest.h>

#include "core/mesh/geometry.h"
#include "core/numeric/rounding.h"
#include "core/proof/drift.h"
#include "core/proof/exports/forward_bound.h"
#include "core/proof/packed.h"
#include "core/proof/sample_proof.h"
#include "core/proof/simplex_proof.h"
#include "tests/support/forgery.h"
#include "tests/support/random.h"
#include "tests/support/real.h"

namespace simplexnet {
namespace {

using test::Real;

constexpr int kTrials = 300;

TEST(Rounding, NormsAndPackedBoundsGoOutward) {
  test::Random random(1);
  const Allowance allowance({{1}}, 2);
  for (int i = 0; i < kTrials; ++i) {
    const double a = random.Uniform(), b = random.Uniform();
    const Real norm = Real::Of(mpfr_hypot, a, b);
    EXPECT_TRUE(allowance.Norm({{Interval::Point(a), Interval::Point(b)}}, 0) >= norm);
    EXPECT_TRUE(exports::EuclideanBound({a, b}) >= norm);
    EXPECT_TRUE(PackedInterval({-a, b}).get().Contains(Interval{-a, b}));
    EXPECT_TRUE(Inflate(a * kRoundoff) >= Real(a) * (Real(1) / (Real(1) - kRoundoff) - 1));
    const Certificate moved =
        test::ForgedCertificate(Basis::kProven, {0.5}).OfMovedValues({{0.0, 0.0}}, {{a, b}}, 2);
    EXPECT_TRUE(moved.error_bounds[0] >= norm + 0.5);
  }
}

TEST(Rounding, BarycentricCoordinatesAreWithinTheirBounds) {
  test::Random random(2);
  for (int i = 0; i < kTrials; ++i) {
    Complex mesh = {2, std::vector<double>(6), {0, 1, 2}};
    for (double& x : mesh.vertices) x = random.Uniform();
    Gradients gradients;
    BarycentricGradients(mesh, 0, gradients.data());
    const double residual = exports::Frame(mesh, 0).residual();
    for (int j = 0; j < 3; ++j) {
      const std::span<const double> x = mesh.vertex(2), origin = mesh.vertex(0);
      const Real exact = Real(j == 0) + gradients[2 * j] * (Real(x[0]) - origin[0]) +
                         gradients[2 * j + 1] * (Real(x[1]) - origin[1]);
      const Interval enclosure = BarycentricCoordinate(mesh, 0, gradients, j, x);
      EXPECT_TRUE(enclosure.lo <= exact && exact <= enclosure.hi);
      EXPECT_TRUE(Real::Of(mpfr_abs, exact - (j == 2)) <= residual);
    }
  }
}

TEST(Rounding, DriftCountsAtTheNetworksSlope) {
  const auto evaluator = Evaluator::OnMesh({{1, {0, 1}, {0, 1}}, 1, {0, 1000}}).value();
  EXPECT_GE(DriftError(Box{{0}, {1}}, *evaluator, 1e-9, {{1e-9, 1e-9}}, {})->bound, 1e-6);
}

// The map rises by 1 over the sliver's width, and over its length.
TEST(Rounding, DriftCountsAtTheSlopeAlongEachAxis) {
  const Complex sliver = {2, {0, 0, 1e-6, 0, 0, 1}, {0, 1, 2}};
  const auto evaluator = Evaluator::OnMesh({sliver, 1, {0, 1, 1}}).value();
  const std::vector<double> drifts = {1e-15, 1e-9, 1e-15, 1e-9, 1e-15, 1e-9};
  const double bound = DriftError(sliver, *evaluator, LongestDrift(drifts), drifts, {})->bound;
  EXPECT_GE(bound, 2e-9);
  EXPECT_LE(bound, 2e-8);
}

// The map is exact, so its whole error is the margin for the evaluator.
TEST(Rounding, ASimplexCountsItsMargin) {
  const std::vector<std::string> names = {"x"};
  const Task task = {Formula::Parse("x", names).value(), Box{{0}, {3}}, {{1e-3}}};
  const BuildOptions options;
  SimplexProof proof(task, options);
  const SimplexCorners corners({{1, {0, 3}, {0, 1}}, 1, {0, 3}}, 0, {{0.0, 0.0}});
  EXPECT_TRUE(proof.Prove(corners, {{0.9e-3}}, 16));
  EXPECT_FALSE(proof.Prove(corners, {{1.1e-3}}, 16));
}

TEST(Rounding, ADeclarationIsReachedByAConeAndAParabola) {
  EXPECT_GE(ErrorWithin({.lipschitz = 1}, {{6.0, 8.0}}), 5);
  EXPECT_GE(ErrorWithin({.curvature = 2}, {{2.0}}), 1);
}

}  // namespace
}  // namespace simplexnet
