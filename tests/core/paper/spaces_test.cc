#include "core/network/mapped.h"
#include "tests/core/paper/shapes.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

using ::testing::HasSubstr;

TEST(Ball, HoldsItsCentreAndSphereAndNothingElse) {
  for (int n = 1; n <= 6; ++n) {
    const Ball ball = {std::vector<double>(n, -10.1), 0.3};
    const Network network = Build(Adaptive(DefaultVariables(n)[0], ball, 0.01)).value();
    EXPECT_EQ(network.certificate.basis, Basis::kProven);
    EXPECT_NEAR(Values(network, ball.center)[0], -10.1, 0.01);
    Random random(n);
    for (int trial = 0; trial < 200; ++trial) {
      std::vector<double> direction(n);
      double length = 0;
      for (double& d : direction)
        length = std::hypot(length, d = random.Pick({1.0, random.Uniform(-1, 1)}));
      const auto at = [&](double radii) {
        std::vector<double> point = ball.center;
        for (int a = 0; a < n; ++a) point[a] += radii * ball.radius * direction[a] / length;
        return point;
      };
      const double value = Values(network, at(1))[0];
      ASSERT_NEAR(value, at(1)[0], network.certificate.error_bounds[0] + 1e-14);
      ASSERT_TRUE(IsOutside(network, at(1 + 1e-11)));
      ASSERT_TRUE(std::isnan(Values(network, at(1.2), Outside::kNan)[0]));
      ASSERT_NEAR(Values(network, at(random.Pick({1.2, 1e300})), Outside::kClamp)[0], value, 1e-12);
    }
  }
}

TEST(Ball, ReportsNoErrorFromBeyondItsSphere) {
  const Network network = Build(Adaptive("x + y", Ball{{1.2e9, 0}, 4e-5}, 1e-4)).value();
  const std::vector<double>& point = network.certificate.largest_error_point;
  ASSERT_EQ(point.size(), 2);
  EXPECT_LE(std::hypot(point[0] - 1.2e9, point[1]), 4e-5);
  EXPECT_TRUE(IsOutside(network, {1.2e9, 4.0001e-5}));
}

TEST(Ball, KeepsSecondOrderConvergence) {
  const auto size = [](double tolerance) {
    return Build(Adaptive("sin(2*x)*y", UnitBall(2), tolerance))->first_width();
  };
  EXPECT_LT(size(1e-4), 20 * size(16e-4));
}

TEST(Ball, TakesAnyNamesAndAFunctionThatEndsAtTheSphere) {
  EXPECT_EQ(Refusal({"s*t1", {"s", "t1"}, Ball{{1, -2}, 3}, {{0.1}}}), "");
  EXPECT_EQ(Refusal(Adaptive("log(2-x1^2-x2^2-x3^2-x4^2)", UnitBall(4), 0.6)), "");
  EXPECT_THAT(Refusal(Adaptive("log(x-3)", Ball{{4}, 2}, 0.1)), HasSubstr("at x = 2"));
  EXPECT_THAT(Refusal(Adaptive("x", UnitBall(1), 1e-13)), HasSubstr("float64"));
}

TEST(Maps, JacobiansAndLipschitzConstantsAreInRealCoordinates) {
  const Ball disc = {{0, 1.5}, 0.4};
  for (const Problem& problem :
       {Adaptive("[x*y, x]", disc, 0.01), Adaptive("[x*y, x]", Sector(), 0.01),
        Simplicial("[x, y]", disc, 0.3, Subdivision::kBisection, Ball{{0, 1}, 2}),
        Simplicial("[x, y]", disc, 0.3, Subdivision::kBisection, Sector())}) {
    const Network network = Build(problem).value();
    Random random(4);
    int agreed = 0;
    for (int trial = 0; trial < 300; ++trial) {
      const double x = random.Uniform(-0.28, 0.28), y = random.Uniform(1.22, 1.78), h = 1e-8;
      std::vector<double> values(6), jacobians(12);
      ASSERT_TRUE(network.Evaluate(std::vector{x, y, x + h, y, x, y + h}, values, jacobians).ok());
      double gap = 0;
      for (int k = 0; k < 2; ++k) {
        for (int a = 0; a < 2; ++a)
          gap += std::abs((values[2 + 2 * a + k] - values[k]) / h - jacobians[2 * k + a]);
      }
      agreed += gap < 1e-4 ? 1 : 0;
      if (network.certificate.basis != Basis::kProven) continue;
      ASSERT_LE(std::hypot(values[2] - values[0], values[3] - values[1]) / h,
                LipschitzConstant(network, network.spaces()));
    }
    EXPECT_GE(agreed, 298);  // A step may cross a facet.
  }
}

TEST(Homeomorphism, IsLabelledAndKeepsItsBoundary) {
  const Network network = Build(Adaptive("x*y", Sector(), 1e-3)).value();
  EXPECT_EQ(network.certificate.basis, Basis::kDeclared);
  EXPECT_THAT(network.certificate.assumption, HasSubstr("inverse"));
  for (int i = 0; i <= 100; ++i) {
    for (const auto& [r, angle] :
         {std::pair(1.0, 0.03 * i), {2.0, 0.03 * i}, {1 + 0.01 * i, 0}, {1 + 0.01 * i, 3}}) {
      const double x = r * std::cos(angle), y = r * std::sin(angle);
      ASSERT_NEAR(Values(network, {x, y})[0], x * y, 1e-3);
    }
  }
  EXPECT_TRUE(IsOutside(network, {0, 2 + 1e-12}));
  EXPECT_TRUE(IsOutside(network, {0, 0}));
  EXPECT_TRUE(IsOutside(network, {HUGE_VAL, 1}));
  EXPECT_NEAR(Values(network, {3, 3}, Outside::kClamp)[0], 2, 1e-3);

  std::vector<double> points(2 * 3000, 1), values(3000);
  points[2 * 2500] = std::nan("");
  EXPECT_THAT(network.Evaluate(points, values).message(), HasSubstr("row 2500"));
}

TEST(Homeomorphism, APointThatFoldsBackOntoTheMeshIsOutside) {
  const Triangulation roots = {{1, {0, 4}, {0, 1}}, Homeomorphism{{"x"}, "x^2", "sqrt(x)"}};
  const Network network = Build(Adaptive("x^3", roots, 1e-3)).value();
  for (const double x : {0.0, 1e-200, 1e-9, 0.3, 2.0})
    EXPECT_NEAR(Values(network, {x})[0], x * x * x, 1e-3);
  EXPECT_TRUE(IsOutside(network, {-1}));
  EXPECT_TRUE(IsOutside(network, {-1e-9}));
}

TEST(Homeomorphism, IsRefusedOnACounterexample) {
  Triangulation space = Sector();
  space.homeomorphism->from_complex = "[x*cos(y), 1.000001*x*sin(y)]";
  EXPECT_THAT(
      Refusal(Adaptive("x", space, 0.1)),
      testing::ContainsRegex("not inverse: from_mesh sends \\(x = .*which to_mesh sends to"));
  space = Sector();
  space.complex.vertices = {1, 0, 2, 0, 2, 4, 1, 4};  // Past the cut of atan2.
  EXPECT_THAT(Refusal(Adaptive("x", space, 0.1)), HasSubstr("not inverse"));
  space.complex.vertices = {0, 0, 2, 0, 2, 3, 0, 3};  // A whole edge goes to the origin.
  EXPECT_THAT(Refusal(Adaptive("x", space, 0.1)), HasSubstr("not inverse"));
}

TEST(Mesh, EveryMethodKeepsItsSlantedFacesAndItsNotch) {
  Triangulation space = LShape();
  const auto skew = [](double x, double y) {
    return std::vector{0.3 * x + 0.1 * y + 7, 0.7 * y - 0.2 * x};
  };
  std::vector<double>& vertices = space.complex.vertices;
  for (size_t i = 0; i < vertices.size(); i += 2)
    std::ranges::copy(skew(vertices[i], vertices[i + 1]), &vertices[i]);
  vertices.insert(vertices.end(), {-5, 0});  // Unused, and the function is undefined there.
  for (const Problem& problem : {Adaptive("log(x)*y", space, 1e-4),
                                 Simplicial("log(x)*y", space, 1, Subdivision::kBarycentric),
                                 Simplicial("log(x)*y", space, 0.2, Subdivision::kBisection)}) {
    const Network network = Build(problem).value();
    for (int step = 0; step <= 512; ++step) {
      const double t = step / 512.0;
      for (const auto& p :
           {skew(2 * t, 0), skew(0, 2 * t), skew(1 + t, 1), skew(1, 1 + t), skew(2, t)}) {
        ASSERT_NEAR(Values(network, p)[0], std::log(p[0]) * p[1],
                    network.certificate.error_bounds[0]);
      }
    }
    EXPECT_TRUE(IsOutside(network, skew(1.5, 1.5)));
    EXPECT_TRUE(IsOutside(network, skew(1 + 1e-9, 1 + 1e-9)));
  }
}

}  // namespace
}  // namespace simplexnet::test
