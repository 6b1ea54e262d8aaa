#pragma once

// An integer network as flat arrays, for the store's file and the weights file. docs/weights.md
// gives the format.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/graph.h"

namespace simplexnet {

inline constexpr uint64_t kIntegerFormat = 2;  // The first that has them.

struct StoredInteger {
  std::vector<int64_t> units;   // [units, 4]: axes, tables, fraction bits and shift.
  std::vector<int64_t> axes;    // [axes, 3]: width, blocks, and 1 if it is searched.
  std::vector<int64_t> blocks;  // [blocks, 2]: bits and cells.
  std::vector<int64_t> tables;  // The count of each one's entries.
  std::vector<int64_t> entries;
  std::vector<int64_t> sums;    // [axes + outputs, 4]: offset, bias, shift and terms.
  std::vector<int64_t> terms;   // [terms, 2]: value and weight.
  std::vector<int64_t> clamps;  // [outputs, 2], or none.
  // For each unit: its share of the error, the ends of its sides, and its tables' origin and
  // quantum.
  std::vector<double> reals;
  std::string meanings, split;  // Each meaning ends a line.

  static StoredInteger Of(const IntegerGraph& graph);
  // The arrays may hold anything. The arguments are the request's.
  absl::StatusOr<Graph> Restore(const Box& domain, double scale, bool layered) const;

  // This list is the format: a name, once released, keeps its type and its meaning.
  void Fields(const auto& visit) {
    visit("integer.units", units);
    visit("integer.axes", axes);
    visit("integer.blocks", blocks);
    visit("integer.tables", tables);
    visit("integer.entries", entries);
    visit("integer.sums", sums);
    visit("integer.terms", terms);
    visit("integer.clamps", clamps);
    visit("integer.reals", reals);
    visit("integer.meanings", meanings);
    visit("integer.split", split);
  }
};

}  // namespace simplexnet
