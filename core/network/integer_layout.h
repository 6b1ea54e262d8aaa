#pragma once

// The arrays of an integer network's C header.

#include <cstdint>
#include <span>
#include <vector>

#include "core/network/integer.h"

namespace simplexnet {

// An axis with one block has neither kind of array.
struct AxisArrays {
  // The position of every 2^step_bits-th argument, in units of 2^-entry_bits of a cell. Between two
  // of them it is linear, since every block starts at one.
  std::vector<int64_t> directory;
  int step_bits = 0, entry_bits = 0;

  // Or, by block: its start, its first cell, and its bits. `first_cells` ends with their total.
  std::vector<int64_t> starts, first_cells, bits;

  static AxisArrays Of(const IntegerAxis& axis);
  int64_t bytes() const;
};

// 1, 2, 4 or 8: of the narrowest unsigned type that holds all the entries.
int EntryBytes(std::span<const int64_t> entries);

// Whether the last argument lies on the last vertex, and so would be placed in a cell past the end.
bool EndsOnVertex(const IntegerAxis& axis);
// With one axis, a table then repeats its last entry, which costs less than a test.
bool RepeatsLastEntry(const IntegerUnit& unit);

int64_t TableBytes(const IntegerGraph& graph);

}  // namespace simplexnet
