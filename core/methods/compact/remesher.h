#pragma once

#include <span>
#include <vector>

#include "core/methods/compact/audit.h"
#include "core/methods/compact/error_model.h"
#include "core/methods/compact/mesh.h"
#include "core/methods/compact/moves.h"
#include "core/methods/compact/relax.h"
#include "core/methods/compact/workspace.h"

namespace simplexnet::compact {

// Marks vertices of a mesh. Where it selects, an empty one stands for all.
using Marks = std::vector<bool>;

bool Touches(const Mesh& mesh, const Cell& cell, const Marks& marks);

// Marks the corners of the cells that a move adds.
void Mark(const Mesh& mesh, const Move& move, Marks& marks);

// The passes over a small mesh from which the schedules are made. A cell's energy is its share of
// the sum of error^power.
class Remesher {
 public:
  Remesher(Workspace& workspace, int dimension)
      : workspace_(workspace),
        model_(workspace),
        relaxer_(workspace),
        auditor_(workspace, dimension) {}

  // Refreshes the error and the peak of every cell.
  Score Measure(Mesh& mesh, int power);

  // After Measure, audits the cells with a marked corner. True if one got a guard.
  bool Audit(Mesh& mesh, bool thorough, const Marks& near = {});

  Score Relax(Mesh& mesh, int power, int evaluations, const Marks& moving = {}) {
    return relaxer_.Relax(mesh, power, evaluations, moving);
  }

  // Swaps the edges between marked vertices where that saves energy, in up to `passes` passes.
  // True if any was swapped.
  bool SwapEdges(Mesh& mesh, const Marks& near = {}, int passes = 1, int power = 8);

  // Flips edges of a triangulation so that more vertices have six triangles, at some cost in error.
  // Right triangles around four and eight are a local optimum that the energy alone never leaves.
  void EvenValences(Mesh& mesh);

  // Removes the marked vertices that cost least, until `count` cells are gone, and then those that
  // leave an error under `harmless`. Returns the corners of the new cells.
  Marks RemoveVertices(Mesh& mesh, int count, double harmless, const Marks& near = {});

  // Splits the cells whose error is over `limit`, worst first, until there are `count` more.
  // Returns the corners of the new cells.
  Marks SplitCells(Mesh& mesh, int count, double limit);

  // After Measure, pins a vertex wherever an audit finds far more error than the model does. The
  // relaxation would only slide a guard off such a place.
  void PinNeedles(Mesh& mesh);

  // Minimises the worst error, and gives up once it is unlikely to get down to `goal`. Leaves
  // the cells measured. The score's `worst` is within the goal only after a thorough audit.
  Score Tighten(Mesh& mesh, double goal);

  Workspace& workspace() { return workspace_; }

 private:
  struct Offer {
    Move move;
    double before = 0, after = 0;  // Energies.
    double worst = 0;              // The error after it.
    int growth() const { return static_cast<int>(move.added.size() - move.removed.size()); }
  };

  std::vector<Offer> SwapOffers(const Mesh& mesh, const Stars& stars, const Marks& near) const;
  bool SwapOnce(Mesh& mesh, const Marks& near, int power);
  // Returns the mean energy of the cells that the offers would remove.
  double Price(Mesh& mesh, int power, std::span<Offer> offers);
  // Audits the new cells of an offer that is about to be taken, and corrects its price.
  void Confirm(const Mesh& mesh, int power, Offer& offer);

  Workspace& workspace_;
  ErrorModel model_;
  Relaxer relaxer_;
  Auditor auditor_;
  std::vector<Cell*> cells_;
};

}  // namespace simplexnet::compact
