#pragma once

// Which tables a C header has and how large they are, for its writer and for a budget of bytes.

#include <cstdint>
#include <vector>

#include "core/build/network.h"
#include "core/network/bricks.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

// What the constant tables of a network's C header take, with each number aligned to its size.
int64_t HeaderBytes(const Network& network, Arithmetic arithmetic = kDouble);

// A guess at that from an estimate's counts.
double TypicalHeaderBytes(const Problem& problem, int outputs, double simplices, double vertices);

// The size of the smallest unsigned type that holds 0 to `largest`.
int IndexBytes(uint64_t largest);

// Of one unit.
struct HeaderLayout {
  enum class Kind {
    kBricks,  // The evaluator's nested uniform tables, for a bisected box.
    kLine,    // Knots and their values, for any other mesh of an interval.
    kPieces,  // The facets and the affine maps of each simplex.
  };
  static constexpr int kPiecesPerLeaf = 8;  // Of the tree, which few points need.

  // `clamps` says that the header moves each point into the box that the mesh fills.
  static HeaderLayout Of(const Evaluator& evaluator, bool clamps, Arithmetic arithmetic);

  Kind kind;
  // Cells per axis of the grid that suggests a simplex. A line of few pieces has none.
  std::vector<uint32_t> grid;
  int64_t bytes;
};

// Along an axis of the top grid of bricks: its cells, and how many of them a length of 1 holds.
double TopCells(const Bricks& bricks, int axis);
double TopCellsPerLength(const Bricks& bricks, int axis);

}  // namespace simplexnet::exports
