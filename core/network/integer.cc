#include "core/network/integer.h"

#include <cmath>
#include <limits>

#include "core/mesh/lattice.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

__extension__ using Wide = __int128;

// Two numbers of this size can be added.
constexpr int kMaxBits = 62;
constexpr int64_t kLargest = (int64_t{1} << kMaxBits) - 1;
constexpr size_t kRowsPerPoll = 256;

bool IsWithin(Wide x, int64_t least, int64_t most) { return least <= x && x <= most; }

bool IsSound(const IntegerAxis& axis) {
  IntegerAxis again;
  int64_t least_bits = kMaxBlockBits;
  for (const IntegerAxis::Block& block : axis.blocks) {
    if (!IsWithin(block.bits, 0, kMaxBlockBits) || !IsWithin(block.cells, 1, 1 << block.bits)) {
      return false;
    }
    again.Append(block.bits, block.cells);
    least_bits = std::min(least_bits, block.bits);
    if (again.blocks.back().first_cell > kMaxTableEntries) return false;
  }
  return !axis.blocks.empty() && again.blocks == axis.blocks && axis.width <= UINT32_MAX &&
         IsWithin(axis.width, axis.blocks.back().start + 1, axis.blocks.back().end()) &&
         (axis.searched || axis.width >> least_bits <= kMaxTableEntries);
}

bool IsSound(const IntegerUnit& unit) {
  if (!IsWithin(std::ssize(unit.axes), 1, kMaxDimension) || unit.tables.empty()) return false;
  double vertices = 1;
  for (const IntegerAxis& axis : unit.axes) {
    if (!IsSound(axis)) return false;
    vertices *= static_cast<double>(axis.cells() + 1);
  }
  const auto is_sound = [&](const IntegerTable& table) {
    return std::ssize(table.entries) == unit.vertex_count() &&
           std::ranges::all_of(table.entries, [](int64_t e) { return IsWithin(e, 0, UINT32_MAX); });
  };
  return vertices <= kMaxTableEntries && IsWithin(unit.fraction_bits, 0, unit.precision()) &&
         IsWithin(unit.shift, 0, unit.fraction_bits) && std::ranges::all_of(unit.tables, is_sound);
}

// Whether the sum can be computed, and its result lies from `least` to `most`.
bool IsSound(const IntegerSum& sum, std::span<const IntegerRange> values, int64_t least,
             int64_t most) {
  int64_t previous = -1;
  for (const IntegerSum::Term& term : sum.terms) {
    if (!IsWithin(term.value, previous + 1, std::ssize(values) - 1)) return false;
    previous = term.value;
  }
  const std::optional<IntegerRange> total = RangeBeforeShift(sum, values);
  return total && total->lo >= 0 && IsWithin(sum.offset, -kLargest, kLargest) &&
         IsWithin(sum.shift, 0, kMaxBits) &&
         IsWithin(Wide{sum.offset} + (total->lo >> sum.shift), least, most) &&
         IsWithin(Wide{sum.offset} + (total->hi >> sum.shift), least, most);
}

}  // namespace

void IntegerAxis::Append(int64_t bits, int64_t cells) {
  Block block = {.bits = bits, .cells = cells};
  if (!blocks.empty()) {
    block.start = blocks.back().end();
    block.first_cell = blocks.back().first_cell + blocks.back().cells;
  }
  blocks.push_back(block);
}

const IntegerAxis::Block& IntegerAxis::BlockAt(int64_t u) const {
  return std::ranges::upper_bound(blocks, u, {}, &Block::start)[-1];
}

const IntegerAxis::Block& IntegerAxis::BlockOfCell(int64_t cell) const {
  return std::ranges::upper_bound(blocks, cell, {}, &Block::first_cell)[-1];
}

int IntegerAxis::precision() const {
  return static_cast<int>(std::ranges::max(blocks, {}, &Block::bits).bits);
}

int64_t IntegerAxis::cells() const {
  const int bits = static_cast<int>(blocks.back().bits);
  return ((blocks.back().Position(width, bits) - 1) >> bits) + 1;
}

int IntegerUnit::precision() const {
  int most = 0;
  for (const IntegerAxis& axis : axes) most = std::max(most, axis.precision());
  return most;
}

std::vector<uint32_t> IntegerUnit::cell_counts() const {
  std::vector<uint32_t> counts(axes.size());
  std::ranges::transform(axes, counts.begin(), &IntegerAxis::cells);
  return counts;
}

int64_t IntegerUnit::vertex_count() const {
  int64_t count = 1;
  for (const IntegerAxis& axis : axes) count *= axis.cells() + 1;
  return count;
}

int64_t IntegerUnit::simplex_count() const {
  return static_cast<int64_t>(CellCount(cell_counts()) * Factorial(dimension()));
}

IntegerGrid::IntegerGrid(const IntegerUnit& unit) : unit_(unit), precision_(unit.precision()) {
  for (int a = 0; a < unit.dimension(); ++a) {
    cells_[a] = unit.axes[a].cells();
    strides_[a] = a == 0 ? 1 : strides_[a - 1] * (cells_[a - 1] + 1);
  }
}

// The simplex starts at the cell's lowest vertex, and steps along the axes in the order of their
// fractions, largest first.
std::array<Corner, kMaxCorners> IntegerGrid::Corners(const int64_t* positions,
                                                     int64_t fraction_bits) const {
  const int n = unit_.dimension();
  std::array<Corner, kMaxCorners> corners = {{{0, int64_t{1} << fraction_bits}}};
  for (int a = 0; a < n; ++a) {
    const int64_t cell = std::min(positions[a] >> precision_, cells_[a] - 1);
    corners[0].vertex += cell * strides_[a];
    corners[a + 1] = {strides_[a],
                      (positions[a] - (cell << precision_)) >> (precision_ - fraction_bits)};
    for (int i = a; i > 0 && corners[i].weight < corners[i + 1].weight; --i) {
      std::swap(corners[i], corners[i + 1]);
    }
  }
  for (int i = 0; i < n; ++i) {
    corners[i + 1].vertex += corners[i].vertex;
    corners[i].weight -= corners[i + 1].weight;
  }
  return corners;
}

int64_t IntegerGrid::Blend(const std::array<Corner, kMaxCorners>& corners,
                           const IntegerTable& table) const {
  int64_t sum = 0;
  for (int i = 0; i <= unit_.dimension(); ++i) {
    sum += corners[i].weight * table.entries[corners[i].vertex];
  }
  return sum;
}

IntegerMachine::IntegerMachine(const IntegerGraph& graph)
    : graph_(graph), grids_(graph.units.begin(), graph.units.end()) {}

// Partial sums may wrap around. The whole one is in range.
int64_t IntegerMachine::Compute(const IntegerSum& sum) const {
  uint64_t total = sum.bias;
  for (const auto& [value, weight] : sum.terms) total += uint64_t(weight) * values_[value];
  return sum.offset + static_cast<int64_t>(total >> sum.shift);
}

std::span<const int64_t> IntegerMachine::Run(std::span<const double> point) {
  values_.assign(point.begin(), point.end());
  for (size_t i = 0; i < grids_.size(); ++i) {
    const IntegerUnit& unit = graph_.units[i];
    std::array<int64_t, kMaxDimension> positions;
    for (int a = 0; a < unit.dimension(); ++a) {
      const IntegerAxis& axis = unit.axes[a];
      positions[a] =
          grids_[i].Position(a, std::clamp<int64_t>(Compute(axis.argument), 0, axis.width));
    }
    const auto corners = grids_[i].Corners(positions.data(), unit.fraction_bits);
    for (const IntegerTable& table : unit.tables) {
      values_.push_back(grids_[i].Blend(corners, table) >> unit.shift);
    }
  }
  outputs_.clear();
  for (const IntegerSum& sum : graph_.outputs) outputs_.push_back(Compute(sum));
  for (size_t k = 0; k < graph_.clamps.size(); ++k) {
    outputs_[k] = std::clamp(outputs_[k], graph_.clamps[k].lo, graph_.clamps[k].hi);
  }
  return outputs_;
}

bool IsIntegerBox(const Box& box) {
  return std::ranges::equal(box.lower, box.upper, [](double lower, double upper) {
    return INT32_MIN <= lower && lower < upper && upper <= INT32_MAX &&
           lower == std::floor(lower) && upper == std::floor(upper);
  });
}

absl::StatusOr<std::vector<IntegerRange>> CheckIntegerGraph(const IntegerGraph& graph) {
  if (!IsIntegerBox(graph.domain) || !IsWithin(graph.domain.dimension(), 1, kMaxInputs) ||
      !IsWithin(std::ssize(graph.outputs), 1, kMaxOutputs) || !std::isnormal(graph.scale) ||
      graph.scale < 0) {
    return Invalid("the integer network's domain, scale and outputs do not fit together");
  }
  std::vector<IntegerRange> values;
  values.reserve(graph.domain.dimension() + graph.units.size());
  for (int a = 0; a < graph.domain.dimension(); ++a) {
    values.push_back({std::llround(graph.domain.lower[a]), std::llround(graph.domain.upper[a])});
  }
  for (const IntegerUnit& unit : graph.units) {
    if (!IsSound(unit))
      return Invalid("the axes and tables of an integer unit do not fit together");
    for (const IntegerAxis& axis : unit.axes) {
      if (!IsSound(axis.argument, values, -kLargest, kLargest)) {
        return Invalid("a sum in the integer network uses a value out of order, or passes 62 bits");
      }
    }
    for (const IntegerTable& table : unit.tables) values.push_back(RangeOf(unit, table));
  }
  const auto fits = [&](const IntegerSum& sum, IntegerRange clamp) {
    return IsSound(sum, values, -kLargest, kLargest) && IsWithin(clamp.lo, INT32_MIN, clamp.hi) &&
           clamp.hi <= INT32_MAX;
  };
  const auto fits_alone = [&](const IntegerSum& sum) {
    return IsSound(sum, values, INT32_MIN, INT32_MAX);
  };
  if (graph.clamps.empty() ? !std::ranges::all_of(graph.outputs, fits_alone)
                           : !std::ranges::equal(graph.outputs, graph.clamps, fits)) {
    return Invalid("an output of the integer network is not proven to fit int32_t");
  }
  return values;
}

IntegerRange RangeOf(const IntegerUnit& unit, const IntegerTable& table) {
  const auto [least, most] = std::ranges::minmax(table.entries);
  return {least << (unit.fraction_bits - unit.shift), most << (unit.fraction_bits - unit.shift)};
}

std::optional<IntegerRange> RangeBeforeShift(const IntegerSum& sum,
                                             std::span<const IntegerRange> values) {
  constexpr Wide kLargestTerm = Wide{1} << 90;  // No count of terms can then overflow.
  Wide lo = sum.bias, hi = sum.bias;
  for (const auto& [value, weight] : sum.terms) {
    const Wide first = Wide{weight} * values[value].lo, last = Wide{weight} * values[value].hi;
    if (std::max({first, last, -first, -last}) > kLargestTerm) return std::nullopt;
    lo += std::min(first, last);
    hi += std::max(first, last);
  }
  if (lo < -kLargest || hi > kLargest) return std::nullopt;
  return IntegerRange{static_cast<int64_t>(lo), static_cast<int64_t>(hi)};
}

std::vector<int64_t> StepsAlong(const IntegerUnit& unit, const IntegerTable& table, int axis) {
  const IntegerGrid grid(unit);
  const int64_t stride = grid.stride(axis), cells = grid.cells(axis);
  std::vector<int64_t> steps(cells);
  for (int64_t v = 0; v < std::ssize(table.entries); ++v) {
    const int64_t cell = v / stride % (cells + 1);
    if (cell == cells) continue;
    steps[cell] = std::max(steps[cell], std::abs(table.entries[v + stride] - table.entries[v]));
  }
  return steps;
}

// Each fraction moves by less than 2^-fraction_bits, and stays in its cell.
double CutError(const IntegerUnit& unit, const IntegerTable& table) {
  int64_t sum = 0;
  for (int a = 0; a < unit.dimension(); ++a) {
    if (unit.axes[a].precision() <= unit.fraction_bits) continue;  // Only zeros are cut.
    sum += std::ranges::max(StepsAlong(unit, table, a));
  }
  return std::ldexp(static_cast<double>(sum), -static_cast<int>(unit.fraction_bits));
}

Interval Enclose(int64_t x) {
  constexpr int64_t kLow = (int64_t{1} << 32) - 1;
  return Interval::Point(static_cast<double>(x & ~kLow)) + static_cast<double>(x & kLow);
}

size_t EvaluateIntegers(const IntegerGraph& graph, std::span<const double> points,
                        std::span<double> values, Outside outside, const Interrupt& interrupt) {
  const size_t n = graph.domain.dimension(), m = graph.outputs.size(), count = points.size() / n;
  IntegerMachine machine(graph);
  std::array<double, kMaxInputs> nearest;
  for (size_t row = 0; row < count; ++row) {
    if ((row + 1) % kRowsPerPoll == 0 && !Poll(interrupt).ok()) return row;
    bool accepted = true;
    for (size_t a = 0; a < n; ++a) {
      const double x = points[row * n + a];
      nearest[a] = std::clamp(std::round(x), graph.domain.lower[a], graph.domain.upper[a]);
      accepted &= outside == Outside::kClamp ? !std::isnan(x) : nearest[a] == x;
    }
    const std::span<double> results = values.subspan(row * m, m);
    if (accepted) {
      std::ranges::transform(machine.Run({nearest.data(), n}), results.begin(),
                             [&](int64_t y) { return static_cast<double>(y) / graph.scale; });
    } else if (outside == Outside::kNan) {
      std::ranges::fill(results, std::numeric_limits<double>::quiet_NaN());
    } else {
      return row;
    }
  }
  return count;
}

// Follows a step of at most 1 in each input. Any two points are joined by no more such steps than
// their distance.
double IntegerSlope(const IntegerGraph& graph) {
  std::vector<double> moves(graph.domain.dimension(), 1);
  const auto shifted = [](Interval move, int64_t bits) {
    return std::ceil(std::ldexp(move.hi, -static_cast<int>(bits)));
  };
  const auto move_of = [&](const IntegerSum& sum) {
    Interval move = {0, 0};
    for (const auto& [value, weight] : sum.terms) move += Abs(Enclose(weight)) * moves[value];
    return shifted(move, sum.shift);
  };
  for (const IntegerUnit& unit : graph.units) {
    for (const IntegerTable& table : unit.tables) {
      Interval move = Interval::Point(2 * CutError(unit, table));
      for (int a = 0; a < unit.dimension(); ++a) {
        const std::vector<int64_t> steps = StepsAlong(unit, table, a);
        double slope = 0;
        for (int64_t cell = 0; cell < std::ssize(steps); ++cell) {
          const IntegerAxis::Block& block = unit.axes[a].BlockOfCell(cell);
          slope = std::max(slope, std::ldexp(Enclose(steps[cell] * block.cells).hi,
                                             -static_cast<int>(block.bits)));
        }
        move += Interval::Point(slope) * move_of(unit.axes[a].argument);
      }
      moves.push_back(shifted(move, unit.shift - unit.fraction_bits));
    }
  }
  Interval squares = {0, 0};
  for (const IntegerSum& sum : graph.outputs) squares += Square(Interval::Point(move_of(sum)));
  constexpr double kDivisions = 1 + 0x1p-20;  // Each y / scale rounds, and |y| <= 2^31.
  return (Sqrt(squares) / graph.scale * kDivisions).hi;
}

}  // namespace simplexnet
