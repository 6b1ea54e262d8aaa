#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/methods/compact/mesh.h"
#include "core/methods/compact/walls.h"

namespace simplexnet::compact {

// Replaces some cells by others that tile the same region. The functions below give no move where
// that would invert a cell, change the domain or touch the rim of a window.
struct Move {
  absl::InlinedVector<int, 8> removed;
  std::vector<Cell> added;
};

// Merges the vertex `from` into its neighbour `into`.
std::optional<Move> Collapse(const Mesh& mesh, const Stars& stars, int from, int into);

// The ways to remove the edge from `a` to `b` by joining one vertex around it to the others. In
// two dimensions that is the flip.
std::vector<Move> Swaps(const Mesh& mesh, const Stars& stars, int a, int b);

// Inserts a vertex at the peak of a cell: pinned exactly there, or else on the face that the peak
// is close to. It is appended to the mesh at once; Prune drops it if the move is not applied.
std::optional<Move> Split(Mesh& mesh, const Stars& stars, const Walls& walls, const Cell& cell,
                          bool pin = false);

// Applies moves in order, and skips those that would remove a cell that is already gone.
class Editor {
 public:
  explicit Editor(Mesh& mesh) : mesh_(mesh), gone_(mesh.size()) {}
  Editor(const Editor&) = delete;
  // Erases the removed cells. Until then, the indices of cells stay valid.
  ~Editor();

  bool Fits(const Move& move) const;
  bool Apply(const Move& move);
  int growth() const { return growth_; }  // In cells, so far.

 private:
  Mesh& mesh_;
  std::vector<bool> gone_;
  int growth_ = 0;
};

}  // namespace simplexnet::compact
