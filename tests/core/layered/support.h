#pragma once

#include <string>
#include <vector>

#include "core/build/build.h"
#include "core/domain/space.h"
#include "core/proof/task.h"

namespace simplexnet::test {

// The variables are x, y and z, or x1, x2, ... if there are more.
inline Problem LayeredProblem(const std::string& formula, const Box& box,
                              const Tolerance& tolerance) {
  return {formula, DefaultVariables(box.dimension()), box, tolerance, Method::kLayered};
}

inline Task TaskOf(const std::string& formula, const Box& box, const Tolerance& tolerance) {
  return {Formula::Parse(formula, DefaultVariables(box.dimension())).value(), box, tolerance};
}

inline Box Cube(int n, double lower, double upper) {
  return {std::vector(n, lower), std::vector(n, upper)};
}

// The path through these points.
inline PiecewiseLinear Line(const std::vector<double>& xs, const std::vector<double>& ys) {
  PiecewiseLinear map = {{1, xs}, 1, ys};
  for (VertexId v = 1; v < xs.size(); ++v) {
    map.mesh.simplices.insert(map.mesh.simplices.end(), {v - 1, v});
  }
  return map;
}

inline std::vector<PiecewiseLinear> MapsOf(const Graph& graph) {
  std::vector<PiecewiseLinear> maps;
  maps.reserve(graph.units.size());
  for (const Unit& unit : graph.units) maps.push_back(unit.evaluator->map());
  return maps;
}

}  // namespace simplexnet::test
