#pragma once

#include <vector>

#include "core/methods/compact/error_model.h"
#include "core/methods/compact/lbfgs.h"
#include "core/methods/compact/mesh.h"
#include "core/methods/compact/workspace.h"

namespace simplexnet::compact {

// Moves vertices and their offsets to lower a p-norm of the error. A logarithmic barrier on the
// volumes keeps one flat cell from blocking every step.
class Relaxer {
 public:
  explicit Relaxer(Workspace& workspace) : workspace_(workspace), model_(workspace) {}

  // Moves the vertices that `moving` marks, or all if it is empty, unless they are frozen. The
  // score is that of the faces that moved.
  Score Relax(Mesh& mesh, int power, int evaluations, std::vector<bool> moving = {});

 private:
  // A vertex's variables: steps along its axes, and then the changes of its offsets.
  struct Handle {
    int local = 0, vertex = 0;  // In the patch and in the mesh.
    Point start{};
    absl::InlinedVector<Point, kMaxCompactInputs> axes;
  };

  int MakeHandles(const Mesh& mesh, const std::vector<bool>& moving, double worst);
  void Place(Mesh& mesh, const Lbfgs::Vector& variables) const;
  void Differentiate(const Mesh& mesh, double barrier, Lbfgs::Vector& result);

  Workspace& workspace_;
  ErrorModel model_;
  Lbfgs lbfgs_;
  int free_offsets_ = 0;  // Per vertex.
  std::vector<const Cell*> cells_;
  std::vector<Shape> shapes_;  // By cell.
  std::vector<Handle> handles_;
  std::vector<double> start_offsets_, offset_units_;  // [handles, free_offsets_]
  std::vector<double> gradient_;
  std::vector<Point> pushes_;  // The barrier's gradient, by vertex of the mesh.
};

}  // namespace simplexnet::compact
