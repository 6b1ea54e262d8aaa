#include "core/methods/compact/patch.h"

#include <algorithm>

namespace simplexnet::compact {
namespace {

// By dimension. On a convex function the vertices err on one side and the cells on the other, and
// a norm of low power only centres the error if the two sides weigh about the same.
constexpr double kVertexImportance[] = {0, 1, 2, 5};
constexpr double kCellsAroundVertex[] = {0, 2, 6, 24};
constexpr double kCellsAroundEdge[] = {0, 1, 2, 5};

}  // namespace

void Patch::PairIndex::Clear() {
  heads_.clear();
  entries_.clear();
}

int Patch::PairIndex::Find(int key, int partner) {
  if (key >= heads_.size()) heads_.resize(2 * key + 16, -1);
  for (int i = heads_[key]; i >= 0; i = entries_[i][1]) {
    if (entries_[i][0] == partner) return i;
  }
  entries_.push_back({partner, heads_[key]});
  return heads_[key] = static_cast<int>(entries_.size()) - 1;
}

int Patch::AddProbe(const Corners& corners, double importance, double cells_around) {
  probes.push_back({corners, {1}, importance, importance / cells_around});
  return static_cast<int>(probes.size()) - 1;
}

int Patch::AddEdge(int from, int to) {
  const int index = edge_index_.Find(from, to);
  if (index < edges.size()) return index;
  edges.push_back({from, to});
  if (Moves(from) || Moves(to)) {
    edges.back().probe = AddProbe({from, to}, 0.5, kCellsAroundEdge[dimension_]);
    AddProbe({from, to}, 0.5, kCellsAroundEdge[dimension_]);
  }
  return index;
}

void Patch::AddTriangle(int a, int b, int c) {
  if (!Moves(a) && !Moves(b) && !Moves(c)) return;
  const int first = AddEdge(a, b);
  const int index = triangle_index_.Find(first, c);
  if (index == triangles.size()) {
    triangles.push_back(
        {AddProbe({a, b, c}, 1, dimension_ - 1), {first, AddEdge(a, c), AddEdge(b, c)}});
  }
  cell_probes_.push_back(triangles[index].probe);
}

void Patch::Assign(const Mesh& mesh, std::span<const Cell* const> cells,
                   const std::vector<bool>& moving) {
  const int n = dimension_ = mesh.dimension;
  vertices.clear();
  edges.clear();
  triangles.clear();
  tetrahedra.clear();
  probes.clear();
  edge_index_.Clear();
  triangle_index_.Clear();
  cell_starts_.assign(1, 0);
  cell_probes_.clear();
  local_.resize(std::max(local_.size(), mesh.vertices.size()), -1);
  for (const Cell* cell : cells) {
    for (const int v : mesh.corners(*cell)) {
      if (local_[v] >= 0) continue;
      const double importance = moving.empty() || moving[v] ? kVertexImportance[n] : 0;
      local_[v] = AddProbe({static_cast<int>(vertices.size())}, importance, kCellsAroundVertex[n]);
      vertices.push_back(v);
    }
  }
  for (const Cell* cell : cells) {
    Corners v{};
    for (int i = 0; i <= n; ++i) cell_probes_.push_back(v[i] = local_[cell->corners[i]]);
    for (const Weights& guard : cell->guards) {
      cell_probes_.push_back(AddProbe(v, kGuardImportance, 1));
      probes.back().weights = guard;
    }
    for (int j = 1; j <= n; ++j) {
      for (int i = j; i > 0 && v[i] < v[i - 1]; --i) std::swap(v[i], v[i - 1]);
    }
    Face whole;
    for (int j = 1; j <= n; ++j) {
      for (int i = 0; i < j; ++i) {
        const int probe = edges[whole.edges[EdgeIndex(i, j)] = AddEdge(v[i], v[j])].probe;
        cell_probes_.push_back(probe);
        cell_probes_.push_back(probe + 1);
        for (int k = j + 1; k <= n; ++k) AddTriangle(v[i], v[j], v[k]);
      }
    }
    if (n == 3) {
      cell_probes_.push_back(whole.probe = AddProbe(v, 1, 1));
      tetrahedra.push_back(whole);
    }
    cell_starts_.push_back(static_cast<int>(cell_probes_.size()));
  }
  for (const int v : vertices) local_[v] = -1;
}

}  // namespace simplexnet::compact
