#include <algorithm>

#include "core/network/mapped.h"
#include "tests/core/paper/shapes.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Subdivision kBarycentric = Subdivision::kBarycentric,
                      kBisection = Subdivision::kBisection;

Problem WithRounds(Problem problem, int t1, int t2) {
  problem.tolerance = {};
  problem.rounds = {t1, t2};
  return problem;
}

// The least barycentric coordinate of a point in a triangle, and that of one of its vertices.
std::pair<double, double> Weights(const Complex& mesh, size_t s, double x, double y, VertexId w) {
  double least = 1, own = 0;
  for (int j = 0; j < 3; ++j) {
    const auto ids = mesh.simplex(s);
    const auto p = mesh.vertex(ids[j]), q = mesh.vertex(ids[(j + 1) % 3]),
               r = mesh.vertex(ids[(j + 2) % 3]);
    const double weight = ((q[0] - x) * (r[1] - y) - (q[1] - y) * (r[0] - x)) /
                          ((q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0]));
    least = std::min(least, weight);
    if (ids[j] == w) own = weight;
  }
  return {least, own};
}

TEST(VertexMap, Theorem4GivesExactlyThatNetwork) {
  Problem problem = {
      .domain = LShape(), .target = Triangle(), .vertex_map = {0, 1, 1, 2, 2, 0, 0, 1}};
  const Network network = Build(problem).value();
  EXPECT_EQ(network.certificate.basis, Basis::kNone);
  EXPECT_TRUE(network.certificate.error_bounds.empty());
  EXPECT_TRUE(network.map().mesh == LShape().complex);
  EXPECT_EQ(network.first_width(), 18);
  EXPECT_EQ(network.second_width(), 3);
  EXPECT_THAT(Values(network, {1, 0, 0.75, 0.25}), ElementsAre(1, 0, 0.5, 0.25));

  problem = {.domain = Triangle(), .target = LShape(), .vertex_map = {0, 4, 7}};
  EXPECT_THAT(Refusal(problem), HasSubstr("not simplicial: it sends simplex 0"));
}

TEST(Simplicial, Algorithm1MeetsTheOpenStarCondition) {
  for (const Subdivision subdivision : {kBarycentric, kBisection}) {
    const double tolerance = subdivision == kBarycentric ? 0.8 : 0.3;
    const Network network =
        Build(Simplicial("[x*y, sin(x+y)]", Cube(2), tolerance, subdivision, Cube(2))).value();
    const Complex &mesh = network.map().mesh, &target = network.vertex_map()->target;
    Random random(1);
    for (int trial = 0; trial < 3000; ++trial) {
      const auto ids = mesh.simplex(random.Below(mesh.simplex_count()));
      const double a = random.Pick({0.0, 1.0, random.Uniform()}),
                   b = (1 - a) * random.Pick({0.0, random.Uniform()});
      const auto at = [&](int axis) {
        return a * mesh.vertex(ids[0])[axis] + b * mesh.vertex(ids[1])[axis] +
               (1 - a - b) * mesh.vertex(ids[2])[axis];
      };
      const VertexId w = network.vertex_map()->images[ids[random.Below(3)]];
      bool found = false;
      for (size_t t = 0; t < target.simplex_count(); ++t) {
        const auto [least, own] = Weights(target, t, at(0) * at(1), std::sin(at(0) + at(1)), w);
        if (least < -1e-15) continue;
        found = true;
        ASSERT_GT(own, 0);
      }
      ASSERT_TRUE(found);
    }
    // The map that results passes the check that a caller's own would get.
    EXPECT_EQ(Refusal({.domain = Triangulation{mesh},
                       .target = Triangulation{target},
                       .vertex_map = network.vertex_map()->images}),
              "");
  }
}

TEST(Simplicial, Remark1GivesTheWidths) {
  const Problem problem = WithRounds(Simplicial("x*y", Cube(2), 0, kBarycentric), 4, 1);
  const Network network = Build(problem).value();
  const SizeEstimate estimate = Estimate(problem).value();
  EXPECT_TRUE(estimate.exact);
  EXPECT_EQ(network.first_width(), 2 * 6 * 6 * 6 * 6 * 3);
  EXPECT_EQ(network.second_width(), 2 * 2);
  EXPECT_EQ(estimate.first_width, network.first_width());
  EXPECT_EQ(estimate.second_width, network.second_width());
  EXPECT_EQ(estimate.vertices, network.map().mesh.vertex_count());
  EXPECT_LE(network.certificate.error_bounds[0], 0.5);  // The mesh of L.
}

TEST(Simplicial, FixedRoundsNameTheVertexThatFails) {
  for (const Subdivision subdivision : {kBarycentric, kBisection}) {
    EXPECT_THAT(Refusal(WithRounds(Simplicial("sin(x)", Box{{0}, {6}}, 0, subdivision), 2, 3)),
                testing::ContainsRegex(
                    "t1 = 2 and t2 = 3 the star condition fails at vertex [0-9]+ \\(x = "));
  }
}

TEST(Simplicial, EstimatesComeCloseAndNeverOverflow) {
  for (const Problem& problem :
       {Simplicial("sin(x)", Box{{0}, {6}}, 0.01, kBarycentric),
        Simplicial("x*y", Cube(2), 0.3, kBarycentric), Simplicial("x*y", Cube(2), 0.05, kBisection),
        Simplicial("[x, x*y]", LShape(), 0.5, kBisection),
        Simplicial("sqrt(max(0, 1-x^2-y^2))", UnitBall(2), 0.3, kBisection)}) {
    EXPECT_NEAR(std::log2(Estimate(problem)->first_width / Build(problem)->first_width()), 0, 2)
        << problem.formula;
  }
  for (const Subdivision subdivision : {kBarycentric, kBisection}) {
    const Problem fine = Simplicial("[x, y, z]", Cube(3), 1e-300, subdivision);
    for (const Problem& problem : {fine, WithRounds(fine, 1'000'000, 1'000'000)}) {
      const SizeEstimate estimate = Estimate(problem).value();
      for (const double count : {estimate.vertices, estimate.first_width, estimate.second_width,
                                 estimate.weights_bytes}) {
        EXPECT_TRUE(std::isfinite(count) && count > 1e200) << count;
      }
      EXPECT_FALSE(estimate.within_limits);
      EXPECT_TRUE(absl::IsResourceExhausted(Build(problem).status()));
    }
  }
  EXPECT_THAT(Refusal(Simplicial("x*y", Cube(2), 0.02, kBarycentric)),
              HasSubstr("--subdivision bisection"));
}

TEST(Simplicial, RefusesWhatNoVertexMapCanFollow) {
  EXPECT_THAT(Refusal(Simplicial("1/(x-0.3)", Cube(1), 0.1, kBisection)),
              HasSubstr("near x = 0.3"));
  EXPECT_THAT(Refusal(Simplicial("x+if(x>0.7,0.1,0)", Cube(1), 0.1, kBarycentric)),
              HasSubstr("jump"));
  EXPECT_THAT(Refusal(Simplicial("[x, x]", Box{{0}, {1.5}}, 0.1, kBisection, LShape())),
              HasSubstr("leaves the target: at x = 1."));
  // Sampling misses this needle.
  EXPECT_THAT(Refusal(Simplicial("0.5+exp(-1e14*(x-0.37)^2)", Cube(1), 0.1, kBisection, Cube(1))),
              HasSubstr("leaves the target: at x = 0.3"));
  // The sector's polar map would fold this curve back onto its mesh.
  Triangulation folded = Sector();
  folded.homeomorphism->to_complex = "[hypot(x, y), abs(atan2(y, x))]";
  EXPECT_THAT(Refusal(Simplicial("[1.5*cos(x), -1.5*sin(x)]", Cube(1), 0.2, kBisection, folded)),
              HasSubstr("leaves the target"));
}

TEST(Simplicial, ACurveAlongTheHoleOfAnAnnulusStaysInside) {
  const Triangulation annulus = Annulus(12);
  Problem problem = Simplicial("[cos(x), sin(x)]", Box{{0}, {7}}, 0.2, kBisection, annulus);
  const Network network = Build(problem).value();
  for (int step = 0; step <= 7000; ++step) {
    const double x = step / 1000.0;
    const std::vector<double> y = Values(network, {x});
    double depth = -1;
    for (size_t t = 0; t < 24; ++t)
      depth = std::max(depth, Weights(annulus.complex, t, y[0], y[1], 0).first);
    ASSERT_GE(depth, -1e-14) << x;
  }
  // The default method's chords would pass through the hole.
  problem.method = Method::kAdaptive;
  problem.subdivision = kBarycentric;
  EXPECT_THAT(Refusal(problem), HasSubstr("--method simplicial"));
  problem.formula = "[1.5*cos(x), 1.5*sin(x)]";
  EXPECT_EQ(Refusal(problem), "");
}

// The modulus of continuity of sin(3x) on [0, 3] is 2 sin(3 delta / 2).
TEST(Simplicial, Theorem7BoundsTheModulusOfContinuity) {
  for (const double delta : {0.01, 0.1, 0.5}) {
    const double modulus = 2 * std::sin(1.5 * delta);
    for (const Problem& problem : {Simplicial("sin(3*x)", Box{{0}, {3}}, modulus / 2, kBarycentric),
                                   Adaptive("sin(3*x)", Box{{0}, {3}}, modulus / 2)}) {
      const Network network = Build(problem).value();
      Random random(2);
      double largest = 0;
      for (int trial = 0; trial < 5000; ++trial) {
        const double x = random.Uniform(0, 3 - delta),
                     step = delta * random.Pick({1.0, random.Uniform()});
        const std::vector<double> y = Values(network, {x, x + step});
        largest = std::max(largest, std::abs(y[0] - y[1]));
        ASSERT_LE(std::abs(y[0] - y[1]),
                  LipschitzConstant(network, network.spaces()) * step + 1e-14);
      }
      EXPECT_LE(largest, 2 * modulus);
      EXPECT_GT(largest, modulus / 2);
    }
  }
}

TEST(Simplicial, IsTheSameOnAnyThreadsAndStopsWhenInterrupted) {
  for (const Problem& problem : {Simplicial("x*y", Cube(2), 0.3, kBarycentric),
                                 Simplicial("[x, y]", UnitBall(2), 0.3, kBisection, UnitBall(2))}) {
    int polls = 0;
    const auto count = [&] { return ++polls, absl::OkStatus(); };
    const Network one = Build(problem, {.threads = 1, .interrupt = count}).value(),
                  many = Build(problem, {.threads = 3}).value();
    EXPECT_TRUE(one.map().mesh == many.map().mesh);
    EXPECT_EQ(one.vertex_map()->images, many.vertex_map()->images);
    EXPECT_EQ(one.certificate.error_bounds, many.certificate.error_bounds);
    for (int left : {0, polls / 10, polls / 2, polls - 1}) {
      const auto stop = [&] { return --left < 0 ? absl::CancelledError() : absl::OkStatus(); };
      EXPECT_TRUE(absl::IsCancelled(Build(problem, {.threads = 1, .interrupt = stop}).status()));
    }
  }
}

}  // namespace
}  // namespace simplexnet::test
