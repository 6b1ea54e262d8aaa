#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/mesh/box_tree.h"
#include "core/mesh/complex.h"
#include "core/mesh/neighbors.h"
#include "core/mesh/unroll.h"
#include "core/network/frame.h"
#include "core/numeric/rounding.h"

namespace simplexnet {

// What finds a point in any mesh: a grid suggests a simplex, a walk corrects it, and a tree takes
// the points that the walk cannot reach.
struct MeshIndex {
  // The sign of a computed barycentric coordinate is certain beyond this.
  static constexpr double kMargin = 8 * Frame::kLargestError;
  static constexpr int kLongestWalk = 1000;  // A walk can cycle in a mesh that is not Delaunay.

  // Builds all but `frames`, which the caller has filled.
  absl::Status Complete(const Complex& mesh, const Interrupt& interrupt);

  // What `hints` would be for another grid.
  std::vector<SimplexId> HintsOn(const std::vector<uint32_t>& shape,
                                 const Interrupt& interrupt) const;

  // Whether every look-up stays within the arrays.
  bool IsSafe(const Complex& mesh) const;

  // The mesh's bounding box.
  const Interval* box() const { return tree.nodes.data(); }

  // Whether holds(simplex) for some simplex whose bounding box has the point.
  bool Any(const double* point, int n, absl::FunctionRef<bool(SimplexId)> holds) const;

  // Per simplex, corner 0 and Frame::inverse, which is NaN for a sliver. [simplex_count, n + 1, n]
  std::vector<double> frames;
  std::vector<SimplexId> neighbors;
  BoxTree tree;
  std::vector<uint32_t> grid_shape;  // Cells per axis over the tree's root box.
  std::vector<SimplexId> hints;      // Per cell, axis 0 fastest, a simplex at or near its center.
};

// Cells per axis of a grid over the mesh: at most `most` in all, in the mean proportions of the
// simplices.
std::vector<uint32_t> GridShape(const Complex& mesh, double most);

// The vertices of a mesh of one dimension in ascending order. Empty unless its simplices are just
// the segments from each to the next.
std::vector<VertexId> AscendingVertices(const Complex& mesh);

// A point's computed barycentric coordinates. `least` is NaN if any is.
template <int N>
struct Weights {
  Weights() = default;
  Weights(const MeshIndex& index, SimplexId simplex, const double* point) {
    const double* frame = &index.frames[size_t{simplex} * N * (N + 1)];
    std::array<double, N> offset;
    SN_UNROLL
    for (int a = 0; a < N; ++a) offset[a] = point[a] - frame[a];
    of[0] = 1;
    SN_UNROLL
    for (int i = 1; i <= N; ++i) {
      of[i] = frame[i * N] * offset[0];
      SN_UNROLL
      for (int a = 1; a < N; ++a) of[i] += frame[i * N + a] * offset[a];
      of[0] -= of[i];
    }
    least = of[0];
    exit = 0;
    SN_UNROLL
    for (int i = 1; i <= N; ++i) {
      exit = std::max(exit, i * (of[i] < least));
      least = std::min(least, of[i]);
    }
  }

  bool surely_inside() const { return least > MeshIndex::kMargin; }
  bool surely_outside() const { return least < -MeshIndex::kMargin; }

  std::array<double, N + 1> of;
  double least;
  int exit;  // The corner with the least weight: a walk leaves through the opposite facet.
};

}  // namespace simplexnet
