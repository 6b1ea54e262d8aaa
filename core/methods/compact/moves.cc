#include "core/methods/compact/moves.h"

#include <algorithm>
#include <functional>

namespace simplexnet::compact {
namespace {

// A peak's weight below this share of its second largest is dropped, and the rest are at least
// kLeastWeight, so that no split makes a sliver. A pin keeps all but kNoWeight.
constexpr double kMinorShare = 0.3, kLeastWeight = 0.02, kNoWeight = 1e-6;

// Replaces each cell that holds all of `face` by the cones from `apex` over its facets opposite
// the face's vertices. All three moves are of this form.
std::optional<Move> Cone(const Mesh& mesh, const Stars& stars, std::span<const int> face,
                         int apex) {
  Move move;
  for (const int c : stars[face[0]]) {
    const Cell& cell = mesh.cells[c];
    if (!std::ranges::all_of(face.subspan(1), [&](int v) { return mesh.Has(cell, v); })) continue;
    move.removed.push_back(c);
    if (mesh.Has(cell, apex)) continue;
    for (const int v : face) {
      Cell cone{.corners = cell.corners};
      *std::ranges::find(cone.corners, v) = apex;
      if (mesh.ShapeOf(cone).volume == 0) return std::nullopt;
      if (move.added.empty()) move.added.reserve(stars[face[0]].size());
      move.added.push_back(cone);
    }
  }
  if (move.added.empty()) return std::nullopt;
  return move;
}

}  // namespace

std::optional<Move> Collapse(const Mesh& mesh, const Stars& stars, int from, int into) {
  const Vertex& vertex = mesh.vertices[from];
  if (vertex.frozen() || vertex.pinned || vertex.walls.size() >= mesh.dimension ||
      !std::ranges::includes(mesh.vertices[into].walls, vertex.walls)) {
    return std::nullopt;
  }
  return Cone(mesh, stars, {&from, 1}, into);
}

std::vector<Move> Swaps(const Mesh& mesh, const Stars& stars, int a, int b) {
  std::vector<Move> moves;
  if (mesh.vertices[a].frozen() && mesh.vertices[b].frozen()) return moves;
  absl::InlinedVector<int, 8> ring;
  for (const int c : stars[a]) {
    if (mesh.Has(mesh.cells[c], b)) ring.push_back(c);
  }
  // Longer rings turn into many more cells. Around shorter ones, several vertices give one result.
  if (ring.size() > 5) return moves;
  const WallSet walls = CommonWalls(mesh.vertices[a].walls, mesh.vertices[b].walls);
  for (const int apex : Neighbours(mesh, ring, a)) {
    if (apex == b || !std::ranges::includes(mesh.vertices[apex].walls, walls)) continue;
    if (auto move = Cone(mesh, stars, std::array{a, b}, apex)) moves.push_back(*std::move(move));
    if (ring.size() <= 3 && walls.empty()) break;
  }
  return moves;
}

std::optional<Move> Split(Mesh& mesh, const Stars& stars, const Walls& walls, const Cell& cell,
                          bool pin) {
  Weights weights = cell.peak;
  std::ranges::sort(weights, std::greater());
  const double least = pin ? kNoWeight : kMinorShare * weights[1];
  absl::InlinedVector<int, kMaxCompactInputs + 1> face;
  double total = 0;
  for (int i = 0; i <= mesh.dimension; ++i) {
    weights[i] = cell.peak[i] > least ? std::max(cell.peak[i], pin ? 0 : kLeastWeight) : 0;
    total += weights[i];
    if (weights[i] > 0) face.push_back(cell.corners[i]);
  }
  const auto frozen = [&](int v) { return mesh.vertices[v].frozen(); };
  if (face.size() < 2 || std::ranges::all_of(face, frozen)) return std::nullopt;
  for (double& weight : weights) weight /= total;

  Vertex vertex{.x = mesh.At(cell, weights), .walls = mesh.vertices[face[0]].walls, .pinned = pin};
  for (const int v : face) vertex.walls = CommonWalls(vertex.walls, mesh.vertices[v].walls);
  walls.Snap(vertex);
  mesh.vertices.push_back(std::move(vertex));
  for (int j = 0; j < mesh.outputs; ++j) {
    double offset = 0;
    for (int i = 0; i <= mesh.dimension; ++i) {
      offset += weights[i] * mesh.offsets[cell.corners[i] * mesh.outputs + j];
    }
    mesh.offsets.push_back(offset);
  }
  return Cone(mesh, stars, face, static_cast<int>(mesh.vertices.size()) - 1);
}

Editor::~Editor() {
  for (int c = static_cast<int>(gone_.size()) - 1; c >= 0; --c) {
    if (!gone_[c]) continue;
    std::swap(mesh_.cells[c], mesh_.cells.back());
    mesh_.cells.pop_back();
  }
}

bool Editor::Fits(const Move& move) const {
  return std::ranges::none_of(move.removed, [&](int c) { return gone_[c]; });
}

bool Editor::Apply(const Move& move) {
  if (!Fits(move)) return false;
  for (const int c : move.removed) gone_[c] = true;
  mesh_.cells.insert(mesh_.cells.end(), move.added.begin(), move.added.end());
  growth_ += static_cast<int>(move.added.size()) - static_cast<int>(move.removed.size());
  return true;
}

}  // namespace simplexnet::compact
