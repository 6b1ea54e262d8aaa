#include "core/build/network.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "tests/core/network/support.h"
#include "tests/support/forgery.h"

namespace simplexnet {
namespace {

Network Product() {
  const Lattice lattice{{{0, -1}, {3, 1}}, {30, 20}};
  PiecewiseLinear map =
      Sample(KuhnGrid(lattice.cells), 1, [](auto x, int) { return x[0] * x[1]; }, &lattice);
  return test::NetworkOf({.variables = {"x", "y"}, .domain = lattice.box},
                         Evaluator::OnLattice(std::move(map), lattice).value());
}

std::vector<double> ManyPoints() {
  Random random(1);
  std::vector<double> points(2 * 100'001);
  for (double& x : points) x = Uniform(random);
  return points;
}

TEST(Network, GivesTheSameResultsInParallel) {
  const Network network = Product();
  const std::vector<double> points = ManyPoints();
  std::vector<double> values(points.size() / 2), jacobians(points.size());
  std::vector<double> serial_values = values, serial_jacobians = jacobians;
  ASSERT_TRUE(network.Evaluate(points, values, jacobians).ok());
  ASSERT_TRUE(network.Evaluate(points, serial_values, serial_jacobians, {.parallel = false}).ok());
  EXPECT_EQ(values, serial_values);
  EXPECT_EQ(jacobians, serial_jacobians);
  EXPECT_NEAR(values.back(), points.end()[-2] * points.back(), 0.0025);
}

TEST(Network, NamesTheFirstBadRow) {
  const Network network = Product();
  std::vector<double> points = ManyPoints(), values(points.size() / 2);
  points[2 * 30'000] = 1;
  points[2 * 30'000 + 1] = 1.5;
  points[2 * 90'000] = 0.5;
  points[2 * 90'000 + 1] = NAN;
  EXPECT_EQ(network.Evaluate(points, values, {}, {.first_row = 7}),
            absl::OutOfRangeError(
                "row 30007 (x = 1, y = 1.5) is outside the domain, where y runs from -1 to 1"));
  EXPECT_EQ(network.Evaluate(points, values, {}, {.outside = Outside::kClamp}),
            absl::InvalidArgumentError("row 90000 (x = 0.5, y = nan) has a NaN"));

  std::vector<double> jacobians(points.size());
  ASSERT_TRUE(network.Evaluate(points, values, jacobians, {.outside = Outside::kNan}).ok());
  for (size_t row = 0; row < values.size(); ++row) {
    ASSERT_EQ(std::isnan(values[row]), row == 30'000 || row == 90'000);
    ASSERT_EQ(std::isnan(jacobians[2 * row + 1]), std::isnan(values[row]));
  }
}

TEST(Network, StopsIndexingAtAnyInterruption) {
  Random random(2);
  const Lattice lattice{{{0, 0}, {1, 1}}, {1, 1}};
  const PiecewiseLinear map = Sample(Bisected({1, 1}, 21, Around({0.3, NAN})), 1, Noise(random));
  for (const bool on_lattice : {true, false}) {
    int allowed = 0;
    for (;; allowed += 1 + allowed / 4) {
      std::atomic<int> polls = 0;
      const Interrupt interrupt = [&] {
        return ++polls > allowed ? absl::CancelledError() : absl::OkStatus();
      };
      const absl::Status status = (on_lattice ? Evaluator::OnLattice(map, lattice, interrupt)
                                              : Evaluator::OnMesh(map, interrupt))
                                      .status();
      ASSERT_EQ(absl::IsCancelled(status), polls > allowed);
      if (polls <= allowed) break;
    }
    EXPECT_GT(allowed, 5);
  }
}

TEST(Network, ChecksTheSizes) {
  const Network network = Product();
  std::vector<double> two(2), three(3), one(1);
  EXPECT_TRUE(network.Evaluate({}, {}).ok());
  EXPECT_TRUE(network.Evaluate(two, one).ok());
  EXPECT_TRUE(absl::IsInvalidArgument(network.Evaluate(three, one)));
  EXPECT_TRUE(absl::IsInvalidArgument(network.Evaluate(two, three)));
  EXPECT_TRUE(absl::IsInvalidArgument(network.Evaluate(two, one, three)));
  EXPECT_EQ(network.first_width(), 30 * 20 * 2 * 3);
  EXPECT_EQ(network.second_width(), 2);
}

}  // namespace
}  // namespace simplexnet
