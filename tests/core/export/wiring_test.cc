#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/export/export.h"
#include "core/proof/exports/wiring_bound.h"
#include "tests/support/random_graph.h"

namespace simplexnet::exports {
namespace {

using test::Random;
using test::Real;

float Apply(const Affine& affine, const std::vector<float>& values) {
  auto sum = static_cast<float>(affine.bias);
  for (const auto& [value, weight] : affine.terms)
    sum += static_cast<float>(weight) * values[value];
  return sum;
}

// A file in float whose units are exact, but for a last rounding and an error of up to `noise`
// times their value.
std::vector<float> RunInFloat(const Network& network, const std::vector<double>& point,
                              double noise, Random& random) {
  std::vector<float> values(point.begin(), point.end()), outputs;
  for (size_t i = 0; i < network.units.size(); ++i) {
    const Feed& feed = network.wiring->feeds[i];
    std::vector<Real> arguments(feed.arguments.size());
    for (size_t a = 0; a < arguments.size(); ++a) {
      arguments[a] = std::clamp<double>(Apply(feed.arguments[a], values), feed.box.lower[a],
                                        feed.box.upper[a]);
    }
    const Real value = test::ExactValues(network.units[i].evaluator->map(), arguments)[0];
    values.push_back(static_cast<double>(value) * (1 + random.Pick({-noise, noise})));
  }
  for (const Affine& affine : network.wiring->outputs) outputs.push_back(Apply(affine, values));
  return outputs;
}

TEST(WiredFile, KeepsItsBoundsOnRandomGraphs) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Network network = test::RandomLayeredNetwork(random);
    Tolerance& tolerance = network.problem.tolerance;
    tolerance = {std::vector(network.outputs(), random.Pick({0.0, 1e-6, 1e-3, 1.0})), 1e-2};
    const double noise = random.Pick({0.0, 1e-5}), off = noise + 0x1.01p-24;
    WiredFile file{kFloat};
    for (size_t i = 0; i < network.units.size(); ++i) {
      const auto [lowest, highest] = std::ranges::minmax(network.units[i].evaluator->map().values);
      file.units.push_back({.rounding = {off * std::max(-lowest, highest)},
                            .relative_rounding = {off * 1.01 / tolerance.relative}});
    }
    const ForwardBounds bounds = BoundWiredError(network, file).value();
    for (int i = 0; i < 12; ++i) {
      const std::vector<double> x = test::RandomPoint(network.wiring->domain, random);
      const std::vector<Real> exact = test::ExactValues(network, x);
      const std::vector<float> values = RunInFloat(network, x, noise, random);
      for (size_t j = 0; j < exact.size(); ++j) {
        const double error = std::abs(static_cast<double>(exact[j] - values[j]));
        const double allowed =
            tolerance.absolute[j] + tolerance.relative * std::abs(static_cast<double>(exact[j]));
        ASSERT_LE(error, bounds.rounding[j]);
        ASSERT_FALSE(error / allowed > bounds.relative_rounding[j]);
      }
    }
  }
}

TEST(WiredFile, HasABoundInEveryFormat) {
  for (int seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const auto network = std::make_shared<const Network>(test::RandomLayeredNetwork(random));
    for (const Format format : {Format::kSafetensors, Format::kOnnx, Format::kCDouble, Format::kLp,
                                Format::kOnnxReluDouble}) {
      const auto file = Export::Create(network, {format});
      ASSERT_TRUE(file.ok()) << seed << " " << file.status();
      EXPECT_LT(std::ranges::max((*file)->forward_error_bounds()), 1e-2) << seed;
    }
  }
}

}  // namespace
}  // namespace simplexnet::exports
