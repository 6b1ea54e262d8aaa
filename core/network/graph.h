#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/formula/formula.h"
#include "core/network/evaluator.h"
#include "core/network/vertex_map.h"

namespace simplexnet {

// One two-hidden-layer simplicial network.
struct Unit {
  std::shared_ptr<const Evaluator> evaluator;
  std::optional<VertexMap> vertex_map;  // Without one, L is a single simplex around the values.
};

// What a network computes: output_map(N(input_map(x))), where N is made of units. Immutable, so
// threads may share it.
struct Graph {
  std::vector<Unit> units;
  std::optional<Formula> input_map;   // tau of the domain, if that is not the mesh itself.
  std::optional<Formula> output_map;  // The inverse of the target's tau.

  // Of a graph that is one unit.
  const Evaluator& evaluator() const { return *units[0].evaluator; }
  const PiecewiseLinear& map() const { return evaluator().map(); }
  const std::optional<VertexMap>& vertex_map() const { return units[0].vertex_map; }

  int inputs() const { return map().mesh.dimension; }
  int outputs() const { return map().outputs; }

  // Totals over the units.
  int64_t simplex_count() const;
  int64_t vertex_count() const;
  int64_t first_width() const;   // k(n + 1)
  int64_t second_width() const;  // l(m + 1)
  size_t array_bytes() const;
};

}  // namespace simplexnet
