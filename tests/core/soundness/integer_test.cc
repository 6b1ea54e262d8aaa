#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <iostream>

#include "absl/strings/str_format.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

// A random formula, whose variable a is an integer input plus offsets[a], times 2^exponents[a].
struct OnIntegers {
  RandomFormula function;
  Problem problem;
  std::vector<double> offsets = {};
  std::vector<int> exponents = {};

  std::vector<double> Place(std::span<const double> x) const {
    std::vector<double> place(x.size());
    for (size_t a = 0; a < x.size(); ++a) place[a] = std::ldexp(x[a] + offsets[a], exponents[a]);
    return place;
  }
};

OnIntegers Draw(uint64_t seed, Method method) {
  Random random(~seed);
  OnIntegers drawn = {method == Method::kLayered && seed % 2 == 0
                          ? MakeWideFormula(seed)
                          : MakeRandomFormula(seed, random.Pick({1, 1, 2, 2, 3}))};
  const RandomFormula& f = drawn.function;
  Problem& problem = drawn.problem = {.tolerance = {f.tolerances}, .method = method};
  Box box;
  for (int a = 0; a < f.box.dimension(); ++a) {
    const double lower = f.box.lower[a], upper = f.box.upper[a];
    const int exponent = std::max(std::ilogb(upper - lower) - random.Pick({3, 8, 12, 24, 30}),
                                  std::ilogb(std::max(-lower, upper)) - 48);
    const double first = std::ceil(std::ldexp(lower, -exponent));
    box.lower.push_back(random.Pick({0, -5, -(1 << 30)}));
    box.upper.push_back(box.lower[a] + std::floor(std::ldexp(upper, -exponent)) - first);
    drawn.offsets.push_back(first - box.lower[a]);
    drawn.exponents.push_back(exponent);
    problem.variables.push_back(absl::StrCat("input", a));
    absl::StrAppendFormat(&problem.formula, "%s = (input%d + (%.0f)) * 2^(%d); ", f.variables[a], a,
                          drawn.offsets[a], exponent);
  }
  problem.formula += f.text();
  problem.domain = box;
  Tolerance& tolerance = problem.tolerance;
  if (random.Chance(0.5)) tolerance.absolute = {std::ranges::max(tolerance.absolute)};
  if (random.Chance(0.2)) tolerance.relative = 0.01;
  if (random.Chance(0.2)) tolerance.side = random.Pick({Side::kBelow, Side::kAbove});
  problem.scale = random.Pick({4, 10, 300}) / std::ranges::min(tolerance.absolute);
  return drawn;
}

// The largest share of a bound or of the tolerance that the error takes, in MPFR. Infinite on the
// wrong side.
double LoadAt(const OnIntegers& drawn, const Network& network, std::span<const double> x) {
  const Tolerance& tolerance = drawn.problem.tolerance;
  const size_t m = network.outputs(), group = m / tolerance.absolute.size();
  std::vector<double> y(m);
  EXPECT_TRUE(network.Evaluate(x, y).ok());
  double load = 0;
  for (size_t g = 0; g < tolerance.absolute.size(); ++g) {
    double error = 0, size = 0;
    for (size_t k = g * group; k < (g + 1) * group; ++k) {
      EXPECT_EQ(y[k], std::round(y[k] * drawn.problem.scale) / drawn.problem.scale);
      const Real f = drawn.function.outputs[k].Exact(drawn.Place(x));
      const auto gap = static_cast<double>(f - y[k]);
      if (std::isnan(gap) ||
          (gap != 0 && tolerance.side == (gap < 0 ? Side::kBelow : Side::kAbove)))
        return HUGE_VAL;
      error = std::hypot(error, gap);
      size = std::hypot(size, static_cast<double>(f));
    }
    const double limit = tolerance.absolute[g] + tolerance.relative * size;
    if (error > 0)
      load = std::max(load, error / std::min(limit, network.certificate.error_bounds[g]));
  }
  return load;
}

void TryMany(Method method, int usual_count) {
  const char *first = std::getenv("SOAK_SEED"), *many = std::getenv("SOAK_COUNT");
  const int start = first != nullptr ? std::stoi(first) : 0;
  const int count = many != nullptr ? std::stoi(many) / 8 : usual_count;
  int built = 0, tight = 0;
  for (int seed = start; seed < start + count; ++seed) {
    const OnIntegers drawn = Draw(seed, method);
    const std::string command =
        absl::StrCat(Command(drawn.problem), " --scale ", FormatNumber(drawn.problem.scale));
    SCOPED_TRACE(absl::StrCat("SOAK_SEED=", seed, ": ", command));
    const std::clock_t began = std::clock();
    const absl::StatusOr<Network> network =
        Build(drawn.problem, {.limits = {.max_simplices = 20'000}, .threads = 1});
    const double seconds = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
    if (!network.ok() || seconds > 1) {
      std::cout << command << "\n  " << seconds << " s, " << network.status() << '\n' << std::flush;
    }
    if (!network.ok()) continue;
    const Box& box = std::get<Box>(drawn.problem.domain);
    Random random(seed);
    std::vector<double> worst = network->certificate.largest_error_point;
    double most = LoadAt(drawn, *network, worst);
    // Each try moves one input: anywhere, by a little, or to a narrow feature.
    for (int i = 0; i < 150; ++i) {
      std::vector<double> x = worst;
      const int a = random.Below(x.size());
      x[a] += random.Pick({-1, 1}) * random.LogUniform(1, 2 * (box.upper[a] - box.lower[a]));
      for (int b = 0; b < box.dimension(); ++b) {
        if (i < std::ssize(drawn.function.witnesses)) {
          x[b] = std::ldexp(drawn.function.witnesses[i][b], -drawn.exponents[b]) - drawn.offsets[b];
        }
        x[b] = std::clamp(std::round(x[b]), box.lower[b], box.upper[b]);
      }
      if (const double load = LoadAt(drawn, *network, x); load > most) most = load, worst = x;
    }
    EXPECT_LE(most, 1 + 1e-14) << FormatPoint(drawn.problem.variables, worst);
    ++built;
    tight += most > 0.8;
  }
  std::cout << built << " of " << count << " built, " << tight << " within 20% of a bound\n";
  EXPECT_GE(built, 0.75 * count);
  EXPECT_GE(tight, built / 4) << "the search is too weak to notice a wrong bound";
}

TEST(RandomIntegerFormulas, OneGrid) { TryMany(Method::kAdaptive, 30); }
TEST(RandomIntegerFormulas, Layered) { TryMany(Method::kLayered, 20); }

}  // namespace
}  // namespace simplexnet::test
