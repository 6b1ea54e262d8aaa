// Functions that need long, thin simplices in some places only.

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

}  // namespace
}  // namespace simplexnet::test
