#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "core/domain/space.h"
#include "core/formula/function.h"
#include "core/formula/table.h"
#include "core/network/vertex_map.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

enum class Method { kAdaptive, kCompact, kSimplicial, kLayered };
enum class Subdivision { kBarycentric, kBisection };

inline constexpr int kMaxCompactInputs = 3;

// Each step of effort doubles the search.
inline constexpr int kDefaultEffort = 5;
inline constexpr int kMaxEffort = 10;

// Everything that decides a network's bytes.
struct Problem {
  std::string formula;  // Empty if `vertex_map` or `sampled` is given.
  std::vector<std::string> variables;
  Space domain;
  Tolerance tolerance;
  Method method = Method::kAdaptive;
  bool interpolate = false;  // Keep the vertex values on the function.
  int effort = 0;            // For kCompact; 0 is the default.

  std::optional<Space> target;
  Subdivision subdivision = Subdivision::kBarycentric;  // For kSimplicial.
  std::optional<Rounds> rounds;                         // For kSimplicial, in place of a tolerance.
  VertexImages vertex_map;                              // In place of a formula.
  std::optional<SampledFunction> sampled;  // In place of a formula, for BuildFromSamples.
  std::vector<Table> tables = {};          // That the formula may call.
  std::vector<std::string> where = {};     // Inequalities that cut a box.

  double scale = 0;  // If positive, inputs are integers and values are whole counts of 1 / scale.
  // A budget in place of a tolerance: the most simplices, and the most bytes of tables in the C
  // header. The problem of a built network also has the tolerance that was found for it.
  int64_t size = 0, bytes = 0;
  bool keep_shape = false;  // Stay in the function's range and, with one input, monotone with it.

  // Of the methods that build it. Canonicalize sets today's, and a stored network keeps its own.
  int builder_version = 1;

  bool has_budget() const { return size != 0 || bytes != 0; }
  bool operator==(const Problem&) const = default;
};

}  // namespace simplexnet
