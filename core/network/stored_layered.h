#pragma once

// A layered graph in the store's file. docs/evaluation.md gives the format.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/layered.h"
#include "core/network/sections.h"

namespace simplexnet {

inline constexpr uint64_t kLayeredFormat = 2;  // The first that has them.

// The summaries, as the file's head has them.
struct StoredUnits {
  std::string meanings;         // Each ends a line.
  std::vector<int64_t> sizes;   // [units, 2]: inputs and simplices.
  std::vector<double> numbers;  // For each: its share, then each side's lower and upper end.

  static StoredUnits Of(const std::vector<UnitSummary>& units);
  absl::StatusOr<std::vector<UnitSummary>> Restore() const;

  // This list and the next are the format: a name, once released, keeps its type and its meaning.
  void Fields(const auto& visit) {
    visit("units.meanings", meanings);
    visit("units.sizes", sizes);
    visit("units.numbers", numbers);
  }
};

// The rest, as the file's body has it. The affine maps are the units' arguments, then the outputs.
struct StoredLayered {
  std::vector<int64_t> vertex_counts;  // By unit.
  std::vector<double> vertices, values;
  std::vector<VertexId> simplices;
  std::vector<int64_t> term_counts;  // By affine map, as are the biases.
  std::vector<double> biases;
  std::vector<int32_t> term_values;  // By term, as are the weights.
  std::vector<double> weights;
  std::string split;

  static StoredLayered Of(const Graph& graph);
  absl::StatusOr<Graph> Restore(const Box& domain, int outputs,
                                const std::vector<UnitSummary>& units) const;

  void Fields(const auto& visit) {
    visit("units.vertex_counts", vertex_counts);
    visit("units.vertices", vertices);
    visit("units.values", values);
    visit("units.simplices", simplices);
    visit("wiring.term_counts", term_counts);
    visit("wiring.biases", biases);
    visit("wiring.term_values", term_values);
    visit("wiring.weights", weights);
    visit("wiring.split", split);
  }
};

}  // namespace simplexnet
