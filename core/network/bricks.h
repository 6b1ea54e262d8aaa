#pragma once

// A bisection mesh as nested uniform tables. docs/evaluation.md says why the two are the same map.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/mesh/lattice.h"
#include "core/network/evaluator.h"
#include "core/numeric/rounding.h"

namespace simplexnet {

// A cube of the lattice, cut into width()^n cells of side 1 / scale(). A point t lies in the cell
// floor(t * scale()) & mask(). Cells and table entries are numbered with axis 0 fastest.
struct Brick {
  static constexpr int kMaskShift = 32, kMaxDepth = 20;
  static constexpr uint64_t kScaleBits = uint64_t{0x7FF} << 52;
  static constexpr uint64_t kMaskBits = (uint64_t{1} << kMaxDepth) - 1;

  static Brick Of(bool nested, int level, int depth, uint32_t offset) {
    return {uint64_t{nested} << 63 | std::bit_cast<uint64_t>(PowerOfTwo(level)) |
            ((uint64_t{1} << depth) - 1) << kMaskShift | offset};
  }

  // If so, the cells are bricks, from directory[offset()]. If not, the values at their
  // (width() + 1)^n corners start at values[offset()], each with all its outputs.
  bool nested() const { return bits >> 63; }
  double scale() const { return std::bit_cast<double>(bits & kScaleBits); }
  uint64_t mask() const { return bits >> kMaskShift & kMaskBits; }
  uint64_t width() const { return mask() + 1; }
  uint32_t offset() const { return static_cast<uint32_t>(bits); }

  uint64_t bits;
};

// Level l has cells of side 2^-l in lattice coordinates.
struct Bricks {
  Lattice lattice;
  int level = 0;    // Of the top grid, which has lattice.cells[a] << level cells on axis a.
  int deepest = 0;  // The finest level that any vertex needs.
  // Starts with a brick for each cell of the top grid. If it is empty, `values` is one table over
  // the corners of the top grid.
  std::vector<Brick> directory;
  std::vector<double> values;
};

inline constexpr int kMaxLevel = 960;

// The coarsest level that has the lattice coordinate t.
inline int LevelOf(double t) {
  const uint64_t bits = std::bit_cast<uint64_t>(t);
  const int level = 1075 - static_cast<int>(bits >> 52) - std::countr_zero(bits | 1ULL << 52);
  return t == 0 ? 0 : std::max(level, 0);
}

// On an even axis, the factor in t = min((x - lower) * factor, cells), which is `cells` on the
// upper face.
double LatticeFactor(const Lattice& lattice, int axis);

// The refusal for a mesh whose vertices float64 cannot tell apart.
absl::Status TooFine();

// Fails unless the box and the knots are sound and float64 holds the scale of level `deepest`.
absl::Status CheckLattice(const Lattice& lattice, int deepest);

// `map` is in lattice coordinates.
absl::StatusOr<Bricks> BuildBricks(const PiecewiseLinear& map, const Lattice& lattice,
                                   const Interrupt& interrupt);

// Whether every look-up ends, and stays within the arrays.
bool IsSafe(const Bricks& bricks, int outputs);

}  // namespace simplexnet
