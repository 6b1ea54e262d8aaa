#pragma once

#include <span>
#include <vector>

#include "core/methods/compact/mesh.h"
#include "core/methods/compact/patch.h"
#include "core/methods/compact/peaks.h"
#include "core/methods/compact/workspace.h"

namespace simplexnet::compact {

// x^power, for a power of two.
inline double Raise(double x, int power) {
  for (; power > 1; power /= 2) x *= x;
  return x;
}

struct Score {
  double worst = 0;  // The largest error at a probe.
  double norm = 0;   // The p-norm of the errors.
  // Their mean, weighted as the norm weighs them. Where the norm is least, this is about a lower
  // bound on the worst error that moving vertices can reach.
  double level = 0;
};

// The sampled error of some cells, as a function of their vertices. Each evaluation puts probes
// where the error should peak on every face, so about seven samples per triangle do the work of a
// fine grid. The error is stationary at a peak, so the gradient may treat the probes as fixed.
class ErrorModel {
 public:
  explicit ErrorModel(Workspace& workspace) : workspace_(workspace) {}

  // The mesh must outlive the evaluations. Faces without a vertex that `moving` marks are left
  // out; if it is empty, none are.
  void Bind(const Mesh& mesh, std::span<const Cell* const> cells,
            const std::vector<bool>& moving = {});

  // Samples the mesh as it is now. `power` is a power of two.
  Score Evaluate(int power);

  // The gradient of the last log(norm), by the patch's vertices: [vertices, n + m], the position
  // and then the offsets.
  void Gradient(std::vector<double>& gradient);

  // After Evaluate, with every face bound: sets the error and the peak of the cell that was bound
  // at `index`, and returns its share of the sum of error^power.
  double Describe(int index, int power, Cell& cell) const;

  const Patch& patch() const { return patch_; }
  const double* function_at(int vertex) const { return &f_[vertex * mesh_->outputs]; }

 private:
  // M is the number of outputs, or 0 for any.
  template <int N, int M>
  void PlaceProbes();
  template <int N, int M>
  void PlaceOnEdges();
  template <int K, int M>
  void PlaceOnFace(const Patch::Face& face);
  template <int M>
  Score Weigh(int power);
  template <int N, int M>
  void Accumulate(std::vector<double>& gradient) const;

  Workspace& workspace_;
  const Mesh* mesh_ = nullptr;
  Patch patch_;
  std::vector<double> points_, f_, slopes_, residuals_;  // By probe.
  std::vector<double> squares_, pulls_;                  // By probe and group of outputs.
  double total_pull_ = 0;
  std::vector<double> network_;                 // By vertex.
  std::vector<double> third_points_, third_f_;  // Two per edge.
  std::vector<EdgeCubic> cubics_;               // By edge and output.
};

}  // namespace simplexnet::compact
