#pragma once

#include <array>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/methods/compact/compact.h"

namespace simplexnet::compact {

using Point = std::array<double, kMaxCompactInputs>;        // Padded with zeros.
using Corners = std::array<int, kMaxCompactInputs + 1>;     // The first n + 1 count.
using Weights = std::array<double, kMaxCompactInputs + 1>;  // Barycentric, padded with zeros.
using WallSet = absl::InlinedVector<int, 4>;                // Ascending indices of walls.

inline double Dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Point Minus(const Point& a, const Point& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline Point Cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline void AddScaled(Point& a, double scale, const Point& b) {
  a = {a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]};
}

struct Vertex {
  Point x{};
  WallSet walls;    // It stays on each of these.
  int shared = -1;  // On the rim of a window, its index in the whole mesh.

  bool pinned = false;  // It marks a feature too narrow to sample, so only its values may change.

  bool frozen() const { return shared >= 0; }
};

// A positively oriented simplex. Errors are in units of the tolerance, so 1 is the limit.
struct Cell {
  Corners corners{};
  double error = 0;  // The largest, when last measured.
  Weights peak{};    // Where a new vertex would help most.
  // Places where an audit found more error than the error model's own probes did.
  absl::InlinedVector<Weights, 1> guards;
};

// The volume of a simplex, times n!, and the gradients of its barycentric coordinates.
struct Shape {
  double volume = 0;
  std::array<Point, kMaxCompactInputs + 1> gradients{};
};

struct Bounds {
  Point lower, upper;
};

// A mesh under optimisation. It has no adjacency, so a small one is cheap to copy and try out.
struct Mesh {
  int dimension = 0, outputs = 0;
  std::vector<Vertex> vertices;
  std::vector<double> offsets;  // N - f at the vertices, [vertices, outputs].
  std::vector<Cell> cells;
  std::vector<Point> landmarks;  // Points where the prover has refuted an earlier mesh.

  int size() const { return static_cast<int>(cells.size()); }
  std::span<const int> corners(const Cell& cell) const {
    return {cell.corners.data(), static_cast<size_t>(dimension + 1)};
  }
  bool Has(const Cell& cell, int vertex) const;
  Point At(const Cell& cell, const Weights& weights) const;
  double WorstError() const;
  Bounds BoundingBox() const;

  // The volume is 0 unless the exact one is positive by a margin that rounding cannot explain.
  Shape ShapeOf(const Cell& cell) const;

  // Appends vertex `index` of another mesh and returns its index here.
  int CopyVertex(const Mesh& from, int index);

  // Drops the vertices that no cell uses, and renumbers the rest in order.
  void Prune();
};

// The cells around each vertex, as they were when this was made.
class Stars {
 public:
  explicit Stars(const Mesh& mesh);

  std::span<const int> operator[](int vertex) const {
    return {cells_.data() + starts_[vertex], cells_.data() + starts_[vertex + 1]};
  }

 private:
  std::vector<int> starts_, cells_;
};

// The other corners of the given cells around `vertex`, ascending.
absl::InlinedVector<int, 32> Neighbours(const Mesh& mesh, std::span<const int> star, int vertex);

}  // namespace simplexnet::compact
