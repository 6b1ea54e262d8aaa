#include "core/build/sampled/sampled.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <set>

#include "core/domain/space.h"
#include "core/problem/canonical.h"
#include "core/problem/json.h"
#include "tests/support/random.h"

namespace simplexnet {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Point = std::span<const double>;
using Function = std::function<double(Point)>;

// A function on the unit cube, with every point that it was asked for.
struct Trial {
  Trial(int n, double tolerance, std::vector<Function> parts) : outputs(std::move(parts)) {
    problem = {.variables = DefaultVariables(n),
               .domain = Box{std::vector(n, 0.0), std::vector(n, 1.0)},
               .tolerance = {{tolerance}},
               .sampled = SampledFunction{"f"}};
  }

  absl::StatusOr<Network> Build() {
    asked.clear();
    const size_t n = problem.variables.size();
    const auto evaluate = [&](Point points) -> absl::StatusOr<std::vector<double>> {
      if (asked.size() + points.size() / n > cap) return absl::ResourceExhaustedError("no more");
      std::vector<double> values;
      for (size_t i = 0; i < points.size(); i += n) {
        EXPECT_TRUE(asked.emplace(&points[i], &points[i] + n).second) << "asked twice";
        EXPECT_TRUE(inside(points.subspan(i, n)));
        for (const Function& f : outputs)
          values.push_back(f(points.subspan(i, n)) + random.Uniform(-noise, noise));
      }
      return values;
    };
    return BuildFromSamples(problem, {evaluate, cap});
  }

  std::string Refusal() { return std::string(Build().status().message()); }

  // The largest Euclidean error on random points.
  double Error(const Network& network, size_t count = 20'000) {
    const size_t n = network.inputs(), m = network.outputs();
    std::vector<double> points(count * n), served(count * m);
    for (double& x : points) x = random.Uniform();
    EXPECT_TRUE(network.Evaluate(points, served, {}, {.outside = Outside::kNan}).ok());
    double largest = 0;
    for (size_t i = 0; i < count; ++i) {
      EXPECT_EQ(std::isnan(served[i * m]), !inside(Point(points).subspan(i * n, n)));
      if (std::isnan(served[i * m])) continue;
      double error = 0;
      for (size_t k = 0; k < m; ++k) {
        error = std::hypot(error, outputs[k](Point(points).subspan(i * n, n)) - served[i * m + k]);
      }
      largest = std::max(largest, error);
    }
    return largest;
  }

  void ExpectToHold(Basis basis) {
    const absl::StatusOr<Network> network = Build();
    ASSERT_TRUE(network.ok()) << network.status();
    EXPECT_EQ(network->certificate.basis, basis);
    const double bound = network->certificate.error_bounds[0];
    EXPECT_LE(bound, problem.tolerance.absolute[0]);
    EXPECT_LE(Error(*network), basis == Basis::kDeclared ? bound : problem.tolerance.absolute[0]);
  }

  Problem problem;
  std::vector<Function> outputs;
  std::function<bool(Point)> inside = [](Point) { return true; };
  double noise = 0;
  int64_t cap = 1'000'000;
  std::set<std::vector<double>> asked;
  test::Random random{1};
};

double Wave(Point p) { return std::sin(3 * p[0]) * std::cos(2 * p[1]); }
double Needle(Point p) { return std::max(0.0, 1 - 2000 * std::abs(p[0] - 0.37171)); }

TEST(Estimate, MeetsTheToleranceOnRandomBumpsKinksAndRoots) {
  for (int seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const int n = 1 + seed % 3;
    std::vector<double> slope(n), centre(n);
    for (double& x : slope) x = random.Uniform(-1, 1);
    for (double& x : centre) x = random.Uniform();
    const double width = random.Uniform(0.15, 0.5);
    const Function f = [=](Point p) {
      double along = 0, square = 0;
      for (int a = 0; a < n; ++a) {
        along += slope[a] * (p[a] - centre[a]);
        square += (p[a] - centre[a]) * (p[a] - centre[a]);
      }
      if (seed / 3 % 3 == 0) return std::exp(-square / width / width) + std::sin(3 * along);
      return seed / 3 % 3 == 1 ? std::abs(along) + square : std::sqrt(square);
    };
    Trial(n, n == 1 ? 1e-5 : (n == 2 ? 3e-3 : 4e-2), {f}).ExpectToHold(Basis::kEstimated);
  }
}

TEST(Estimate, PredictsMostVerticesOfASmoothFunction) {
  Trial trial(2, 3e-5, {Wave});
  const Network network = trial.Build().value();
  EXPECT_LT(trial.asked.size(), network.map().mesh.vertex_count() / 3);
  EXPECT_LE(trial.Error(network), network.certificate.error_bounds[0]);

  trial.problem.tolerance = {{1e-3}};
  trial.problem.interpolate = true;
  const PiecewiseLinear map = trial.Build()->map();
  for (size_t v = 0; v < map.values.size(); ++v) ASSERT_EQ(map.values[v], Wave(map.mesh.vertex(v)));
}

// The first grid meets the ridge at one point, so the cubes along the rest of it look smooth.
TEST(Estimate, FollowsARidgeIntoCubesThatItHadTrusted) {
  const auto ridge = [](Point p) {
    const double across = (p[1] - 0.5 - 0.06 * (p[0] - 0.5)) / 0.002, along = (p[0] - 0.5) / 0.1;
    return p[0] * p[1] + 0.01 * std::exp(-across * across - along * along);
  };
  Trial(2, 5e-4, {ridge}).ExpectToHold(Basis::kEstimated);
}

TEST(Estimate, FollowsARootAtAWall) {
  Trial(1, 1e-3, {[](Point p) { return std::pow(p[0], 0.25); }}).ExpectToHold(Basis::kEstimated);
}

TEST(Estimate, SeesAWaveThatVanishesOnTheGridAndRefinesOnlyItsAxis) {
  Trial trial(2, 1e-2, {[](Point p) { return std::sin(128 * std::numbers::pi * p[0]) + p[1]; }});
  trial.ExpectToHold(Basis::kEstimated);
  EXPECT_LT(trial.asked.size(), 20'000);
}

TEST(Estimate, RefinesAgainWhenFreshPointsFail) {
  // Flat on every line of the first grids.
  const auto bump = [](double x) { return std::pow(std::sin(16 * std::numbers::pi * x), 2); };
  Trial(2, 0.1, {[&](Point p) { return bump(p[0]) * bump(p[1]); }}).ExpectToHold(Basis::kEstimated);
}

TEST(Estimate, CoversSeveralOutputsAndFiveInputs) {
  Trial(2, 2e-3, {Wave, [](Point p) { return p[0] * p[1]; }}).ExpectToHold(Basis::kEstimated);
  Trial(5, 0.1, {[](Point p) { return p[0] * p[4] + std::sin(p[2]); }})
      .ExpectToHold(Basis::kEstimated);
}

TEST(Estimate, KeepsARelativeOneSidedTolerance) {
  Trial trial(1, 0, {[](Point p) { return std::exp(20 * p[0]); }});
  trial.problem.tolerance = {{0}, 1e-3, Side::kBelow};
  const absl::StatusOr<Network> network = trial.Build();
  ASSERT_TRUE(network.ok()) << network.status();
  for (int i = 0; i <= 10'000; ++i) {
    const double x = i / 1e4;
    double y = 0;
    ASSERT_TRUE(network->Evaluate({&x, 1}, {&y, 1}).ok());
    ASSERT_THAT(1 - y / std::exp(20 * x), AllOf(::testing::Ge(0), ::testing::Le(1e-3)));
  }
}

TEST(Estimate, ARelativeToleranceTakesNoiseAndRefusesAZeroAtOnce) {
  Trial trial(2, 0, {[](Point p) { return 2 + Wave(p); }});
  trial.problem.tolerance.relative = 1e-2;
  trial.noise = trial.problem.sampled->noise = 1e-3;
  EXPECT_LE(trial.Error(trial.Build().value()), 3e-2);
  trial.problem.sampled->noise = 1.8e-2;
  EXPECT_THAT(trial.Refusal(), HasSubstr("takes up the whole tolerance at (x = "));

  trial.noise = trial.problem.sampled->noise = 0;
  trial.outputs = {[](Point p) { return p[0] + p[1] * p[1] - 0.3; }};
  EXPECT_THAT(trial.Refusal(), HasSubstr("is zero between (x = "));
  EXPECT_LT(trial.asked.size(), 100);
}

TEST(Estimate, LivesWithDeclaredNoise) {
  Trial trial(2, 1e-2, {Wave});
  trial.noise = trial.problem.sampled->noise = 4e-3;
  trial.ExpectToHold(Basis::kEstimated);
}

TEST(Estimate, NamesAJumpNoiseAndANanAfterFewCalls) {
  Trial jump(2, 1e-3, {[](Point p) { return p[0] + 0.3 * p[1] > 0.61 ? 1.0 : 0.0; }});
  EXPECT_THAT(jump.Refusal(), HasSubstr("jumps by about 1 at (x = "));
  EXPECT_LT(jump.asked.size(), 2000);

  Trial noisy(2, 1e-3, {Wave});
  noisy.noise = 2e-3;
  EXPECT_THAT(noisy.Refusal(), HasSubstr("have noise of about"));
  EXPECT_LT(noisy.asked.size(), 20'000);
  noisy.problem.sampled->noise = 2e-3;
  EXPECT_THAT(noisy.Refusal(), HasSubstr("noise of 0.002 is not below the tolerance"));

  EXPECT_THAT(Trial(1, 1e-3, {[](Point p) { return std::sqrt(0.9 - p[0]); }}).Refusal(),
              HasSubstr("NaN at (x = "));
}

TEST(Estimate, ACapReportsTheErrorReached) {
  Trial trial(2, 1e-5, {Wave});
  trial.cap = 2000;
  EXPECT_THAT(trial.Refusal(), HasSubstr("no more. The error reached so far is estimated at 0.00"));
}

TEST(Estimate, ACapSaysWhenTheErrorIsUnknown) {
  Trial trial(2, 0, {[](Point p) {
                return 1 / (1e-3 + std::max(0.0, 2 * p[1] - std::pow(p[0] + 0.01, 0.25)));
              }});
  trial.problem.tolerance.relative = 1e-2;
  trial.cap = 3000;
  EXPECT_THAT(trial.Refusal(), HasSubstr("too few samples to tell the error"));
}

TEST(Estimate, GradesItsGridOverDecadesAndReusesItsPoints) {
  const auto colebrook = [](Point p) {
    const double reynolds = std::lerp(4e3, 1e8, p[0]), roughness = std::lerp(1e-6, 5e-2, p[1]);
    double u = 7;
    for (int i = 0; i < 30; ++i) u = -2 * std::log10(roughness / 3.7 + 2.51 * u / reynolds);
    return 1 / (u * u);
  };
  Trial trial(2, 0, {colebrook});
  trial.problem.tolerance.relative = 1e-3;
  const Network network = trial.Build().value();
  EXPECT_LT(trial.asked.size(), 15'000);
  for (int i = 0; i < 20'000; ++i) {
    const std::array point = {trial.random.LogUniform(1e-7, 1), trial.random.LogUniform(1e-7, 1)};
    double value = 0;
    ASSERT_TRUE(network.Evaluate(point, {&value, 1}).ok());
    ASSERT_NEAR(value / colebrook(point), 1, 1e-3);
  }

  const auto tight = trial.asked;
  trial.problem.tolerance.relative = 1e-2;
  ASSERT_TRUE(trial.Build().ok());
  EXPECT_GT(std::ranges::count_if(trial.asked, [&](auto& p) { return tight.contains(p); }),
            trial.asked.size() / 2);
}

TEST(Estimate, FollowsAKinkInFewCalls) {
  Trial trial(2, 1e-3, {[](Point p) {
                const double x = 2 * p[0] - 1, y = 2 * p[1] - 1;
                return std::abs(x - 0.6 * y - 0.1) + 0.3 * std::sin(3 * x);
              }});
  trial.ExpectToHold(Basis::kEstimated);
  EXPECT_LE(trial.asked.size(), 22'347);
}

TEST(Domains, ACutAndABallAreSampledOnlyInside) {
  Trial ring(2, 1e-2, {[](Point p) { return std::log(std::hypot(p[0], p[1])); }});
  ring.problem.where = {"0.1 < hypot(x, y) < 0.9"};
  ring.inside = [](Point p) { return std::abs(std::hypot(p[0], p[1]) - 0.5) < 0.4; };
  ring.ExpectToHold(Basis::kEstimated);
  ring.problem.sampled->lipschitz = 10;
  EXPECT_THAT(ring.Refusal(), HasSubstr("needs samples at all vertices"));

  Trial ball(2, 2e-3, {Wave});
  ball.problem.domain = Ball{{0.6, 0.5}, 0.3};
  ball.inside = [](Point p) { return std::hypot(p[0] - 0.6, p[1] - 0.5) <= 0.3; };
  ball.ExpectToHold(Basis::kEstimated);
}

TEST(Domains, AMeshTakesKinksAndDeclarationsAndNamesAJump) {
  Trial trial(2, 5e-3, {[](Point p) { return Wave(p) + std::abs(p[0] - 0.4 * p[1] - 0.2); }});
  trial.problem.domain = Triangulation{{2, {0, 0, 1, 0, 0.25, 0.25, 0, 1}, {0, 1, 2, 0, 2, 3}}};
  trial.inside = [](Point p) { return std::min(p[0] + 3 * p[1], 3 * p[0] + p[1]) <= 1 + 1e-15; };
  trial.ExpectToHold(Basis::kEstimated);
  trial.outputs = {[](Point p) { return std::floor(p[0] + 0.3 * p[1] + 0.7); }};
  EXPECT_THAT(trial.Refusal(), HasSubstr("jumps by about 1 at"));
  trial.outputs = {Wave};
  trial.problem.sampled->curvature = 9;
  trial.ExpectToHold(Basis::kDeclared);
}

TEST(Compact, HasFewerSimplicesWithinTheTolerance) {
  for (const int n : {1, 2}) {
    Trial trial(n, n == 1 ? 1e-4 : 1e-2,
                {[](Point p) { return std::sin(3 * p[0]) * std::exp(p.back()); }});
    const int64_t bisected = trial.Build()->simplex_count();
    trial.problem.method = Method::kCompact;
    trial.problem.effort = 1;
    const Network network = trial.Build().value();
    EXPECT_EQ(network.certificate.basis, Basis::kEstimated);
    EXPECT_LT(network.simplex_count(), 0.8 * bisected);
    EXPECT_LE(trial.Error(network), trial.problem.tolerance.absolute[0]);
    trial.problem.sampled->curvature = 100;
    EXPECT_THAT(trial.Refusal(), HasSubstr("takes no lipschitz or curvature"));
  }
}

TEST(Declared, FindsANeedleThatAnEstimateMisses) {
  Trial trial(1, 0.05, {Needle});
  EXPECT_GT(trial.Error(*trial.Build()), 0.5);
  trial.problem.sampled->lipschitz = 2000;
  trial.ExpectToHold(Basis::kDeclared);
}

// Each is as far from its samples as the declaration allows, so a smaller bound would be false.
TEST(Declared, BoundsAreReachedByTheWorstFunctions) {
  Trial teeth(2, 0.05, {[](Point p) {
                return std::hypot(std::remainder(p[0], 1. / 16), std::remainder(p[1], 1. / 16));
              }});
  teeth.problem.sampled->lipschitz = 1;
  Trial bowl(2, 2e-3, {[](Point p) { return (p[0] + p[1]) * (p[0] + p[1]) / 2; }});
  bowl.problem.sampled->curvature = 1;
  for (Trial* trial : {&teeth, &bowl}) {
    trial->ExpectToHold(Basis::kDeclared);
    const Network network = *trial->Build();
    EXPECT_GT(trial->Error(network), 0.95 * network.certificate.error_bounds[0]);
  }
}

TEST(Declared, CoversNoiseAndSeveralOutputs) {
  Trial trial(2, 2e-2, {Wave, [](Point p) { return p[0] * p[1]; }});
  trial.problem.sampled->curvature = 9;
  trial.noise = trial.problem.sampled->noise = 1e-2;
  trial.ExpectToHold(Basis::kDeclared);
}

TEST(Declared, AContradictionNamesItsPointsEarly) {
  Trial trial(2, 1e-2, {Wave});
  trial.problem.sampled->lipschitz = 2;
  EXPECT_THAT(trial.Refusal(), AllOf(HasSubstr("Lipschitz constant of 2"), HasSubstr(" at (x = ")));
  EXPECT_LT(trial.asked.size(), 200);
  trial.problem.sampled = {.name = "f", .curvature = 5};
  EXPECT_THAT(trial.Refusal(), AllOf(HasSubstr("curvature of 5"), HasSubstr(" at (x = ")));
  trial.outputs = {[](Point p) { return 6 * p[0] * p[1]; }};
  EXPECT_THAT(trial.Refusal(), HasSubstr("need at least 6:"));
}

TEST(Declared, RefusesPastTheCapBeforeAnyCall) {
  Trial trial(2, 1e-6, {Wave});
  trial.problem.sampled->lipschitz = 3;
  EXPECT_THAT(trial.Refusal(), HasSubstr("that reaches an error of 0.00"));
  EXPECT_TRUE(trial.asked.empty());
}

TEST(Id, FollowsTheSamplesAndSurvivesJson) {
  Trial trial(2, 1e-2, {Wave});
  const Problem first = trial.Build()->problem;
  EXPECT_EQ(NetworkId(trial.Build()->problem), NetworkId(first));
  Problem read = *ProblemFromJson(ProblemToJson(first));
  read.builder_version = first.builder_version;  // It is stored beside the request.
  EXPECT_EQ(read, first);
  trial.outputs = {[](Point p) { return Wave(p) + 1e-9 * p[0]; }};
  EXPECT_NE(NetworkId(trial.Build()->problem), NetworkId(first));
}

}  // namespace
}  // namespace simplexnet
