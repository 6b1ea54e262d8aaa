#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

constexpr int64_t kMostSimplices = 10'000;

int64_t Setting(const char* name, int64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoll(value) : otherwise;
}

Problem DrawProblem(const RandomFormula& function, uint64_t seed) {
  Random random(~seed);
  Problem problem = ProblemOf(function);
  Tolerance& tolerance = problem.tolerance;
  if (random.Chance(0.5)) tolerance.absolute = {std::ranges::max(tolerance.absolute)};
  if (random.Chance(0.2)) tolerance.relative = random.Pick({0.1, 0.01});
  if (random.Chance(0.2)) {
    tolerance.side = random.Pick({Side::kBelow, Side::kAbove});
  } else {
    problem.interpolate = random.Chance(0.4);
  }
  return problem;
}

// Loosens the tolerance until the network is small, which keeps the test quick.
absl::StatusOr<Network> BuildSmall(Problem& problem) {
  // In processor time, so that a busy machine is no failure. Reading it is slow.
  const std::clock_t deadline = std::clock() + 100 * CLOCKS_PER_SEC;
  int64_t polls = 0;
  bool late = false;
  const auto interrupt = [&] {
    late = late || (++polls % 256 == 0 && std::clock() > deadline);
    return late ? absl::DeadlineExceededError("it hangs") : absl::OkStatus();
  };
  const BuildOptions options = {
      .limits = {.max_simplices = kMostSimplices}, .threads = 1, .interrupt = interrupt};
  for (int attempt = 0;; ++attempt) {
    absl::StatusOr<Network> network = Build(problem, options);
    if (!absl::IsResourceExhausted(network.status()) || attempt == 2) return network;
    for (double& tolerance : problem.tolerance.absolute) tolerance *= 4;
  }
}

struct Tally {
  int64_t built = 0, too_large = 0, refused = 0, violations = 0, tight = 0, simplices = 0;

  void Try(Problem problem, const RandomFormula& function, uint64_t seed) {
    SCOPED_TRACE(absl::StrCat("SOAK_SEED=", seed));
    const std::clock_t start = std::clock();
    const absl::StatusOr<Network> network = BuildSmall(problem);
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (!network.ok() || seconds > 0.5) {
      std::cout << "seed " << seed << ": " << Command(problem) << "\n  " << seconds << " s, "
                << (network.ok() ? absl::StrCat(network->simplex_count(), " simplices")
                                 : network.status().ToString())
                << '\n'
                << std::flush;
    }
    if (!network.ok()) {
      const bool for_size = absl::IsResourceExhausted(network.status());
      ++(for_size ? too_large : refused);
      EXPECT_TRUE(for_size || absl::IsInvalidArgument(network.status())) << network.status();
      return;
    }
    const double excess = ExpectSound(problem, *network, function, seed);
    ++built;
    violations += Finding{excess}.violation();
    tight += excess > -0.1;
    simplices += network->simplex_count();
  }

  // Every drawn function can be built, so a refusal is a weakness of the proof.
  void Finish() const {
    std::cout << absl::StrFormat(
        "%d built (%d simplices), %d violations, %d within 10%% of a bound; %d too large, %d "
        "refused\n",
        built, simplices, violations, tight, too_large, refused);
    EXPECT_LE(refused, 1 + built / 100);
    EXPECT_LE(too_large, 2 + built / 25);
    EXPECT_GE(tight, built / 4) << "the search is too weak to notice a wrong bound";
  }
};

TEST(RandomFormulas, Adaptive) {
  const int64_t first = Setting("SOAK_SEED", 0);
  Tally tally;
  for (int64_t seed = first; seed < first + Setting("SOAK_COUNT", 400); ++seed) {
    const RandomFormula function = MakeRandomFormula(seed);
    tally.Try(DrawProblem(function, seed), function, seed);
  }
  tally.Finish();
}

TEST(RandomFormulas, SpecialFunctionsRootsAndLimits) {
  const int64_t first = Setting("SOAK_SEED", 0);
  Tally tally;
  for (int64_t seed = first; seed < first + Setting("SOAK_COUNT", 400) / 8; ++seed) {
    const RandomFormula function = MakeRandomFormula(seed, seed % 4 == 0 ? 2 : 1, /*special=*/true);
    Problem problem = DrawProblem(function, seed);
    if (seed % 8 == 1) problem.method = Method::kCompact, problem.effort = 1;
    tally.Try(problem, function, seed);
  }
  tally.Finish();
}

TEST(RandomFormulas, Compact) {
  const int64_t first = Setting("SOAK_SEED", 0);
  Tally tally;
  for (int64_t seed = first; seed < first + Setting("SOAK_COMPACT_COUNT", 12); ++seed) {
    const RandomFormula function = MakeRandomFormula(seed, seed % 3 == 0 ? 2 : 1);
    Problem problem = DrawProblem(function, seed);
    problem.method = Method::kCompact;
    problem.effort = 1;
    for (double& tolerance : problem.tolerance.absolute) tolerance *= 4;
    tally.Try(problem, function, seed);
  }
  tally.Finish();
}

// Every third formula is one of those that the other methods get.
TEST(RandomFormulas, Layered) {
  const int64_t first = Setting("SOAK_SEED", 0);
  Tally tally;
  for (int64_t seed = first; seed < first + Setting("SOAK_COUNT", 300); ++seed) {
    const RandomFormula function = seed % 3 == 0 ? MakeRandomFormula(seed) : MakeWideFormula(seed);
    Problem problem = DrawProblem(function, seed);
    problem.method = Method::kLayered;
    problem.interpolate = false;
    tally.Try(problem, function, seed);
  }
  tally.Finish();
}

}  // namespace
}  // namespace simplexnet::test
