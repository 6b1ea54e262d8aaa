#include "core/network/mesh_index.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>

#include "core/mesh/geometry.h"
#include "core/mesh/lattice.h"
#include "core/mesh/region.h"
#include "core/mesh/unroll.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

BoxTree TreeOf(const Complex& mesh, const Interrupt& interrupt) {
  const int n = mesh.dimension;
  std::vector<Interval> boxes(mesh.simplex_count() * n);
  for (size_t s = 0; s < mesh.simplex_count(); ++s) {
    std::copy_n(BoxAround(mesh, mesh.simplex(s)).begin(), n, &boxes[s * n]);
  }
  return {n, boxes, [&] { return !Poll(interrupt).ok(); }};
}

// A simplex that nearly holds the point or, if none does, the one where the walk ended.
template <int N>
SimplexId Suggest(const MeshIndex& index, SimplexId simplex, const double* point) {
  for (int step = 0; step < MeshIndex::kLongestWalk; ++step) {
    const Weights<N> weights(index, simplex, point);
    if (weights.least >= -MeshIndex::kMargin) return simplex;
    const SimplexId next = index.neighbors[size_t{simplex} * (N + 1) + weights.exit];
    if (next == kNoSimplex || std::isnan(weights.least)) break;
    simplex = next;
  }
  index.Any(point, N, [&](SimplexId candidate) {
    const bool holds = Weights<N>(index, candidate, point).least >= -MeshIndex::kMargin;
    if (holds) simplex = candidate;
    return holds;
  });
  return simplex;
}

template <int N>
void FillHints(const MeshIndex& index, const std::vector<uint32_t>& shape,
               std::vector<SimplexId>& hints, const Interrupt& interrupt) {
  constexpr size_t kRun = 8192;  // Fixed, so that hints do not depend on the thread count.
  const Interval* box = index.box();
  tbb::parallel_for(size_t{0}, hints.size(), kRun, [&](size_t first) {
    if (!Poll(interrupt).ok()) return;
    SimplexId simplex = 0;
    for (size_t cell = first; cell < std::min(first + kRun, hints.size()); ++cell) {
      std::array<double, N> center;
      uint32_t rest = cell;
      for (int a = 0; a < N; ++a) {
        const uint32_t cells = shape[a];
        center[a] = box[a].lo + (box[a].hi - box[a].lo) * ((rest % cells + 0.5) / cells);
        rest /= cells;
      }
      const size_t row = shape[0];
      if (cell % row == 0 && cell >= first + row) simplex = hints[cell - row];
      hints[cell] = simplex = Suggest<N>(index, simplex, center.data());
    }
  });
}

}  // namespace

std::vector<uint32_t> GridShape(const Complex& mesh, double most) {
  const int n = mesh.dimension;
  const Box box = BoundsOf(mesh);
  std::vector<double> spans(n);
  for (size_t s = 0; s < mesh.simplex_count(); s += 1 + mesh.simplex_count() / 4096) {
    const Corners corners = CornersOf(mesh, s);
    for (int a = 0; a < n; ++a) {
      for (int i = 0; i <= n; ++i) {
        spans[a] +=
            std::abs(corners[i][a] - corners[(i + 1) % (n + 1)][a]) / (box.upper[a] - box.lower[a]);
      }
    }
  }
  std::vector<uint32_t> shape(n, 1);
  for (double cells = 1;;) {
    int axis = 0;
    for (int a = 1; a < n; ++a) {
      if (shape[a] * spans[a] < shape[axis] * spans[axis]) axis = a;
    }
    const uint32_t grown = shape[axis] + 1 + shape[axis] / 8;
    cells = cells / shape[axis] * grown;
    if (cells > std::min(most, 0x1p31)) return shape;
    shape[axis] = grown;
  }
}

std::vector<VertexId> AscendingVertices(const Complex& mesh) {
  std::vector<std::pair<VertexId, VertexId>> segments;
  for (size_t s = 0; s < mesh.simplex_count(); ++s) {
    auto& [from, to] = segments.emplace_back(mesh.simplex(s)[0], mesh.simplex(s)[1]);
    if (mesh.vertices[from] > mesh.vertices[to]) std::swap(from, to);
  }
  std::ranges::sort(segments, {}, [&](const auto& ends) { return mesh.vertices[ends.first]; });
  std::vector<VertexId> order = {segments[0].first};
  for (const auto& [from, to] : segments) {
    if (from != order.back()) return {};
    order.push_back(to);
  }
  return order;
}

std::vector<SimplexId> MeshIndex::HintsOn(const std::vector<uint32_t>& shape,
                                          const Interrupt& interrupt) const {
  std::vector<SimplexId> found(CellCount(shape));
  WithDimension(static_cast<int>(shape.size()),
                [&](auto n) { FillHints<n>(*this, shape, found, interrupt); });
  return found;
}

absl::Status MeshIndex::Complete(const Complex& mesh, const Interrupt& interrupt) {
  neighbors = FacetNeighbors(mesh);
  SN_RETURN_IF_ERROR(Poll(interrupt));
  tree = TreeOf(mesh, interrupt);
  SN_RETURN_IF_ERROR(Poll(interrupt));
  // A small mesh gets as many cells as stay in cache.
  const double simplices = mesh.simplex_count();
  grid_shape = GridShape(
      mesh, std::max((mesh.dimension <= 2 ? 4 : 1) * simplices, std::min(256 * simplices, 0x1p16)));
  hints = HintsOn(grid_shape, interrupt);
  return Poll(interrupt);
}

bool MeshIndex::Any(const double* point, int n, absl::FunctionRef<bool(SimplexId)> holds) const {
  Sides sides;
  std::transform(point, point + n, sides.begin(), Interval::Point);
  return !tree.Search(sides, [&](SimplexId simplex) { return !holds(simplex); });
}

bool MeshIndex::IsSafe(const Complex& mesh) const {
  const size_t n = mesh.dimension, simplices = mesh.simplex_count();
  const auto exists = [&](SimplexId s) { return s < simplices; };
  return frames.size() == simplices * n * (n + 1) && neighbors.size() == mesh.simplices.size() &&
         tree.rows.size() == simplices && tree.nodes.size() == (2 * simplices - 1) * n &&
         grid_shape.size() == n && !hints.empty() && hints.size() == CellCount(grid_shape) &&
         std::ranges::all_of(tree.rows, exists) && std::ranges::all_of(hints, exists) &&
         std::ranges::all_of(neighbors, [&](SimplexId s) { return exists(s) || s == kNoSimplex; });
}

}  // namespace simplexnet
