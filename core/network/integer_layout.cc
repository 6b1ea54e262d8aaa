#include "core/network/integer_layout.h"

#include <algorithm>
#include <bit>

namespace simplexnet {
namespace {

int64_t BytesOf(std::span<const int64_t> array) { return std::ssize(array) * EntryBytes(array); }

}  // namespace

AxisArrays AxisArrays::Of(const IntegerAxis& axis) {
  AxisArrays arrays;
  if (axis.blocks.size() == 1) return arrays;
  const IntegerAxis::Block& last = axis.blocks.back();
  if (axis.searched) {
    for (const IntegerAxis::Block& block : axis.blocks) {
      arrays.starts.push_back(block.start);
      arrays.first_cells.push_back(block.first_cell);
      arrays.bits.push_back(block.bits);
    }
    arrays.first_cells.push_back(last.first_cell + last.cells);
    return arrays;
  }
  const int precision = axis.precision();
  const auto step = std::ranges::min(axis.blocks, {}, &IntegerAxis::Block::bits).bits;
  arrays.step_bits = static_cast<int>(step);
  arrays.entry_bits = precision - arrays.step_bits;
  for (int64_t i = 0; i <= (axis.width >> step) + 1; ++i) {
    const int64_t u = std::min(i << step, last.end());
    arrays.directory.push_back(axis.BlockAt(u).Position(u, precision) >> step);
  }
  return arrays;
}

int64_t AxisArrays::bytes() const {
  return BytesOf(directory) + BytesOf(starts) + BytesOf(first_cells) + BytesOf(bits);
}

int EntryBytes(std::span<const int64_t> entries) {
  const uint64_t largest = entries.empty() ? 0 : std::ranges::max(entries);
  return static_cast<int>(std::bit_ceil<uint64_t>((std::bit_width(largest) + 7) / 8));
}

bool EndsOnVertex(const IntegerAxis& axis) {
  const int bits = axis.precision();
  return axis.blocks.back().Position(axis.width, bits) >> bits == axis.cells();
}

bool RepeatsLastEntry(const IntegerUnit& unit) {
  return unit.dimension() == 1 && EndsOnVertex(unit.axes[0]);
}

int64_t TableBytes(const IntegerGraph& graph) {
  int64_t bytes = 0;
  for (const IntegerUnit& unit : graph.units) {
    for (const IntegerAxis& axis : unit.axes) bytes += AxisArrays::Of(axis).bytes();
    for (const IntegerTable& table : unit.tables) {
      bytes += BytesOf(table.entries) + (RepeatsLastEntry(unit) ? EntryBytes(table.entries) : 0);
    }
  }
  return bytes;
}

}  // namespace simplexnet
