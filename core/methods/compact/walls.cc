#include "core/methods/compact/walls.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>

#include "absl/functional/function_ref.h"

namespace simplexnet::compact {
namespace {

struct Facet {
  std::array<int, kMaxCompactInputs> corners{};  // Ascending.
  int cell = 0, opposite = 0;
};

// Visits the facets that have one cell.
void VisitBoundary(const Mesh& mesh, absl::FunctionRef<void(const Facet&)> visit) {
  const int n = mesh.dimension;
  const Stars stars(mesh);
  std::vector<Facet> facets;
  for (int lowest = 0; lowest < mesh.vertices.size(); ++lowest) {
    facets.clear();
    for (const int c : stars[lowest]) {
      for (int opposite = 0; opposite <= n; ++opposite) {
        Facet facet{.cell = c, .opposite = opposite};
        for (int i = 0; i < n; ++i) {
          facet.corners[i] = mesh.cells[c].corners[i + (i >= opposite)];
          for (int j = i; j > 0 && facet.corners[j] < facet.corners[j - 1]; --j) {
            std::swap(facet.corners[j], facet.corners[j - 1]);
          }
        }
        if (facet.corners[0] == lowest) facets.push_back(facet);
      }
    }
    std::ranges::sort(facets, {}, &Facet::corners);
    for (size_t i = 0; i < facets.size(); ++i) {
      const bool next = i + 1 < facets.size() && facets[i + 1].corners == facets[i].corners;
      if (!next && (i == 0 || facets[i - 1].corners != facets[i].corners)) visit(facets[i]);
    }
  }
}

}  // namespace

Walls::Walls(Mesh& mesh) : dimension_(mesh.dimension), bounds_(mesh.BoundingBox()) {
  std::map<std::tuple<int, double, bool>, int> upright;
  std::vector<std::pair<int, int>> slanted_corners;
  VisitBoundary(mesh, [&](const Facet& facet) {
    const std::span corners(facet.corners.data(), dimension_);
    const Point& first = mesh.vertices[corners[0]].x;
    const Point& inner = mesh.vertices[mesh.cells[facet.cell].corners[facet.opposite]].x;
    int index = static_cast<int>(walls_.size()), axis = -1;
    for (int k = 0; k < dimension_; ++k) {
      if (std::ranges::all_of(corners, [&](int v) { return mesh.vertices[v].x[k] == first[k]; })) {
        axis = k;
        index = upright.try_emplace({k, first[k], inner[k] > first[k]}, index).first->second;
      }
    }
    if (index == walls_.size()) walls_.push_back({axis});
    for (const int v : corners) {
      WallSet& walls = mesh.vertices[v].walls;
      const auto place = std::ranges::lower_bound(walls, index);
      if (place == walls.end() || *place != index) walls.insert(place, index);
      if (axis < 0) slanted_corners.emplace_back(index, v);
    }
  });
  for (const auto& [wall, v] : slanted_corners) walls_[wall].corners.push_back(mesh.vertices[v]);
}

Walls::Basis Walls::Carrier(const Vertex& vertex) const {
  Basis carrier;
  for (const int w : vertex.walls) {
    for (const Vertex& corner : walls_[w].corners) {
      if (std::ranges::includes(corner.walls, vertex.walls)) carrier.push_back(corner.x);
    }
    if (!carrier.empty()) break;
  }
  return carrier;
}

Walls::Basis Walls::Directions(const Vertex& vertex) const {
  Basis directions;
  if (vertex.pinned || vertex.walls.size() >= dimension_) return directions;
  const Basis carrier = Carrier(vertex);
  for (size_t i = 1; i < carrier.size(); ++i) directions.push_back(Minus(carrier[i], carrier[0]));
  for (int k = 0; k < dimension_ && carrier.empty(); ++k) {
    if (std::ranges::none_of(vertex.walls, [&](int w) { return walls_[w].axis == k; })) {
      directions.emplace_back()[k] = 1;
    }
  }
  return directions;
}

void Walls::Snap(Vertex& vertex) const {
  const Basis carrier = Carrier(vertex);
  if (carrier.size() < 2) return;
  const Point offset = Minus(vertex.x, carrier[0]), a = Minus(carrier[1], carrier[0]);
  double s = Dot(offset, a) / Dot(a, a);
  Point step{};
  if (carrier.size() == 3) {
    const Point b = Minus(carrier[2], carrier[0]), normal = Cross(a, b);
    const double t = Dot(Cross(a, offset), normal) / Dot(normal, normal);
    s = Dot(Cross(offset, b), normal) / Dot(normal, normal);
    AddScaled(step, std::clamp(t, 0.0, 1.0), b);
  }
  AddScaled(step, std::clamp(s, 0.0, 1.0), a);
  vertex.x = carrier[0];
  AddScaled(vertex.x, 1, step);
}

// With coordinates up to M and u = 2^-53, each of Snap's two products is off by at most 4 u M.
// Their sum adds at most 4 u M and the last sum 3 u M, which is under 16 u M in all. A coordinate
// that the corners share is exact.
Point Walls::Drift(const Vertex& vertex) const {
  const Basis carrier = Carrier(vertex);
  Point drift{};
  for (int k = 0; k < dimension_ && carrier.size() > 1; ++k) {
    const auto [low, high] = std::ranges::minmax(carrier, {}, [&](const Point& p) { return p[k]; });
    if (low[k] < high[k]) drift[k] = 0x1p-49 * std::max(-low[k], high[k]);
  }
  return drift;
}

WallSet CommonWalls(const WallSet& a, const WallSet& b) {
  WallSet common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return common;
}

}  // namespace simplexnet::compact
