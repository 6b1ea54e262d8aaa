#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/build/serialization.h"
#include "core/domain/chart.h"
#include "core/enclosure/sampler.h"
#include "core/problem/canonical.h"
#include "tests/core/layered/support.h"

namespace simplexnet::test {
namespace {

using testing::HasSubstr;

// Builds it, and checks its tolerance at sampled points.
Network Built(const std::string& formula, const Box& box, const Tolerance& tolerance) {
  SCOPED_TRACE(formula);
  Network network = Build(LayeredProblem(formula, box, tolerance)).value();
  const size_t m = network.outputs(), size = m / tolerance.absolute.size();
  const std::vector<double> points = SamplePoints(box, 2000);
  std::vector<double> exact(2000 * m), served(2000 * m);
  Sampler(TaskOf(formula, box, tolerance).formula).Sample(points, exact);
  EXPECT_TRUE(network.Evaluate(points, served).ok());
  double worst = 0;
  for (size_t first = 0; first < exact.size(); first += size) {
    double error = 0, height = 0;
    for (size_t k = first; k < first + size; ++k) {
      error = std::hypot(error, exact[k] - served[k]);
      height = std::hypot(height, exact[k]);
      if (tolerance.side == (served[k] > exact[k] ? Side::kBelow : Side::kAbove)) worst = 2;
    }
    worst =
        std::max({worst, error / network.certificate.error_bounds[first % m / size],
                  error / (tolerance.absolute[first % m / size] + tolerance.relative * height)});
  }
  EXPECT_LE(worst, 1);
  return network;
}

std::string Refusal(const Problem& problem, const Limits& limits = {}) {
  return Build(problem, {.limits = limits}).status().ToString();
}

TEST(Layered, AffinePartsAndUnusedInputsCostNothing) {
  EXPECT_EQ(Built("[0.1*x1 - x200/3 + pi, 2]", Cube(256, -1, 1), {{1e-9}}).units.size(), 0);
  const int64_t alone = Built("sin(x)", Cube(1, 0, 2), {{1e-4}}).simplex_count();
  const Network wide = Built("sin((x3 + x9)/2) + 1000*x1 - x3", Cube(9, 0, 2), {{1e-4}});
  EXPECT_EQ(wide.units.size(), 1);
  EXPECT_EQ(wide.simplex_count(), alone);
}

TEST(Layered, SharesUnitsAndMergesFunctionsOfOneVariable) {
  EXPECT_EQ(Built("[sin(x) + y, 2*sin(x) - y, -sin(x)]", Cube(2, 0, 3), {{1e-3}}).units.size(), 1);
  EXPECT_EQ(Built("x^3 + y + sin(x)*exp(x) - cos(y)", Cube(2, 0, 3), {{1e-3}}).units.size(), 2);
  EXPECT_EQ(Built("[x*y, 3*y*x + z]", Cube(3, -1, 1), {{1e-3}}).units.size(), 2);
  for (const char* kinks : {"max(x, y) - min(y, z)", "if(x > y, x, y) - if(y <= z, y, z)"}) {
    EXPECT_LE(Built(kinks, Cube(3, -1, 1), {{1e-6}}).simplex_count(), 4);
  }
}

TEST(Layered, TakesEveryKindOfTolerance) {
  const Box box = Cube(3, 1, 3);
  for (const Side side : {Side::kBoth, Side::kBelow, Side::kAbove}) {
    Built("[x*y/z, sin(x*z) - y]", box, {{1e-2}, 0, side});
    Built("[x*y/z, x*y/z, x*y/z]", box, {{1e-2}, 0, side});
    Built("[x^2, y^2, z^2]", box, {{1e-2}, 0, side});
    Built("[x*y/z, sin(x*z) - y]", box, {{1e-3, 0.1}, 0, side});
    Built("[x*y/z, sin(x*z)*y]", box, {{1e-2}, 0.05, side});
    Built("-0.1*exp(10*x - 10*y)*z", box, {{0}, 1e-3, side});
  }
  Built("[x*cos(y), x*sin(y)]", Cube(2, 1, 7), {{0}, 1e-2});
  // The error follows the function over 35 powers of ten.
  EXPECT_LT(Built("x^20/y^20", Cube(2, 1, 8), {{0}, 1e-2}).simplex_count(), 1500);
}

TEST(Layered, BuildsWhereTheFormulaHasNoFiniteSlope) {
  EXPECT_LT(Built("hypot(x1 - x2, x3 - x4)", Cube(4, 1, 5), {{1e-3}}).simplex_count(), 400);
  Built("asin(x/(y*z))", {{1, 2, 1}, {2, 5, 5}}, {{1e-3}});
  Built("sqrt(x^2 + y^2 - 2*x*y*cos(z))", {{1, 1, -4}, {2, 2, 4}}, {{0.02}});
  Built("sqrt(0.3 - x - y) + acos((x + y)/0.3) + (0.3 - y - x)^0.7", {{0, 0}, {0.1, 0.2}},
        {{1e-3}});
  Built("sqrt(x1*x2*x3*x4)", Cube(4, 0, 1), {{0.01}});
  Built("sin(x*y) + z^2 + 0.001*floor(3*z)", Cube(3, 0, 2), {{0.005}});
}

TEST(Layered, SeesThatAnArgumentStaysShortOfAnEdge) {
  const Box box = {{1, 1, 4}, {3, 3, 6}};
  EXPECT_LT(Built("acos((cos(x) - y/z)/(1 - y/z*cos(x)))", box, {{2e-3}}).simplex_count(), 6000);
}

TEST(Layered, KeepsWhatItCannotSplitInOneUnit) {
  const Network network = Built("exp(if(x1 < x2, x1*x2, x2^2) + x3*x4)", Cube(4, 0, 1), {{0.02}});
  const auto has_two = [](const Feed& feed) { return feed.arguments.size() == 2; };
  EXPECT_EQ(std::ranges::count_if(network.wiring->feeds, has_two), 1);
}

TEST(Layered, RefusesWithThePartAtFault) {
  const Box box = Cube(8, 0, 1);
  const auto refusal = [&](const std::string& formula, double tolerance = 1e-3) {
    return Refusal(LayeredProblem(formula, box, {{tolerance}}));
  };
  EXPECT_THAT(refusal("if(x1 < x2, x3, x4) + x5"), HasSubstr("cannot split if(x1 < x2, x3, x4)"));
  EXPECT_THAT(refusal("x1*x2 + 1/(x3 - x4 - 0.123)"),
              HasSubstr("the part 1/(x3 - x4 - 0.123) is not"));
  EXPECT_THAT(refusal("x1*x2 + log(x3 - 0.5)"), HasSubstr("undefined at x1 = "));
  EXPECT_THAT(refusal("x1*x2 + floor(x3 + x4)"), HasSubstr("floor(t) at t = x3 + x4 jumps"));
  EXPECT_THAT(refusal("x1*x2 + sin(1000*x3)", 1e-11), HasSubstr("the part sin(1000*x3) alone"));
  EXPECT_THAT(refusal("sin(1e6*x1*x2)*x3", 1e-6), HasSubstr("costs too much"));
  EXPECT_THAT(Refusal(LayeredProblem("x1^3*x2", box, {{0}, 0.01})), HasSubstr("may reach 0"));
  EXPECT_THAT(refusal("x1 + 0.1*x2", 1e-18), HasSubstr("float64"));
  EXPECT_THAT(Refusal(LayeredProblem("1/(x*y - 0.3)", Cube(2, 0, 1), {{0.1}})),
              HasSubstr("near x = "));
  EXPECT_THAT(Refusal(LayeredProblem("x1*x2", box, {{1e-6}}), {.max_simplices = 100}),
              HasSubstr("the limit is 100 simplices"));
}

TEST(Layered, IsTheDefaultAboveSixInputsAndTakesOnlyABox) {
  Problem problem = LayeredProblem("x1*x7", Cube(7, 0, 1), {{0.1}});
  const Problem canonical = Canonicalize(problem, {}).value();
  problem.method = Problem().method;
  EXPECT_EQ(Canonicalize(problem, {}).value(), canonical);
  problem.method = Method::kSimplicial;
  EXPECT_THAT(Refusal(problem), HasSubstr("only the layered method"));
  EXPECT_THAT(Refusal(LayeredProblem("x1", Cube(257, 0, 1), {{0.1}})), HasSubstr("1 to 256"));
  problem = LayeredProblem("x*y", Cube(2, 0, 1), {{0.1}});
  problem.interpolate = true;
  EXPECT_THAT(Refusal(problem), HasSubstr("interpolate"));
  problem.domain = Ball{{0, 0}, 1};
  EXPECT_THAT(Refusal(problem), HasSubstr("takes a box"));
}

TEST(Layered, EstimatesItselfAndIsOfferedByTheOtherMethods) {
  Problem problem = LayeredProblem("x1*x2/x3*sin(x4)", Cube(4, 1, 3), {{1e-4}});
  const Network network = Build(problem).value();
  const SizeEstimate estimate = Estimate(problem).value();
  EXPECT_NEAR(estimate.simplices / network.simplex_count(), 1, 0.15);
  EXPECT_EQ(estimate.units, network.units.size());
  EXPECT_EQ(estimate.layered_simplices, 0);
  problem.method = Method::kAdaptive;
  EXPECT_EQ(Estimate(problem)->layered_simplices, estimate.simplices);
  EXPECT_THAT(Refusal(problem),
              HasSubstr(absl::StrCat("--method layered would need about ", estimate.simplices)));
  problem.tolerance = {{1}};
  EXPECT_EQ(Estimate(problem)->layered_simplices, 0);
  EXPECT_FALSE(Estimate(LayeredProblem("x*y", Cube(2, 0, 1), {{1e-20}}))->within_limits);
}

TEST(Layered, GivesEqualBytesOnAnyThreadsAndReadsThemBack) {
  const Problem problem = LayeredProblem("[x*y*z, atan2(x, y - 3) + z]", Cube(3, 1, 2), {{0.01}});
  const std::string file = SerializeNetwork(Build(problem, {.threads = 1}).value());
  EXPECT_EQ(SerializeNetwork(Build(problem).value()), file);
  EXPECT_EQ(SerializeNetwork(ReadNetwork(file).value().network), file);
  double shares = 0;
  for (const NetworkSummary summary = ReadSummary(file).value();
       const UnitSummary& unit : summary.units) {
    shares += unit.error_share;
  }
  EXPECT_NEAR(shares, 1, 1e-6);
  const std::string affine =
      SerializeNetwork(Build(LayeredProblem("x", Cube(1, 0, 1), {{1}})).value());
  EXPECT_EQ(SerializeNetwork(ReadNetwork(affine).value().network), affine);
}

TEST(Layered, ReportsProgressAndStopsAtAnyPoll) {
  const Problem problem =
      LayeredProblem("sqrt(x*y + z) + atan2(x, y - 3)", Cube(3, 1, 2), {{0.003}});
  std::atomic<int> polls = 0;
  int last = INT_MAX;
  std::vector<std::string> stages;
  const BuildOptions options = {
      .on_progress = [&](const Progress& progress) { stages.emplace_back(progress.stage); },
      .interrupt =
          [&] { return ++polls > last ? absl::CancelledError("stop") : absl::OkStatus(); }};
  ASSERT_TRUE(Build(problem, options).ok());
  EXPECT_THAT(stages, testing::IsSupersetOf({"planning", "fitting", "proving"}));
  const int total = polls;
  for (last = 0; last < total * 9 / 10; last += 1 + total / 40) {
    polls = 0;
    EXPECT_TRUE(absl::IsCancelled(Build(problem, options).status())) << last;
  }
}

}  // namespace
}  // namespace simplexnet::test
