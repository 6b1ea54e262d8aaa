#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/mesh/bisection.h"
#include "core/mesh/lattice.h"
#include "core/network/evaluator.h"
#include "core/numeric/interval.h"
#include "core/options.h"

namespace simplexnet {

// Refuses a mesh of this size if it passes a limit. Outputs count because values take memory.
absl::Status CheckSize(double simplices, int inputs, int outputs, const Limits& limits);

// The largest mesh that CheckSize accepts.
double MostSimplices(int inputs, int outputs, const Limits& limits);

// The loop that every method shares: judge the new simplices, bisect those that fail, repeat. The
// order of its work does not depend on the threads. Threads may share the const methods.
class Refinement {
 public:
  // Sets split[i] to how many times batch[i] must be bisected before its parts are judged. It may
  // run in parallel within the batch.
  using Judge =
      absl::FunctionRef<absl::Status(std::span<const SimplexId> batch, std::span<uint8_t> split)>;

  // Every simplex starts out waiting to be judged. `options` must outlive this object.
  // `expected_simplices` may be 0; it only serves the progress reports and the memory layout.
  Refinement(std::variant<Lattice, Complex> start, int outputs, double expected_simplices,
             const BuildOptions& options);

  // Judges simplices in batches, oldest first, until none is waiting. If the judge fails, a later
  // call starts with the same batch.
  absl::Status Run(Judge judge);

  // Bisects each of `simplices`, which must be Splittable. All that changes waits to be judged.
  absl::Status Split(std::span<const SimplexId> simplices);

  // Makes a simplex wait to be judged again.
  void Revisit(SimplexId s);

  // On a lattice, its vertices are in lattice coordinates.
  const Bisection& bisection() const { return bisection_; }
  const Complex& mesh() const { return bisection_.complex(); }
  const std::optional<Lattice>& lattice() const { return lattice_; }
  const Box& bounds() const { return bounds_; }

  // A vertex's real coordinate, as the finished mesh will have it.
  double Coordinate(VertexId v, int axis) const {
    const double t = mesh().vertices[size_t{v} * mesh().dimension + axis];
    return lattice_ ? lattice_->ToReal(axis, t) : t;
  }

  // Intervals around a vertex, [n], or around a simplex's vertices, [n + 1, n]. They hold the real
  // coordinates, and also the exact midpoints that tile a complex's original simplices.
  void EncloseVertex(VertexId v, std::span<Interval> place) const;
  void EncloseSimplex(SimplexId s, std::span<Interval> places) const;

  // Whether doubles still have room between the ends of the edge that s would split.
  bool Splittable(SimplexId s) const;

  struct Finished {
    std::shared_ptr<const Evaluator> evaluator;
    // To be added to each output's rounding: how far N moves because midpoints were rounded.
    double drift = 0;
    std::string cause;  // As in GapBound.
  };
  // `values` is [vertex_count, outputs].
  absl::StatusOr<Finished> Finish(std::vector<double> values) &&;

 private:
  const BuildOptions& options_;
  int outputs_;
  double expected_simplices_, fraction_ = 0;
  std::optional<Lattice> lattice_;
  Complex domain_;  // Empty on a lattice.
  Bisection bisection_;
  Box bounds_;
  int roomy_generations_ = 0;  // All simplices of a lower generation are Splittable.
  std::deque<SimplexId> waiting_;
  std::vector<bool> is_waiting_;
};

// The least box around a complex.
Box BoundsOf(const Complex& complex);

// The shortest step along an axis of a box that bisection takes.
double Resolution(const Box& box, int axis);

// The same within the first `share` of the axis. It is finer if the axis starts near 0.
double Resolution(const Box& box, int axis, double share);

}  // namespace simplexnet
