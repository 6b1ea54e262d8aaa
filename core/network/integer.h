#pragma once

// A network that takes integers to integers. It is a list of tables, each interpolated over the
// Kuhn simplices of a grid, with integer sums before and after. The proof, Evaluate and the C
// header all mean the arithmetic that is defined here.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/mesh/dimensions.h"
#include "core/network/layered.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// A 32-bit entry times a fraction of this many bits leaves room in 64.
inline constexpr int kMaxBlockBits = 30;
inline constexpr int64_t kMaxTableEntries = 1 << 22;

struct IntegerRange {
  int64_t lo = 0, hi = 0;
};

// offset + ((bias + the sum of weight * value) >> shift), where what is shifted is never negative.
// With n inputs, value k < n is input k. The results of the units' tables follow in order.
struct IntegerSum {
  struct Term {
    int64_t value = 0, weight = 0;

    bool operator==(const Term&) const = default;
  };

  int64_t offset = 0, bias = 0, shift = 0;
  std::vector<Term> terms = {};  // By ascending value.

  bool operator==(const IntegerSum&) const = default;
};

// Takes an argument u, clamped to [0, width], to a position in a grid. The axis is cut into blocks
// of 2^bits integers, each with any count of equal cells. So the spacing can follow the function,
// and yet a position is an exact binary fraction that takes no division.
struct IntegerAxis {
  struct Block {
    int64_t start = 0, first_cell = 0, bits = 0, cells = 0;

    int64_t end() const { return start + (int64_t{1} << bits); }
    // Positions count 2^-precision of a cell, where precision is at least `bits`.
    int64_t Rate(int precision) const { return cells << (precision - bits); }
    int64_t Position(int64_t u, int precision) const {
      return (first_cell << precision) + (u - start) * Rate(precision);
    }
    bool operator==(const Block&) const = default;
  };

  IntegerSum argument;
  int64_t width = 0;
  std::vector<Block> blocks;  // The last may reach past `width`.
  bool searched = false;      // The header finds a block by bisection, and not in a directory.

  void Append(int64_t bits, int64_t cells);
  const Block& BlockAt(int64_t u) const;
  const Block& BlockOfCell(int64_t cell) const;
  int precision() const;  // The most bits of a block.
  int64_t cells() const;  // That an argument can reach.
};

struct IntegerTable {
  std::vector<int64_t> entries;  // By vertex, first axis fastest. From 0 to 2^32 - 1.
  // An entry e stands for origin + quantum * e.
  double origin = 0, quantum = 1;
};

// A table's result is (the sum of weight * entry) >> shift over the vertices of one simplex. The
// weights are differences of the positions' fractions, cut to `fraction_bits`.
struct IntegerUnit {
  std::vector<IntegerAxis> axes;
  std::vector<IntegerTable> tables = {};
  int64_t fraction_bits = 0, shift = 0;
  // In a layered graph, the argument of axis a stands for a point of side a of this box, with 0 at
  // its lower end and the width at its upper end.
  UnitSummary summary = {};

  int dimension() const { return static_cast<int>(axes.size()); }
  int precision() const;
  std::vector<uint32_t> cell_counts() const;
  int64_t vertex_count() const;
  int64_t simplex_count() const;
};

struct IntegerGraph {
  Box domain;        // Its integer points. All are int32.
  double scale = 1;  // An output y stands for y / scale.
  std::vector<IntegerUnit> units = {};
  std::vector<IntegerSum> outputs = {};
  // As in Wiring, if the graph is layered. If not, it has one unit with an axis for each input and
  // a table for each output.
  std::optional<std::string> split = {};
  std::vector<IntegerRange> clamps = {};  // For each output, or for none.
};

// A vertex of a simplex, and its weight.
struct Corner {
  int64_t vertex = 0, weight = 0;
};

// Finds simplices in a unit's grid. The unit must outlive it.
class IntegerGrid {
 public:
  explicit IntegerGrid(const IntegerUnit& unit);

  int precision() const { return precision_; }
  int64_t cells(int axis) const { return cells_[axis]; }
  int64_t stride(int axis) const { return strides_[axis]; }
  int64_t Position(int axis, int64_t u) const {
    return unit_.axes[axis].BlockAt(u).Position(u, precision_);
  }
  // The n + 1 corners for these positions, with weights that sum to 2^fraction_bits.
  std::array<Corner, kMaxCorners> Corners(const int64_t* positions, int64_t fraction_bits) const;
  // The sum of weight * entry.
  int64_t Blend(const std::array<Corner, kMaxCorners>& corners, const IntegerTable& table) const;

 private:
  const IntegerUnit& unit_;
  int precision_;
  std::array<int64_t, kMaxDimension> cells_ = {}, strides_ = {};
};

// Runs a graph that has passed CheckIntegerGraph, and that outlives it. One per thread.
class IntegerMachine {
 public:
  explicit IntegerMachine(const IntegerGraph& graph);

  // The outputs at an integer point of the domain. They last until the next call.
  std::span<const int64_t> Run(std::span<const double> point);

 private:
  int64_t Compute(const IntegerSum& sum) const;

  const IntegerGraph& graph_;
  std::vector<IntegerGrid> grids_;
  std::vector<int64_t> values_, outputs_;
};

// Whether the box's ends are int32.
bool IsIntegerBox(const Box& box);

// The graph may hold anything. Checks its sizes and indices, that no step can overflow int64 and
// that outputs fit int32. Returns the range of each value.
absl::StatusOr<std::vector<IntegerRange>> CheckIntegerGraph(const IntegerGraph& graph);

// Of a table's result.
IntegerRange RangeOf(const IntegerUnit& unit, const IntegerTable& table);
// Of what a sum shifts. Empty if that may pass 2^62 in size.
std::optional<IntegerRange> RangeBeforeShift(const IntegerSum& sum,
                                             std::span<const IntegerRange> values);

// By cell of an axis, the largest difference between a table's entries across it.
std::vector<int64_t> StepsAlong(const IntegerUnit& unit, const IntegerTable& table, int axis);
// Bounds how far cutting the fractions moves a table's interpolant, in entries.
double CutError(const IntegerUnit& unit, const IntegerTable& table);

Interval Enclose(int64_t x);

// As Evaluator::Evaluate, with no Jacobians. The domain is the box's integer points.
size_t EvaluateIntegers(const IntegerGraph& graph, std::span<const double> points,
                        std::span<double> values, Outside outside, const Interrupt& interrupt);

// Bounds the Euclidean slope between any two points of the domain.
double IntegerSlope(const IntegerGraph& graph);

}  // namespace simplexnet
