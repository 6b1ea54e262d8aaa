#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/formula/formula.h"
#include "core/network/evaluator.h"
#include "core/problem/problem.h"

namespace simplexnet {

// What an error bound rests on.
enum class Basis {
  kNone,       // The network comes from a vertex map, so there is no function to miss.
  kProven,     // Proof alone.
  kDeclared,   // Proof from something that the caller declared.
  kEstimated,  // Samples.
};

struct Certificate {
  Basis basis = Basis::kNone;
  std::string assumption;  // For kDeclared and kEstimated: a sentence that says on what.
  // Absolute bounds on ||f - Evaluate||: one in the Euclidean norm, or one per output, as the
  // tolerance has. They hold for N in exact arithmetic too, and so do the tolerance's relative
  // part and side.
  std::vector<double> error_bounds;
  double largest_error = 0;  // The largest Euclidean error that sampling found, and where.
  std::vector<double> largest_error_point;
  // The bounds allow for this much rounding in each coordinate of input_map, and for this much, in
  // the Euclidean norm, in output_map.
  double input_rounding = 0, output_rounding = 0;
};

// The paper's second layer: the complex L, and for each vertex of the mesh its image in L.
struct VertexMap {
  Complex target;
  std::vector<VertexId> images;
  Rounds rounds;
};

struct EvaluateOptions {
  Outside outside = Outside::kError;
  int64_t first_row = 0;  // The number that errors give to the first point.
  bool parallel = true;   // Spread a large batch over the cores.
};

// A built network: output_map(N(input_map(x))). Immutable, so threads may share it.
struct Network {
  Problem problem;  // Canonical.
  std::shared_ptr<const Evaluator> evaluator;
  Certificate certificate;
  std::optional<VertexMap> vertex_map;  // Without one, L is a single simplex around the values.
  std::optional<Formula> input_map;     // tau of the domain, if that is not the mesh itself.
  std::optional<Formula> output_map;    // The inverse of the target's tau.

  const PiecewiseLinear& map() const { return evaluator->map(); }
  int inputs() const { return map().mesh.dimension; }
  int outputs() const { return map().outputs; }
  int64_t first_width() const;   // k(n + 1)
  int64_t second_width() const;  // l(m + 1)
  size_t memory_bytes() const;

  // points is [count, n] and values [count, m]. jacobians is [count, m, n], or empty to skip them.
  // A NaN gives InvalidArgument and a point outside OutOfRange, both with the first such row.
  absl::Status Evaluate(std::span<const double> points, std::span<double> values,
                        std::span<double> jacobians = {},
                        const EvaluateOptions& options = {}) const;
};

}  // namespace simplexnet
