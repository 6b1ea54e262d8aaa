#include "core/proof/shape.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "core/build/claims.h"
#include "core/problem/canonical.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

// Each piece that rises or falls must do so with the function, in MPFR.
void ExpectDirections(const Network& network, const RandomFormula& function, Random& random) {
  const PiecewiseLinear& map = network.map();
  const double slack = Shape::kResolution * (function.box.upper[0] - function.box.lower[0]);
  for (size_t s = 0; s < map.mesh.simplex_count(); s += 1 + map.mesh.simplex_count() / 40) {
    const size_t from = map.mesh.simplex(s)[0], to = map.mesh.simplex(s)[1];
    const double start = map.mesh.vertices[from], width = map.mesh.vertices[to] - start;
    if (std::abs(width) < 1000 * slack) continue;
    for (int j = 0; j < map.outputs; ++j) {
      const double rise = map.values[to * map.outputs + j] - map.values[from * map.outputs + j];
      const double share = random.Pick({0.002, random.Uniform(0.002, 0.98), 0.988});
      const double x = start + share * width, next = x + 0.01 * width;
      const Real change =
          function.outputs[j].Exact({&next, 1}) - function.outputs[j].Exact({&x, 1});
      // A jump may go the other way.
      if (std::abs(static_cast<double>(change)) > 0.2 * std::abs(rise)) continue;
      EXPECT_GE(rise * static_cast<double>(change), 0) << "output " << j << " at " << x;
    }
  }
}

TEST(KeptShape, HoldsForRandomFormulas) {
  const char* const count = std::getenv("SOAK_COUNT");
  int built = 0, refused = 0;
  for (int seed = 0; seed < (count != nullptr ? std::stoi(count) / 4 : 40); ++seed) {
    const RandomFormula function = MakeRandomFormula(seed, seed % 4 == 0 ? 2 : 1);
    Random random(~seed);
    Problem problem = ProblemOf(function);
    problem.keep_shape = true;
    problem.interpolate = random.Chance(0.2);
    if (random.Chance(0.5)) problem.tolerance.absolute = {std::ranges::max(function.tolerances)};
    if (random.Chance(0.2)) problem.tolerance.relative = 0.01;
    if (seed % 4 == 1) problem.method = Method::kCompact, problem.effort = 1;
    SCOPED_TRACE(Command(problem) + " --keep-shape");
    const absl::StatusOr<Network> network = Build(problem, {.threads = 1});
    if (!network.ok()) {
      std::cout << Command(problem) << "\n  " << network.status() << '\n';
      EXPECT_TRUE(absl::IsInvalidArgument(network.status()));
      ++refused;
      continue;
    }
    ++built;
    ExpectSound(problem, *network, function, seed);
    if (network->inputs() == 1) ExpectDirections(*network, function, random);
  }
  EXPECT_LE(refused, built / 10);
}

class ShapeOfSine : public testing::Test {
 protected:
  static bool IsKept(std::vector<double> xs, std::vector<double> ys) {
    const Problem problem = Canonicalize({"sin(x)", {"x"}, Box{{0}, {3}}, {{1}}}).value();
    const Claim claim = ClaimOf(problem, {}).value();
    const Shape shape = Shape::Prove(claim.task(), std::array{0.0, 1.0, 4.0}, {}).value();
    PiecewiseLinear map = {{1, std::move(xs)}, 1, std::move(ys)};
    for (VertexId v = 1; v < map.values.size(); ++v)
      map.mesh.simplices.insert(map.mesh.simplices.end(), {v, v - 1});
    return shape.IsKeptBy(map);
  }
};

TEST_F(ShapeOfSine, AdmitsAFlatTop) { EXPECT_TRUE(IsKept({0, 1.5, 1.6, 3}, {0, 0.8, 0.8, 0.1})); }

TEST_F(ShapeOfSine, RefusesARisePastTheTurn) { EXPECT_FALSE(IsKept({0, 1.6, 3}, {0, 0.8, 0.1})); }

TEST_F(ShapeOfSine, RefusesAFallBeforeIt) { EXPECT_FALSE(IsKept({0, 1, 3}, {0.2, 0.1, 0.1})); }

TEST_F(ShapeOfSine, RefusesValuesThatNoPointOfTheDomainShows) {
  EXPECT_FALSE(IsKept({0, 1, 3}, {0, 0.9, 0.9}));
  EXPECT_FALSE(IsKept({0, 1, 3}, {-0.1, 0.8, 0.8}));
}

}  // namespace
}  // namespace simplexnet::test
