#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <bit>
#include <cmath>

#include "core/domain/chart.h"
#include "core/network/influence.h"
#include "core/network/layered.h"
#include "core/network/line_evaluator.h"
#include "tests/core/layered/support.h"
#include "tests/support/random_graph.h"

namespace simplexnet::test {
namespace {

// Its vertices crowd at one end, so that some buckets hold many.
PiecewiseLinear RandomLine(Random& random) {
  std::vector<double> xs = {random.Pick({0.0, -1.0, 1e3})}, ys = {random.Uniform()};
  const double growth = random.Pick({1.0, 1.3}), offset = random.Pick({0.0, 1e6});
  double step = 1e-4;
  for (int s = 1 + random.Below(60); s > 0; --s, step *= growth) {
    xs.push_back(xs.back() + step * random.Uniform(0.1, 1));
    ys.push_back(offset + random.Uniform(-1, 1));
  }
  return Line(xs, ys);
}

TEST(LineEvaluator, IsWithinItsRoundingAndSlope) {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const auto line = LineEvaluator::Make(RandomLine(random)).value();
    const std::vector<double>&xs = line->map().mesh.vertices, rounding = line->LocalRounding();
    for (size_t s = 0; s + 1 < xs.size(); ++s) {
      for (const double x : {xs[s], NextUp(xs[s]), random.Uniform(xs[s], xs[s + 1]),
                             NextDown(xs[s + 1]), xs[s + 1]}) {
        double value = 0, slope = 0;
        ASSERT_EQ(line->Evaluate({&x, 1}, {&value, 1}, {&slope, 1}, Outside::kError), 1);
        const Real error = ExactValues(line->map(), {{Real(x)}})[0] - value;
        EXPECT_TRUE(Real::Of(mpfr_abs, error) <= std::min(rounding[s], rounding[s + 1]));
        EXPECT_LE(std::abs(slope), line->lipschitz());
      }
    }
  }
}

Network Example() {
  return Build(LayeredProblem("[x*y*z + sqrt(x*y), sin(x - z)*y, atan2(x - 1, y + 1e-3), 2*z, 3]",
                              Cube(3, 0, 2), {{0.02}}))
      .value();
}

std::vector<uint64_t> BitsOf(const Network& network, std::span<const double> points) {
  const size_t count = points.size() / 3 * network.outputs();
  std::vector<double> results(4 * count);
  EXPECT_TRUE(
      network.Evaluate(points, std::span(results).first(count), std::span(results).subspan(count))
          .ok());
  std::vector<uint64_t> bits(results.size());
  std::ranges::transform(results, bits.begin(),
                         [](double x) { return std::bit_cast<uint64_t>(x); });
  return bits;
}

TEST(LayeredEvaluation, HasTheSameBitsOnEveryCpuAndInEveryBatch) {
  const Network network = Example();
  const std::vector<double> points = SamplePoints(network.wiring->domain, 601);
  const std::vector<uint64_t> expected = BitsOf(network, points);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(BitsOf(network, points), expected) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
  for (size_t row = 0; row < 601; row += 7) {
    const std::vector<uint64_t> alone = BitsOf(network, std::span(points).subspan(3 * row, 3));
    EXPECT_TRUE(std::equal(alone.begin(), alone.begin() + 5, &expected[5 * row])) << row;
  }
}

TEST(LayeredEvaluation, FollowsTheExactGraphAndItsSlopes) {
  const Network network = Example();
  const double lipschitz = LayeredSlope(network), step = 1e-9;
  Random random(2);
  for (int trial = 0; trial < 30; ++trial) {
    const std::vector<double> point = {random.Uniform(0.2, 1.8), random.Uniform(0.2, 1.8),
                                       random.Uniform(0.2, 1.8)};
    std::vector<double> values(5), jacobian(15);
    ASSERT_TRUE(network.Evaluate(point, values, jacobian).ok());
    const std::vector<Real> exact = ExactValues(network, point);
    std::vector<double> moved = point;
    const int a = trial % 3;
    moved[a] += step;
    const std::vector<Real> there = ExactValues(network, moved);
    for (int k = 0; k < 5; ++k) {
      EXPECT_NEAR(values[k], static_cast<double>(exact[k]), 1e-12);
      EXPECT_NEAR(jacobian[3 * k + a], static_cast<double>(there[k] - exact[k]) / step, 1e-4);
      EXPECT_LE(std::abs(jacobian[3 * k + a]), lipschitz);
    }
  }
}

TEST(LayeredEvaluation, TreatsPointsOutsideAsAsked) {
  const Network network = Build(LayeredProblem("x*y", Cube(3, 1, 2), {{0.01}})).value();
  std::vector<double> points(3 * 300, 1.5), values(300), jacobians(900);
  points[3 * 270 + 1] = HUGE_VAL;
  points[3 * 280 + 2] = -7;  // The formula does not use it.
  absl::Status status = network.Evaluate(points, values);
  EXPECT_TRUE(absl::IsOutOfRange(status));
  EXPECT_THAT(std::string(status.message()), testing::HasSubstr("row 270"));

  ASSERT_TRUE(network.Evaluate(points, values, jacobians, {.outside = Outside::kClamp}).ok());
  EXPECT_NEAR(values[270], 3, 0.01);
  EXPECT_EQ(values[280], values[0]);

  points[3 * 290 + 2] = std::nan("");
  status = network.Evaluate(points, values, {}, {.outside = Outside::kClamp});
  EXPECT_THAT(std::string(status.message()), testing::HasSubstr("row 290"));
  ASSERT_TRUE(network.Evaluate(points, values, jacobians, {.outside = Outside::kNan}).ok());
  for (int row = 0; row < 300; ++row) {
    EXPECT_EQ(std::isnan(values[row]), row == 270 || row == 280 || row == 290) << row;
    EXPECT_EQ(std::isnan(jacobians[3 * row + 2]), std::isnan(values[row])) << row;
  }
  EXPECT_TRUE(network.Evaluate({}, {}).ok());
}

// The graphs are rough, and their arguments leave their boxes.
TEST(Influence, EnclosesTheSlopeOfEveryChord) {
  Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const Network network = RandomLayeredNetwork(random);
    const std::vector<Interval> ranges = ValueRanges(network);
    const Influence influence(network, ranges, 0);
    for (int chord = 0; chord < 4; ++chord) {
      const std::vector<double> from = RandomPoint(network.wiring->domain, random);
      std::vector<double> to = from;
      const int a = random.Below(from.size());
      to[a] = std::lerp(from[a], ranges[a].mid(), random.Pick({1.0, 0.01}));
      if (to[a] == from[a]) continue;
      const Real slope =
          (ExactValues(network, to)[0] - ExactValues(network, from)[0]) / (Real(to[a]) - from[a]);
      const Interval bound =
          influence.OfValue(a, {std::min(from[a], to[a]), std::max(from[a], to[a])});
      const double slack = 1e-30 * (1 + bound.magnitude());
      EXPECT_TRUE(Real(bound.lo) - slack <= slope && slope <= Real(bound.hi) + slack) << trial;
    }
  }
}

TEST(MakeLayered, RefusesAWiringThatDoesNotFit) {
  const Box box = Cube(1, 0, 1);
  const Wiring sound = {box, {{{{0, {{0, 1}}}}, box}}, {{0, {{1, 1}}}}};
  const auto accepts = [&](const auto& change, const PiecewiseLinear& map = Line({0, 1}, {0, 1})) {
    Wiring wiring = sound;
    change(wiring);
    return MakeLayered(wiring, {map}).ok();
  };
  EXPECT_TRUE(accepts([](Wiring&) {}));
  EXPECT_FALSE(accepts([](Wiring&) {}, Line({0, 0.7, 0.5, 1}, {0, 1, 2, 3})));
  EXPECT_FALSE(accepts([](Wiring&) {}, Line({0, 1e-320, 1}, {0, 1, 2})));
  EXPECT_FALSE(accepts([](Wiring& w) { w.feeds[0].arguments[0].terms[0].value = 1; }));
  EXPECT_FALSE(accepts([](Wiring& w) { w.outputs[0].terms[0].value = -1; }));
  EXPECT_FALSE(accepts([](Wiring& w) { w.outputs[0].terms[0].weight = 1e305; }));
  EXPECT_FALSE(accepts([](Wiring& w) { w.outputs[0].bias = std::nan(""); }));
  EXPECT_FALSE(accepts([](Wiring& w) { w.feeds[0].box.upper = {2}; }));
  EXPECT_FALSE(accepts([](Wiring& w) { w.feeds[0].arguments.emplace_back(); }));
  EXPECT_FALSE(accepts([](Wiring& w) { w.outputs.clear(); }));
}

}  // namespace
}  // namespace simplexnet::test
