#include "core/methods/compact/windows.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace simplexnet::compact {
namespace {

constexpr int kFree = -1, kShared = -2;

std::vector<int> Seeds(const Mesh& mesh, double urgent, uint32_t seed) {
  std::vector<int> order(mesh.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(seed);
  for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random() % (i + 1)]);
  const auto rest =
      std::ranges::stable_partition(order, [&](int c) { return mesh.cells[c].error > urgent; });
  std::ranges::stable_sort(order.begin(), rest.begin(), {},
                           [&](int c) { return -mesh.cells[c].error; });
  return order;
}

// The cells of each window, found breadth first.
std::vector<std::vector<int>> Grow(const Mesh& mesh, int size, const std::vector<int>& seeds) {
  const Stars stars(mesh);
  std::vector<std::vector<int>> groups;
  std::vector<bool> taken(mesh.size());
  std::vector<int> visited(mesh.vertices.size(), -1);
  for (const int seed : seeds) {
    if (taken[seed]) continue;
    taken[seed] = true;
    std::vector<int>& group = groups.emplace_back(1, seed);
    for (size_t next = 0; next < group.size() && group.size() < size; ++next) {
      for (const int v : mesh.corners(mesh.cells[group[next]])) {
        if (std::exchange(visited[v], seed) == seed) continue;
        for (const int c : stars[v]) {
          if (!taken[c]) group.push_back(c);
          taken[c] = true;
        }
      }
    }
  }
  return groups;
}

void CopyLandmarks(const Mesh& mesh, Mesh& window) {
  const Bounds bounds = window.BoundingBox();
  for (const Point& landmark : mesh.landmarks) {
    bool inside = true;
    for (int k = 0; k < mesh.dimension; ++k) {
      inside = inside && bounds.lower[k] <= landmark[k] && landmark[k] <= bounds.upper[k];
    }
    if (inside) window.landmarks.push_back(landmark);
  }
}

}  // namespace

std::vector<Mesh> CutWindows(const Mesh& mesh, int size, double urgent, uint32_t seed) {
  const auto groups = Grow(mesh, size, Seeds(mesh, urgent, seed));
  std::vector<int> owner(mesh.vertices.size(), kFree);
  for (int w = 0; w < groups.size(); ++w) {
    for (const int c : groups[w]) {
      for (const int v : mesh.corners(mesh.cells[c])) {
        owner[v] = owner[v] == kFree || owner[v] == w ? w : kShared;
      }
    }
  }
  std::vector<Mesh> windows;
  std::vector<int> copied_to(mesh.vertices.size(), -1), local(mesh.vertices.size());
  for (int w = 0; w < groups.size(); ++w) {
    Mesh& window = windows.emplace_back(Mesh{mesh.dimension, mesh.outputs});
    window.cells.reserve(groups[w].size());
    for (const int c : groups[w]) {
      Cell& cell = window.cells.emplace_back(mesh.cells[c]);
      for (int i = 0; i <= mesh.dimension; ++i) {
        const int v = cell.corners[i];
        if (std::exchange(copied_to[v], w) != w) {
          local[v] = window.CopyVertex(mesh, v);
          if (owner[v] == kShared) window.vertices.back().shared = v;
        }
        cell.corners[i] = local[v];
      }
    }
    CopyLandmarks(mesh, window);
  }
  return windows;
}

void JoinWindows(std::vector<Mesh> windows, Mesh& mesh) {
  std::vector<int> shared(mesh.vertices.size(), -1), global;
  mesh.vertices.clear();
  mesh.offsets.clear();
  mesh.cells.clear();
  for (Mesh& window : windows) {
    window.Prune();
    global.assign(window.vertices.size(), -1);
    for (int v = 0; v < window.vertices.size(); ++v) {
      const int old = std::exchange(window.vertices[v].shared, -1);
      int& index = old >= 0 ? shared[old] : global[v];
      if (index < 0) index = mesh.CopyVertex(window, v);
      global[v] = index;
    }
    for (Cell& cell : window.cells) {
      for (int i = 0; i <= mesh.dimension; ++i) cell.corners[i] = global[cell.corners[i]];
      mesh.cells.push_back(std::move(cell));
    }
  }
}

}  // namespace simplexnet::compact
