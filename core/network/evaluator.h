#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/interrupt.h"
#include "core/mesh/complex.h"
#include "core/mesh/lattice.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// The continuous map N that is affine on each simplex of `mesh` and takes `values` at its vertices.
struct PiecewiseLinear {
  Complex mesh;
  int outputs = 0;
  std::vector<double> values;  // [vertex_count, outputs]
};

// What a point outside the domain gives. A NaN coordinate is an error, except under kNan.
enum class Outside { kError, kClamp, kNan };

// Fails unless the sizes agree, every index is a vertex and every number is well within range.
absl::Status CheckShape(const PiecewiseLinear& map);

struct Bricks;

struct EvaluatorBounds {
  double lipschitz = 0;
  std::vector<double> rounding;
};

// Finds the simplex that holds a point and blends its values. Immutable, so threads may share it.
class Evaluator {
 public:
  // For any conforming mesh. A point that misses it only by rounding counts as inside, and gets
  // the value at a point of the boundary that is as near.
  static absl::StatusOr<std::unique_ptr<Evaluator>> OnMesh(PiecewiseLinear map,
                                                           const Interrupt& interrupt = {});

  // For a mesh from Bisection::OfGrid(lattice.cells), with its vertices still in lattice
  // coordinates and each simplex's in Bisection's order. They are replaced by Lattice::ToReal of
  // each.
  static absl::StatusOr<std::unique_ptr<Evaluator>> OnLattice(PiecewiseLinear map,
                                                              const Lattice& lattice,
                                                              const Interrupt& interrupt = {});

  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  const PiecewiseLinear& map() const { return map_; }

  // Per output, the least and the greatest value at a vertex. N stays between them.
  const std::vector<Interval>& ranges() const { return ranges_; }

  // Evaluates on this thread. points is [count, n], values [count, m], and jacobians [count, m, n]
  // or empty. Returns count, or the first row that `outside` makes an error; the results are then
  // unspecified. Under kNan, a row's results are NaN exactly if it is outside or has a NaN. Under
  // kClamp they are those of the mesh's nearest point. Where rows are slow it polls `interrupt`,
  // and returns the row at which that stops it.
  virtual size_t Evaluate(std::span<const double> points, std::span<double> values,
                          std::span<double> jacobians, Outside outside,
                          const Interrupt& interrupt = {}) const = 0;

  // Moves a point, which has no NaN, to the nearest point of the mesh, up to rounding.
  virtual void Nearest(std::span<double> point) const = 0;

  // An upper bound on the Euclidean Lipschitz constant of N within any simplex.
  double lipschitz() const { return bounds_.lipschitz; }

  // Per output, a bound on |computed value - N(x)| at every x of the mesh.
  const std::vector<double>& rounding() const { return bounds_.rounding; }

  // The same place by place, for functions that span many magnitudes: r, [vertex_count, outputs],
  // with |computed value - N(x)| <= sum l_v r_v, where l are x's barycentric coordinates.
  virtual std::vector<double> LocalRounding() const = 0;

  // The tables of an evaluator from OnLattice, and otherwise null.
  virtual const Bricks* bricks() const { return nullptr; }

  // What the search structures take, beside map().
  virtual size_t table_bytes() const = 0;

 protected:
  Evaluator(PiecewiseLinear map, EvaluatorBounds bounds);

  // Makes one row's results NaN.
  void Blank(size_t row, std::span<double> values, std::span<double> jacobians) const;

 private:
  PiecewiseLinear map_;
  EvaluatorBounds bounds_;
  std::vector<Interval> ranges_;
};

}  // namespace simplexnet
