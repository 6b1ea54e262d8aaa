#include "core/methods/adaptive/adaptive.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>

#include "core/build/build.h"
#include "core/proof/packed.h"

namespace simplexnet {
namespace {

using ::testing::HasSubstr;

Problem OnBox(const std::string& formula, int inputs, double lower, double upper,
              double tolerance) {
  const std::vector<std::string> names = {"x", "y", "z", "w"};
  return {.formula = formula,
          .variables = {names.begin(), names.begin() + inputs},
          .domain = Box{std::vector(inputs, lower), std::vector(inputs, upper)},
          .tolerance = {{tolerance}}};
}

size_t Simplices(const Problem& problem) {
  return Build(problem).value().map().mesh.simplex_count();
}

std::string Refusal(const Problem& problem, const BuildOptions& options = {}) {
  return Build(problem, options).status().ToString();
}

// Calls check(x, N(x)) at evenly spaced points of a network of one input.
template <typename Check>
void Sweep(const Network& network, const Check& check) {
  const Box& box = std::get<Box>(network.problem.domain);
  for (int i = 0; i <= 20'000; ++i) {
    const double x = std::lerp(box.lower[0], box.upper[0], i / 20'000.0);
    double y = NAN;
    ASSERT_TRUE(network.Evaluate({&x, 1}, {&y, 1}).ok());
    check(x, y);
  }
}

TEST(AdaptiveTest, ThreadsChangeNothing) {
  const Problem problem = OnBox("[abs(x-0.6*y-0.1)+sin(3*x), x*exp(y)]", 2, -1, 1, 4e-4);
  const Network one = Build(problem, {.threads = 1}).value();
  ASSERT_GT(one.map().mesh.simplex_count(), 20'000);
  for (const int threads : {2, 0}) {
    const Network many = Build(problem, {.threads = threads}).value();
    EXPECT_TRUE(one.map().mesh == many.map().mesh);
    EXPECT_TRUE(one.map().values == many.map().values);
    EXPECT_EQ(one.certificate.error_bounds, many.certificate.error_bounds);
  }
}

TEST(AdaptiveTest, ShiftsHalveAConvexMesh) {
  Problem problem = OnBox("x^2+y^2", 2, 0, 1, 1e-4);
  const size_t shifted = Simplices(problem);
  problem.interpolate = true;
  const Network network = Build(problem).value();
  EXPECT_LT(shifted, 0.6 * network.map().mesh.simplex_count());
  for (size_t v = 0; v < network.map().mesh.vertex_count(); ++v) {
    const auto p = network.map().mesh.vertex(v);
    ASSERT_NEAR(network.map().values[v], p[0] * p[0] + p[1] * p[1], 1e-15);
  }
}

TEST(AdaptiveTest, SpendsNothingOnFlatAxesOrAlignedKinks) {
  EXPECT_LT(Simplices(OnBox("sin(50*x)+y", 2, 0, 1, 1e-4)), 3000);
  EXPECT_LT(Simplices(OnBox("sqrt(x)+y", 2, 0, 1, 1e-3)), 2000);
  EXPECT_EQ(Simplices(OnBox("max(x,y,z)", 3, -1, 1, 1e-9)), 6);
  EXPECT_LE(Simplices(OnBox("abs(x)+abs(y)", 2, -1, 1, 1e-9)), 8);
}

TEST(AdaptiveTest, PassesOverARippleBelowTheTolerance) {
  EXPECT_LT(Simplices(OnBox("sin(x)+1e-4*sin(1e9*x)", 1, 0, 6, 1e-2)), 40);
  EXPECT_LT(Simplices(OnBox("x*y+1e-4*sin(1e5*x)*cos(1e4*y)", 2, 0, 1, 1e-3)), 1500);
}

// The second spelling repeats exp(x), so its enclosures are far looser.
TEST(AdaptiveTest, ALooseEnclosureCostsFewSimplices) {
  EXPECT_LT(Simplices(OnBox("exp(x)/(exp(x)+exp(y)+1)", 2, -6, 6, 1e-3)),
            2.5 * Simplices(OnBox("sigmoid(x-softplus(y))", 2, -6, 6, 1e-3)));
}

TEST(AdaptiveTest, KeepsARelativeToleranceOverManyMagnitudes) {
  Problem problem = OnBox("exp(x)", 1, -200, 200, 0);
  problem.tolerance.relative = 1e-3;
  Sweep(Build(problem).value(), [](double x, double y) { ASSERT_NEAR(y / std::exp(x), 1, 1e-3); });
  problem.formula = "sin(x/100)";
  EXPECT_THAT(Refusal(problem), HasSubstr("add an absolute one"));
}

TEST(AdaptiveTest, KeepsToOneSide) {
  for (const Side side : {Side::kBelow, Side::kAbove}) {
    Problem problem = OnBox("sin(x)+abs(x-1)", 1, -3, 3, 1e-4);
    problem.tolerance.side = side;
    Sweep(Build(problem).value(), [&](long double x, double y) {
      const long double gap = (std::sin(x) + std::abs(x - 1) - y) * (side == Side::kBelow ? 1 : -1);
      ASSERT_GE(gap, 0);
      ASSERT_LE(gap, 1e-4);
    });
  }
}

TEST(AdaptiveTest, MakesRoomForRoundingNearThePrecisionOfFloat64) {
  const Network network = Build(OnBox("1000+x^2", 1, 0, 1e-3, 2e-11)).value();
  EXPECT_LE(network.certificate.error_bounds[0], 2e-11);
  Sweep(network, [&](long double x, double y) {
    ASSERT_LE(std::abs(1000 + x * x - y), network.certificate.error_bounds[0]);
  });
}

TEST(AdaptiveTest, FollowsARootIntoTheDenseDoublesAtZero) {
  const Network network = Build(OnBox("x^0.1", 1, 0, 3, 1e-3)).value();
  for (int i = 0; i < 20'000; ++i) {
    const double x = 3 * std::pow(0.97, i);
    double y = NAN;
    ASSERT_TRUE(network.Evaluate({&x, 1}, {&y, 1}).ok());
    ASSERT_NEAR(y, std::pow(x, 0.1), network.certificate.error_bounds[0]) << x;
  }
}

TEST(AdaptiveTest, EstimatesSmoothFunctionsWithinAFactorOfTwo) {
  for (const Problem& problem :
       {OnBox("sin(x)/x", 1, 1, 12, 1e-6), OnBox("x*sin(1/x)", 1, 0.01, 1, 1e-4),
        OnBox("x*y", 2, 2, 8, 1e-3), OnBox("1/(1+25*(x^2+y^2))", 2, -1, 1, 1e-3),
        OnBox("[sin(x+y), cos(x*y), x]", 2, 0, 2, 1e-3), OnBox("tanh(10*(x-y^2))", 2, 0, 1, 1e-3),
        OnBox("exp(x*y-z)", 3, 0, 1, 3e-3), OnBox("log(1+x+y+z*w)", 4, 0, 1, 1e-2),
        OnBox("exp(-(x^2+y^2+z^2+w^2))", 4, -1, 1, 0.1),
        OnBox("log(exp(x)+exp(y))", 2, -10, 10, 1e-2)}) {
    const double ratio = Estimate(problem).value().simplices / Simplices(problem);
    EXPECT_TRUE(ratio > 0.5 && ratio < 2) << problem.formula << ": " << ratio;
  }
}

TEST(AdaptiveTest, NamesEachObstacleAndItsPlace) {
  EXPECT_THAT(Refusal(OnBox("1/(x^2+y^2)", 2, -1, 1.3, 0.01)),
              HasSubstr("unbounded near x = 0, y = 0"));
  EXPECT_THAT(Refusal(OnBox("sign(x+y+z+w-1.1)", 4, 0, 1, 0.1)), HasSubstr("jump near"));
  EXPECT_THAT(Refusal(OnBox("if((x-0.3)^2+(y-0.6)^2<1e-16,1,0)+sin(5*x*y)", 2, 0, 1, 1e-3)),
              HasSubstr("jump near x = 0.3, y = 0.6"));
  EXPECT_THAT(Refusal(OnBox("sqrt(x^2-2.2*x*y+1.21*y^2)", 2, 0, 1, 0.01)),
              HasSubstr("max(0, ...)"));
  EXPECT_THAT(Refusal(OnBox("(1-x)^0.1", 1, 0, 1, 1e-3)), HasSubstr("near x = 1"));
  EXPECT_THAT(Refusal(OnBox("sin(1/x)", 1, 1e-9, 1, 1e-3)), HasSubstr("--max-simplices"));
}

TEST(AdaptiveTest, ALimitDecidesOnlyWhetherANetworkIsBuilt) {
  const Problem problem = OnBox("sin(3*x*y)", 2, 0, 1, 1e-3);
  BuildOptions options;
  options.limits.max_simplices = Simplices(problem);
  EXPECT_EQ(Build(problem, options).value().map().mesh.simplex_count(),
            options.limits.max_simplices);
  --options.limits.max_simplices;
  EXPECT_THAT(Refusal(problem, options), HasSubstr("--max-simplices"));
  EXPECT_THAT(Refusal(problem, {.limits = {.max_build_memory = 1000}}),
              HasSubstr("--max-build-memory"));
}

TEST(AdaptiveTest, TheSuggestedToleranceFitsAndHalfOfItDoesNot) {
  for (Problem problem :
       {OnBox("sin(x*y)", 2, 0, 3, 1e-9), OnBox("abs(x-0.6*y-0.1)", 2, 0, 1, 1e-9),
        OnBox("exp(x*y-z)", 3, 0, 1, 1e-9), OnBox("sin(1e9*x)", 1, 0, 1, 1e-3)}) {
    const BuildOptions options = {.limits = {.max_simplices = 20'000}};
    const std::string message = Refusal(problem, options), lead = "a tolerance of about ";
    ASSERT_THAT(message, HasSubstr(lead));
    problem.tolerance.absolute = {std::stod(message.substr(message.find(lead) + lead.size()))};
    EXPECT_EQ(Refusal(problem, options), "OK") << message;
    problem.tolerance.absolute[0] /= 2;
    EXPECT_THAT(Refusal(problem, options), HasSubstr("--max-simplices")) << message;
  }
}

TEST(AdaptiveTest, StopsAtWhicheverPollIsInterrupted) {
  const Problem problem = OnBox("abs(x-0.6*y)+sin(3*x*y)", 2, 0, 1, 3e-3);
  for (int allowed = 0;; allowed += 1 + allowed / 4) {
    std::atomic<int> polls = 0;
    const BuildOptions options = {
        .interrupt = [&] { return polls++ < allowed ? absl::OkStatus() : absl::CancelledError(); }};
    const absl::StatusOr<Network> network = Build(problem, options);
    if (polls <= allowed) {
      ASSERT_TRUE(network.ok());
      break;
    }
    ASSERT_TRUE(absl::IsCancelled(network.status())) << network.status();
    ASSERT_LT(polls, allowed + 300);
  }
}

TEST(AdaptiveTest, ReportsProgressUpToTheFinalCount) {
  std::vector<Progress> reports;
  const Network network = Build(OnBox("sin(3*x*y)", 2, 0, 1, 3e-5),
                                {.on_progress = [&](const Progress& p) { reports.push_back(p); }})
                              .value();
  ASSERT_GT(reports.size(), 3);
  EXPECT_TRUE(std::ranges::is_sorted(reports, {}, &Progress::simplices));
  EXPECT_TRUE(std::ranges::is_sorted(reports, {}, &Progress::fraction));
  EXPECT_EQ(reports.back().simplices, network.map().mesh.simplex_count());
}

TEST(PackedTest, RoundsOutward) {
  for (const double x : {0.0, 0.1, -0.1, 1.0, 5e-324, -5e-324, 1.797e308, -1.797e308}) {
    const Interval packed = PackedInterval(Interval::Point(x)).get();
    EXPECT_TRUE(packed.Contains(x));
    EXPECT_LE(packed.width(), 1e-6 * std::abs(x) + 1e-310);
  }
}

}  // namespace
}  // namespace simplexnet
