// Functions that need long, thin simplices in some places only.

#include <algorithm>
#include <cmath>

#include "core/mesh/lattice.h"
#include "core/network/bricks.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

const Expression kX = Expression::Variable(0, "x"), kY = Expression::Variable(1, "y");

Expression Call(std::string_view name, const Expression& a) { return Expression::Call(name, {a}); }
Expression Power(const Expression& a, double exponent) {
  return Call("exp", exponent * Call("log", a));
}

// Builds it, on one side or with no shifts now and then. Counts the graded and the tight ones.
struct Tally {
  int graded = 0, tight = 0;

  void Try(const RandomFormula& function, double relative, uint64_t seed) {
    Problem problem = ProblemOf(function);
    problem.tolerance.relative = relative;
    if (seed % 4 == 1) problem.tolerance.side = seed % 8 == 1 ? Side::kBelow : Side::kAbove;
    problem.interpolate = seed % 4 == 2;
    const absl::StatusOr<Network> network = Build(problem, {.threads = 1});
    ASSERT_TRUE(network.ok()) << Command(problem) << network.status();
    graded += network->evaluator().bricks()->lattice.graded();
    tight += ExpectSound(problem, *network, function, seed) > -0.1;
  }
};

TEST(GradedGrids, KeepARelativeToleranceOverDecades) {
  Tally tally;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const auto power = [&](const Expression& a) { return Power(a, random.Uniform(-1.5, 1.5)); };
    const Expression product = random.Pick({-3.0, 0.5}) * power(kX) * power(kY);
    const double relative = random.Pick({0.4, 0.2, 0.05, 0.02});
    tally.Try(
        {.variables = {"x", "y"},
         .box = {{random.Uniform(1e-3, 1), 2}, {1e3, random.Uniform(5, 300)}},
         .outputs = {seed % 3 == 0 ? product * (1 + Call("abs", Call("log", kY / 4))) : product},
         .tolerances = {random.Pick({0.0, 1e-4})}},
        relative, seed);
  }
  EXPECT_GE(tally.graded, 12);
  EXPECT_GE(tally.tight, 8);
}

TEST(GradedGrids, KeepTheirBoundInLayersAndAtRoots) {
  Tally tally;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const double lower = random.Pick({0.0, -3.0, 1024.0}), place = lower + random.Uniform(0, 1);
    const Expression along = seed % 3 == 0   ? Call("sqrt", kX - lower)
                             : seed % 3 == 1 ? Call("tanh", 300 * (kX - place))
                                             : Call("exp", 200 * (kX - (lower + 1)));
    tally.Try({.variables = {"x", "y"},
               .box = {{lower, 0}, {lower + 1, 1}},
               .outputs = {along + Call("exp", random.Uniform(-3, 1) * kY)},
               .tolerances = {random.Pick({2e-3, 3e-4})},
               .witnesses = {{place, 0.5}}},
              0, seed);
  }
  EXPECT_GE(tally.graded, 10);
  EXPECT_GE(tally.tight, 6);
}

// Strips of two triangles or of six tetrahedra, along an axis or slanted. Their own bisection would
// need far more than the limit.
TEST(ThinMeshes, AreReshapedAndKeepTheirBound) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const int n = seed % 4 == 3 ? 3 : 2;
    const double length = random.Uniform(20, 60), width = random.Pick({1e-2, 1e-4, 1e-6});
    const double slant = seed % 2 == 0 ? random.Uniform(0.1, 1) : 0;
    Complex strip = KuhnGrid(std::vector<uint32_t>(n, 1));
    for (size_t i = 0; i < strip.vertices.size(); i += n) {
      strip.vertices[i] *= length;
      for (int a = 1; a < n; ++a)
        strip.vertices[i + a] = width * strip.vertices[i + a] + slant * strip.vertices[i];
    }
    const double tolerance = n == 3 ? 0.02 : 0.005;
    Problem problem = {.formula = "sin(x)*cos(y/4)+y",
                       .variables = {"x", "y", "z"},
                       .domain = Triangulation{strip},
                       .tolerance = {{tolerance}}};
    problem.variables.resize(n);
    const absl::StatusOr<Network> network = Build(problem, {.limits = {.max_simplices = 4000}});
    ASSERT_TRUE(network.ok()) << seed << ": " << network.status();
    std::vector<double> points, values(20'000);
    for (size_t i = 0; i < values.size(); ++i) {
      const double x = random.Uniform(0, length);
      points.push_back(x);
      for (int a = 1; a < n; ++a)
        points.push_back(slant * x + width * std::clamp(random.Uniform(-0.2, 1.2), 0.0, 1.0));
    }
    ASSERT_TRUE(network->Evaluate(points, values).ok()) << seed;
    long double largest = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const long double x = points[i * n], y = points[i * n + 1];
      largest = std::max(largest, std::abs(std::sin(x) * std::cos(y / 4) + y - values[i]));
    }
    EXPECT_LE(largest, network->certificate.error_bounds[0]) << seed;
    EXPECT_GT(largest, tolerance / 4) << seed;
  }
}

}  // namespace
}  // namespace simplexnet::test
