#include "core/domain/cut.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "core/build/build.h"
#include "core/build/claims.h"
#include "core/build/serialization.h"
#include "core/enclosure/prover.h"
#include "core/problem/canonical.h"
#include "core/proof/stated_proof.h"
#include "tests/support/random.h"

namespace simplexnet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Problem OnSquare(std::string formula, std::vector<std::string> where, Tolerance tolerance) {
  return {.formula = std::move(formula),
          .variables = {"x", "y"},
          .domain = Box{{-1, -1}, {1, 1}},
          .tolerance = std::move(tolerance),
          .where = std::move(where)};
}

std::string Refusal(const Problem& problem) {
  return std::string(Build(problem, {.threads = 1}).status().message());
}

struct Case {
  Problem problem;
  std::function<double(double, double)> f, margin;
};

// Half of the points lie on the boundary, as bisection finds it.
void ExpectToHold(const Case& c) {
  SCOPED_TRACE(c.problem.formula);
  const absl::StatusOr<Network> network = Build(c.problem, {.threads = 1});
  ASSERT_TRUE(network.ok()) << network.status();
  const Tolerance& tolerance = c.problem.tolerance;
  test::Random random(1);
  std::array<double, 2> last_inside = {NAN, NAN};
  int inside = 0;
  for (int i = 0; i < 2000; ++i) {
    std::array point = {random.Uniform(-1, 1), random.Uniform(-1, 1)};
    double value = 0;
    if (c.margin(point[0], point[1]) < 0) {
      ASSERT_TRUE(absl::IsOutOfRange(network->Evaluate(point, {&value, 1})));
      if (inside == 0) continue;
      std::array near = last_inside;
      for (int step = 0; step < 1 + i % 45; ++step) {
        const std::array middle = {(near[0] + point[0]) / 2, (near[1] + point[1]) / 2};
        (c.margin(middle[0], middle[1]) > 1e-15 ? near : point) = middle;
      }
      point = near;
    } else {
      last_inside = point;
      ++inside;
    }
    ASSERT_TRUE(network->Evaluate(point, {&value, 1}).ok());
    const double exact = c.f(point[0], point[1]), error = std::abs(value - exact);
    ASSERT_LE(error, network->certificate.error_bounds[0]) << point[0] << " " << point[1];
    ASSERT_LE(error, tolerance.absolute[0] + tolerance.relative * std::abs(exact));
    if (tolerance.side == Side::kBelow) {
      ASSERT_LE(value, exact);
    }
  }
  EXPECT_GT(inside, 50);
}

std::vector<Case> Cases() {
  const auto sum = [](double x, double y) { return x + y - 0.1; };
  return {
      {OnSquare("sqrt(1 - x^2 - y^2)", {"x^2 + y^2 <= 1"}, {{0.1}}),
       [](double x, double y) { return std::sqrt(1 - x * x - y * y); },
       [](double x, double y) { return 1 - x * x - y * y; }},
      {OnSquare("log(x + y)", {"x + y >= 0.1"}, {{0.03}, 0, Side::kBelow}),
       [](double x, double y) { return std::log(x + y); }, sum},
      {OnSquare("1/(x + y)", {"x + y >= 0.1"}, {{0}, 0.05}),
       [](double x, double y) { return 1 / (x + y); }, sum},
      {OnSquare("if(x + y > 0.1, x*y, 5)", {"x + y > 0.1"}, {{0.01}}),
       [](double x, double y) { return x * y; }, sum},
      {OnSquare("exp(-300*(x + y - 0.1))", {"x + y >= 0.1"}, {{0.2}}),
       [](double x, double y) { return std::exp(-300 * (x + y - 0.1)); }, sum},
      {OnSquare("1/hypot(x, y)", {"r = hypot(x, y); 0.3 <= r <= 0.9", "y < 0.5"}, {{0.05}}),
       [](double x, double y) { return 1 / std::hypot(x, y); },
       [](double x, double y) {
         return std::min({std::hypot(x, y) - 0.3, 0.9 - std::hypot(x, y), 0.5 - y});
       }},
  };
}

TEST(Cut, TheBoundHoldsWhateverTheFormulaDoesOutside) {
  for (const Case& c : Cases()) ExpectToHold(c);
}

TEST(Cut, GoesWithTheCompactAndLayeredMethods) {
  Case c = {OnSquare("sin(2*x)*exp(y)", {"x + y <= 0"}, {{0.05}}),
            [](double x, double y) { return std::sin(2 * x) * std::exp(y); },
            [](double x, double y) { return -x - y; }};
  c.problem.method = Method::kLayered;
  ExpectToHold(c);
  c.problem.method = Method::kCompact;
  c.problem.effort = 1;
  ExpectToHold(c);

  c.problem.method = Method::kSimplicial;
  c.problem.effort = 0;
  EXPECT_THAT(Refusal(c.problem), HasSubstr("neither a target nor the simplicial method"));
}

TEST(Cut, ALayeredNetworkClampsWhatIsUndefinedOutside) {
  for (const size_t i : {0, 1, 2, 5}) {
    Case c = Cases()[i];
    c.problem.method = Method::kLayered;
    ExpectToHold(c);
  }
  for (Problem problem : {OnSquare("sqrt(0.9 - x^2 - y^2)", {"x^2 + y^2 <= 1"}, {{0.1}}),
                          OnSquare("sqrt(x*y)", {"x*y*y*y >= 0"}, {{0.1}})}) {
    problem.method = Method::kLayered;
    EXPECT_THAT(Refusal(problem), HasSubstr("whole box"));
  }
}

TEST(Cut, MeetsLimitsRootsAndSpecialFunctions) {
  const auto sum = [](double x, double y) { return x + y - 0.1; };
  const auto disc = [](double x, double y) { return 1 - x * x - y * y; };
  const auto entropy = [](double p) { return p > 0 ? p * std::log(p) : 0; };
  for (const Case& c : std::vector<Case>{
           {OnSquare("x*log(x) + y*log(y) + (1-x-y)*log(1-x-y)",
                     {"x >= 0 and y >= 0", "x + y <= 1"}, {{0.05}}),
            [&](double x, double y) { return entropy(x) + entropy(y) + entropy(1 - x - y); },
            [](double x, double y) { return std::min({x, y, 1 - x - y}); }},
           {OnSquare("exp(-1/(1 - x^2 - y^2))", {"x^2 + y^2 < 1"}, {{0.02}}),
            [&](double x, double y) { return std::exp(-1 / disc(x, y)); }, disc},
           {OnSquare("(1 - cos(3*x))/x^2 + log(x + y)", {"x + y >= 0.1"}, {{0.05}}),
            [](double x, double y) {
              return 2 * std::pow(std::sin(1.5 * x) / x, 2) + std::log(x + y);
            },
            sum},
           {OnSquare("root(t^2 - (x + y), t, 0.2, 2)", {"x + y >= 0.1"}, {{0.02}}),
            [](double x, double y) { return std::sqrt(x + y); }, sum},
           {OnSquare("lgamma(x + y)", {"x + y >= 0.1"}, {{0.05}}),
            [](double x, double y) { return std::lgamma(x + y); }, sum},
           {OnSquare("x*y", {"(1 - cos(x))/x^2 >= 0.48"}, {{0.05}}),
            [](double x, double y) { return x * y; },
            [](double x, double) { return 2 * std::pow(std::sin(x / 2) / x, 2) - 0.48; }}}) {
    ExpectToHold(c);
  }
  EXPECT_THAT(Refusal(OnSquare("root(t^2 - (x + y), t, 0.2, 2)", {"x + y >= 0"}, {{0.1}})),
              HasSubstr("root"));
}

TEST(Cut, SpendsNothingOnWhatIsOutside) {
  const auto size = [](const char* formula) {
    return Build(OnSquare(formula, {"x <= 0"}, {{0.003}}), {.threads = 1})->simplex_count();
  };
  EXPECT_LT(size("x*y + sin(40*x*y)*max(0, x - 0.2)^3"), 2 * size("x*y"));
}

TEST(Cut, StillRefusesWhatIsWrongInside) {
  EXPECT_THAT(Refusal(OnSquare("sqrt(0.9 - x^2 - y^2)", {"x^2 + y^2 <= 1"}, {{0.1}})),
              HasSubstr("undefined"));
  EXPECT_THAT(Refusal(OnSquare("1/(x + y)", {"x + y >= 0"}, {{0.1}})), HasSubstr("unbounded"));
  // Only the boundary has the other value.
  EXPECT_THAT(Refusal(OnSquare("if(x > -1, 0, 5)", {"x*(x + 1) >= 0"}, {{0.1}})),
              HasSubstr("near x = -1"));
  EXPECT_THAT(Refusal(OnSquare("if(x > 0.25, 0, 5)", {"x >= 0.25"}, {{0.1}})), HasSubstr("jump"));
}

TEST(Cut, NamesWhatIsWrongWithAnInequality) {
  const auto refusal = [](const char* text) { return Refusal(OnSquare("x", {text}, {{0.1}})); };
  for (const char* text : {"x + y", "", "(x < 1)", "x < 1 and y"})
    EXPECT_THAT(refusal(text), HasSubstr("needs <, <=, > or >=")) << text;
  EXPECT_THAT(refusal("x ≤ 2*q"), HasSubstr("column 7: q has no range"));
  EXPECT_THAT(refusal("x + y = 1"), HasSubstr("no volume"));
  EXPECT_THAT(refusal("x < 0 or y < 0"), HasSubstr("min or max"));
  for (const char* text : {"x + y >= 3", "x <= y <= x"})
    EXPECT_THAT(refusal(text), HasSubstr("no part of the box"));
  for (const char* text : {"x <", "< x", "x, y < 1", "x] + [y < 1", "x < 1)"})
    EXPECT_THAT(refusal(text), HasSubstr("where ")) << text;
  Problem ball = OnSquare("x", {"x < 0"}, {{0.1}});
  ball.domain = Ball{{0, 0}, 1};
  EXPECT_THAT(Refusal(ball), HasSubstr("only a box"));
}

TEST(Cut, EqualCutsShareAnId) {
  const Problem a =
      Canonicalize(OnSquare("x", {"y<.50", "r=hypot(x,y);0.1≤(r)<=1"}, {{0.1}}), {}).value();
  EXPECT_THAT(a.where, ElementsAre("r = hypot(x, y); 0.1 <= r <= 1", "y < 0.5"));
  EXPECT_EQ(Canonicalize(a, {}).value(), a);
  Problem b = a;
  b.where.pop_back();
  EXPECT_NE(NetworkId(a), NetworkId(b));
}

TEST(Cut, PointsOutsideFollowTheOption) {
  const Network built = Build(OnSquare("x + 2*y", {"x^2 + y^2 <= 1"}, {{1e-6}})).value();
  const Network network = ReadNetwork(SerializeNetwork(built))->network;
  const std::vector<double> points = {0.6, 0.8, 0.9, 0.9, 3, 0};
  std::vector<double> values(3);
  EXPECT_EQ(network.Evaluate(points, values).message(),
            "row 1 (x = 0.9, y = 0.9) is outside the domain, where x^2 + y^2 <= 1");
  ASSERT_TRUE(network.Evaluate(points, values, {}, {.outside = Outside::kNan}).ok());
  EXPECT_THAT(values,
              ElementsAre(testing::DoubleNear(2.2, 1e-6), testing::IsNan(), testing::IsNan()));
  ASSERT_TRUE(network.Evaluate(points, values, {}, {.outside = Outside::kClamp}).ok());
  EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(1e-6), {2.2, 3 / std::sqrt(2), 1.0}));
}

// In doubles the left side is 0 all over the box.
TEST(Cut, LetsInNoPointThatOnlyLostDigitsPass) {
  const Network network = Build(OnSquare("x", {"x/2 + 2^54 - 2^54 <= 0.25"}, {{0.1}})).value();
  double value = 0;
  EXPECT_TRUE(network.Evaluate(std::array{0.4, 0.0}, {&value, 1}).ok());
  const absl::Status status = network.Evaluate(std::array{0.9, 0.0}, {&value, 1});
  EXPECT_TRUE(!status.ok() || std::abs(value - 0.9) <= 0.1);
}

// The corner (1, 0) is outside, and the triangle's only fault lies just inside the boundary.
TEST(Cut, TheProofSeesTheInsideOfASimplexThatCrosses) {
  for (const char* formula : {"max(0, x - 0.49)", "if(x <= 0.5, max(0, x - 0.49), log(-x))"}) {
    const Claim claim =
        ClaimOf(Canonicalize(OnSquare(formula, {"x <= 0.5"}, {{1}}), {}).value(), {}).value();
    const std::vector<Interval> triangle = {{0, 0}, {0, 0}, {1, 1}, {0, 0}, {0, 0}, {1, 1}};
    Prover(claim.task().formula).Walk(triangle, std::vector(3, 0.0), [](const Piece& piece) {
      EXPECT_TRUE(piece.verdict.defined());
      EXPECT_GE(piece.error[0].hi, 0.01);
      return Step::kKeep;
    });
  }
}

// Bounds from a Hessian take the vertex values for the formula's, and outside they are stand-ins.
TEST(Cut, HasNoHessianAcrossTheBoundary) {
  const Claim claim =
      ClaimOf(Canonicalize(OnSquare("x*y", {"x <= 0.5"}, {{1}}), {}).value(), {}).value();
  Encloser encloser(claim.task().formula);
  std::vector<Interval> value(1), hessian(3);
  EXPECT_FALSE(encloser.Hessians(std::vector<Interval>{{0, 1}, {0, 1}}, value, hessian));
  EXPECT_TRUE(encloser.Hessians(std::vector<Interval>{{0, 0.5}, {0, 1}}, value, hessian));
  EXPECT_TRUE(hessian[SymmetricIndex(0, 1)].Contains(1));
}

TEST(Cut, AStatedBoundIsProvenAgainAndRefutedOnlyInside) {
  for (const Case& c : Cases()) {
    SCOPED_TRACE(c.problem.formula);
    const Network network = Build(c.problem, {.threads = 1}).value();
    const Claim claim = ClaimOf(network.problem, {}).value();
    StatedBounds stated = {network.certificate.error_bounds};
    const auto outcome = StatedProof::OfExactMap(claim, network.map(), {}, stated, {});
    EXPECT_TRUE(outcome->network) << outcome->objection.Describe(c.problem.variables);

    stated.errors[0] /= 100;
    const Objection objection =
        StatedProof::OfExactMap(claim, network.map(), {}, stated, {})->objection;
    ASSERT_TRUE(objection.refuted);
    EXPECT_GE(c.margin(objection.point[0], objection.point[1]), 0);
  }
}

}  // namespace
}  // namespace simplexnet
