#include <gtest/gtest.h>

#include <limits>

#include "tests/core/soundness/trial.h"

namespace simplexnet::test {
namespace {

TEST(Compact, ALooserToleranceNeverTakesMorePiecesOnALine) {
  for (int seed = 0; seed < 20; ++seed) {
    RandomFormula function = MakeRandomFormula(seed, 1);
    function.outputs.erase(function.outputs.begin() + 1, function.outputs.end());
    function.tolerances.resize(1);
    Problem problem = ProblemOf(function);
    problem.method = Method::kCompact;
    if (seed % 4 == 0) problem.tolerance.side = Side::kBelow;
    int64_t before = std::numeric_limits<int64_t>::max();
    for (int step = 0; step < 12; ++step, problem.tolerance.absolute[0] *= 1.05) {
      const absl::StatusOr<Network> network = Build(problem, {.threads = 1});
      ASSERT_TRUE(network.ok()) << Command(problem) << network.status();
      EXPECT_LE(network->simplex_count(), before) << Command(problem);
      before = network->simplex_count();
    }
  }
}

}  // namespace
}  // namespace simplexnet::test
