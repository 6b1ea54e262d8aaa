#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "core/build/build.h"
#include "core/domain/space.h"

namespace simplexnet::test {

inline Box Cube(int n) { return {std::vector<double>(n, 0), std::vector<double>(n, 1)}; }
inline Ball UnitBall(int n) { return {std::vector<double>(n, 0), 1}; }
inline Triangulation Triangle() { return {{2, {0, 0, 1, 0, 0, 1}, {0, 1, 2}}}; }

// [0, 2]^2 without the corner beyond (1, 1).
inline Triangulation LShape() {
  return {{2,
           {0, 0, 1, 0, 2, 0, 0, 1, 1, 1, 2, 1, 0, 2, 1, 2},
           {0, 1, 4, 0, 4, 3, 1, 2, 5, 1, 5, 4, 3, 4, 7, 3, 7, 6}}};
}

// Between regular polygons with corners at the radii 1 and 2.
inline Triangulation Annulus(VertexId sides) {
  Complex mesh = {2};
  for (VertexId i = 0; i < sides; ++i) {
    const double angle = 2 * std::numbers::pi * i / sides;
    for (const double r : {1, 2}) {
      mesh.vertices.insert(mesh.vertices.end(), {r * std::cos(angle), r * std::sin(angle)});
    }
    for (const VertexId step : {0, 1, 3, 0, 3, 2})
      mesh.simplices.push_back((2 * i + step) % (2 * sides));
  }
  return {mesh};
}

// Radii from 1 to 2 and angles from 0 to 3, in polar coordinates.
inline Triangulation Sector() {
  return {{2, {1, 0, 2, 0, 2, 3, 1, 3}, {0, 1, 2, 0, 2, 3}},
          Homeomorphism{{"x", "y"}, "[hypot(x, y), atan2(y, x)]", "[x*cos(y), x*sin(y)]"}};
}

inline Problem Adaptive(const std::string& formula, const Space& domain, double tolerance) {
  return {formula, DefaultVariables(Dimension(domain)), domain, {{tolerance}}};
}

inline Problem Simplicial(const std::string& formula, const Space& domain, double tolerance,
                          Subdivision subdivision, std::optional<Space> target = std::nullopt) {
  Problem problem = Adaptive(formula, domain, tolerance);
  problem.method = Method::kSimplicial;
  problem.subdivision = subdivision;
  problem.target = std::move(target);
  return problem;
}

inline std::string Refusal(const Problem& problem) {
  return std::string(Build(problem).status().message());
}

inline std::vector<double> Values(const Network& network, const std::vector<double>& points,
                                  Outside outside = Outside::kError) {
  std::vector<double> values(points.size() / network.inputs() * network.outputs());
  const absl::Status status = network.Evaluate(points, values, {}, {.outside = outside});
  EXPECT_TRUE(status.ok()) << status;
  return values;
}

inline bool IsOutside(const Network& network, const std::vector<double>& point) {
  std::vector<double> values(network.outputs());
  return absl::IsOutOfRange(network.Evaluate(point, values));
}

}  // namespace simplexnet::test
