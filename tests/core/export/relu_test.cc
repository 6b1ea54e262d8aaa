#include "core/proof/exports/relu.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/mesh/lattice.h"
#include "tests/support/forgery.h"
#include "tests/support/random_graph.h"

namespace simplexnet::exports {
namespace {

using test::Random;
using test::Real;

template <typename Number>
std::vector<Real> Forward(const Perceptron& perceptron, const std::vector<double>& point) {
  std::vector<Number> values(point.begin(), point.end());
  for (const auto& layer : perceptron.layers) {
    std::vector<Number> next;
    for (const Perceptron::Row& row : layer) {
      auto sum = static_cast<Number>(row.bias);
      for (const auto& [column, weight] : row.weights) {
        sum = sum + static_cast<Number>(weight) * values[column];
      }
      next.push_back(&layer != &perceptron.layers.back() && sum < 0 ? Number(0) : sum);
    }
    values = std::move(next);
  }
  return {values.begin(), values.end()};
}

// Runs the perceptron in its arithmetic, as a runtime does, and exactly, as a verifier does.
void Check(const Network& network, int points, Random& random) {
  const ReluNetwork single = AsRelu(network, kFloat).value(),
                    wide = AsRelu(network, kDouble).value();
  for (int i = 0; i < points; ++i) {
    const std::vector<double> x = test::RandomPoint(std::get<Box>(network.problem.domain), random);
    const std::vector<Real> exact = test::ExactValues(network, x);
    const auto check = [&](const std::vector<Real>& values, const ReluNetwork& relu) {
      for (size_t j = 0; j < exact.size(); ++j) {
        ASSERT_LE(std::abs(static_cast<double>(values[j] - exact[j])), relu.bounds.rounding[j]);
      }
    };
    check(Forward<float>(single.perceptron, x), single);
    check(Forward<double>(wide.perceptron, x), wide);
    if (i == 0) check(Forward<Real>(single.perceptron, x), single);
  }
}

Network OnUnitBox(PiecewiseLinear map) {
  const int n = map.mesh.dimension;
  return test::NetworkOf({.domain = Box{std::vector(n, 0.0), std::vector(n, 1.0)}},
                         Evaluator::OnMesh(std::move(map)).value());
}

Network Wave(uint32_t cells) {
  PiecewiseLinear map{KuhnGrid({cells, cells}), 1};
  for (double& x : map.mesh.vertices) x /= cells;
  for (size_t v = 0; v < map.mesh.vertex_count(); ++v) {
    map.values.push_back(std::sin(9 * map.mesh.vertex(v)[0] * map.mesh.vertex(v)[1]));
  }
  return OnUnitBox(std::move(map));
}

TEST(Relu, EqualsRandomNetworksWithinItsBound) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Check(seed % 2 ? test::RandomLayeredNetwork(random) : test::RandomUnitNetwork(random), 12,
          random);
  }
}

TEST(Relu, TakesALargeMeshInBatches) {
  const Network network = Wave(30);
  const ReluNetwork relu = AsRelu(network, kDouble).value();
  EXPECT_LT(relu.bounds.rounding[0], 1e-10);
  for (const auto& layer : relu.perceptron.layers) EXPECT_LT(layer.size(), 1000);
  Random random(0);
  Check(network, 4, random);
}

TEST(Relu, HasOneNeuronForEachPieceOfOneInput) {
  const Network network =
      OnUnitBox({{1, {0, 1, 0.25, 0.5}, {3, 1, 0, 2, 2, 3}}, 2, {0, 1, 5, 2, 3, 4, 1, 9}});
  const Perceptron perceptron = AsRelu(network, kDouble).value().perceptron;
  EXPECT_EQ(perceptron.layers.size(), 2);
  EXPECT_EQ(perceptron.hidden_neurons(), 3);
}

TEST(Relu, RoundsLittleAtTheSteepEndOfARoot) {
  const Network network =
      OnUnitBox({{1, {0, 1e-20, 1e-10, 1}, {0, 1, 1, 2, 2, 3}}, 1, {0, 1e-4, 1e-2, 1}});
  EXPECT_LT(AsRelu(network, kFloat).value().bounds.rounding[0], 2e-6);
}

TEST(Relu, RefusesWhatItCannotHold) {
  Network network = OnUnitBox({{1, {0, 1}, {0, 1}}, 1, {0, 1e40}});
  EXPECT_THAT(AsRelu(network, kFloat).status().ToString(), testing::HasSubstr("for float"));
  EXPECT_TRUE(AsRelu(network, kDouble).ok());
  network.problem.domain = Triangulation{network.map().mesh};
  EXPECT_THAT(AsRelu(network, kDouble).status().ToString(), testing::HasSubstr("on a box"));
}

}  // namespace
}  // namespace simplexnet::exports
