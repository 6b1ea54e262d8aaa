#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/formula/formula.h"
#include "core/mesh/box.h"
#include "core/network/evaluator.h"
#include "core/network/vertex_map.h"

namespace simplexnet {

// One two-hidden-layer simplicial network.
struct Unit {
  std::shared_ptr<const Evaluator> evaluator;
  std::optional<VertexMap> vertex_map;  // Without one, L is a single simplex around the values.
};

inline constexpr int kMaxUnitInputs = 3;  // In a layered graph.

// An affine function of a layered graph's values. With n inputs, value k < n is input k, and value
// n + i is the output of unit i. It is computed as s = bias, and then s = s + weight * value for
// each term in order, with the product and the sum each rounded to nearest (no fused operation).
struct Affine {
  struct Term {
    int value = 0;
    double weight = 0;

    bool operator==(const Term&) const = default;
  };

  double bias = 0;
  std::vector<Term> terms;  // By ascending value.

  bool operator==(const Affine&) const = default;
};

// How one unit of a layered graph is fed. Each argument is computed, and then clamped to its side
// of `box`, which the unit's mesh covers exactly. The clamp is part of the network: the errors of
// earlier units may carry an argument a little way out.
struct Feed {
  std::vector<Affine> arguments;  // Of the inputs and of earlier units.
  Box box;

  // For people. Nothing rests on these.
  std::string meaning;     // A formula in the inputs and in earlier units, u0, u1, ...
  double error_share = 0;  // Its part of the error bound, from 0 to 1.
};

// The affine maps of a layered graph. Each of its units has one output and no vertex map, and there
// may be none. A unit with one input has its vertices in ascending order, and simplex s from vertex
// s to vertex s + 1.
struct Wiring {
  Box domain;
  std::vector<Feed> feeds;  // One for each unit.
  std::vector<Affine> outputs;
  // What each unit stands for, as text that core/proof/split.h writes and reads. With the formula
  // and the graph's numbers, it is all that is needed to prove the bound again.
  std::string split;
};

struct IntegerGraph;

// What a network computes: output_map(N(input_map(x))), where N is one unit; or, if it has a
// `wiring`, its units in order and then its outputs. Immutable, so threads may share it.
struct Graph {
  std::vector<Unit> units;
  std::optional<Formula> input_map;   // tau of the domain, if that is not the mesh itself.
  std::optional<Formula> output_map;  // The inverse of the target's tau.
  std::optional<Wiring> wiring;       // Of a layered graph, which has neither map.
  std::shared_ptr<const IntegerGraph> integer;  // With a scale, this is all that there is.

  // Of a graph that is neither layered nor integer.
  const Evaluator& evaluator() const { return *units[0].evaluator; }
  const PiecewiseLinear& map() const { return evaluator().map(); }
  const std::optional<VertexMap>& vertex_map() const { return units[0].vertex_map; }

  int inputs() const;
  int outputs() const;

  // Totals over the units.
  int64_t simplex_count() const;
  int64_t vertex_count() const;
  int64_t first_width() const;   // k(n + 1)
  int64_t second_width() const;  // l(m + 1)
  size_t array_bytes() const;
};

}  // namespace simplexnet
