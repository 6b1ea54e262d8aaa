#include "core/methods/compact/mesh.h"
#include "core/mesh/geometry.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace simplexnet::compact {

bool Mesh::Has(const Cell& cell, int vertex) const {
  return std::ranges::count(corners(cell), vertex) > 0;
}

Point Mesh::At(const Cell& cell, const Weights& weights) const {
  // Starting from the heaviest corner keeps a coordinate that all weighted corners share exact.
  const Point& base = vertices[cell.corners[std::ranges::max_element(weights) - weights.begin()]].x;
  Point point = base;
  for (int i = 0; i <= dimension; ++i) {
    AddScaled(point, weights[i], Minus(vertices[cell.corners[i]].x, base));
  }
  return point;
}

double Mesh::WorstError() const { return std::ranges::max(cells, {}, &Cell::error).error; }

Bounds Mesh::BoundingBox() const {
  Bounds bounds{vertices[0].x, vertices[0].x};
  const Sides box = BoxOfPoints(dimension, vertices, [](const Vertex& v) { return v.x.data(); });
  for (int k = 0; k < dimension; ++k) bounds.lower[k] = box[k].lo, bounds.upper[k] = box[k].hi;
  return bounds;
}

Shape Mesh::ShapeOf(const Cell& cell) const {
  std::array<Point, 3> edges = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const Point& base = vertices[cell.corners[0]].x;
  Point extent{};
  for (int i = 0; i < dimension; ++i) {
    edges[i] = Minus(vertices[cell.corners[i + 1]].x, base);
    for (int k = 0; k < dimension; ++k) extent[k] = std::max(extent[k], std::abs(edges[i][k]));
  }
  const double volume = Dot(edges[0], Cross(edges[1], edges[2]));
  // The determinant has at most six terms below the bounding box's volume, and each has a relative
  // error under 1e-15. The margin is wider so that the network's weights stay well conditioned.
  double margin = 1e-8;
  for (int k = 0; k < dimension; ++k) margin *= extent[k];
  Shape shape;
  if (!(volume > margin) || !std::isnormal(margin)) return shape;
  shape.volume = volume;
  for (int i = 0; i < dimension; ++i) {
    AddScaled(shape.gradients[i + 1], 1 / volume, Cross(edges[(i + 1) % 3], edges[(i + 2) % 3]));
    AddScaled(shape.gradients[0], -1, shape.gradients[i + 1]);
  }
  return shape;
}

int Mesh::CopyVertex(const Mesh& from, int index) {
  vertices.push_back(from.vertices[index]);
  const auto first = from.offsets.begin() + index * outputs;
  offsets.insert(offsets.end(), first, first + outputs);
  return static_cast<int>(vertices.size()) - 1;
}

void Mesh::Prune() {
  std::vector<int> renumbered(vertices.size(), -1);
  for (const Cell& cell : cells) {
    for (const int v : corners(cell)) renumbered[v] = 0;
  }
  int count = 0;
  for (int v = 0; v < vertices.size(); ++v) {
    if (renumbered[v] < 0) continue;
    if (v != count) {
      vertices[count] = std::move(vertices[v]);
      std::copy_n(&offsets[v * outputs], outputs, &offsets[count * outputs]);
    }
    renumbered[v] = count++;
  }
  vertices.resize(count);
  offsets.resize(count * outputs);
  for (Cell& cell : cells) {
    for (int i = 0; i <= dimension; ++i) cell.corners[i] = renumbered[cell.corners[i]];
  }
}

Stars::Stars(const Mesh& mesh)
    : starts_(mesh.vertices.size() + 1), cells_(mesh.size() * (mesh.dimension + 1)) {
  for (const Cell& cell : mesh.cells) {
    for (const int v : mesh.corners(cell)) ++starts_[v];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int c = mesh.size() - 1; c >= 0; --c) {
    for (const int v : mesh.corners(mesh.cells[c])) cells_[--starts_[v]] = c;
  }
}

absl::InlinedVector<int, 32> Neighbours(const Mesh& mesh, std::span<const int> star, int vertex) {
  absl::InlinedVector<int, 32> found;
  for (const int c : star) {
    for (const int v : mesh.corners(mesh.cells[c])) {
      if (v != vertex && std::ranges::find(found, v) == found.end()) found.push_back(v);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace simplexnet::compact
