#include "core/network/lattice_evaluator.h"

#include <algorithm>
#include <cmath>

#include "core/network/lattice_bounds.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::OnLattice(PiecewiseLinear map,
                                                                const Lattice& lattice,
                                                                const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckShape(map));
  if (lattice.cells.size() != map.mesh.dimension) {
    return absl::InvalidArgumentError("the lattice and the mesh differ in dimension");
  }
  SN_ASSIGN_OR_RETURN(Bricks bricks, BuildBricks(map, lattice, interrupt));
  SN_ASSIGN_OR_RETURN(EvaluatorBounds bounds, BoundLattice(map, bricks, interrupt));
  SN_RETURN_IF_ERROR(MoveToBox(map.mesh, bricks));
  return std::make_unique<LatticeEvaluator>(std::move(map), std::move(bounds), std::move(bricks));
}

LatticeEvaluator::LatticeEvaluator(PiecewiseLinear map, EvaluatorBounds bounds, Bricks bricks)
    : Evaluator(std::move(map), std::move(bounds)),
      bricks_(std::move(bricks)),
      kernel_(bricks_, this->map().outputs) {}

size_t LatticeEvaluator::Evaluate(std::span<const double> points, std::span<double> values,
                                  std::span<double> jacobians, Outside outside,
                                  const Interrupt& /*interrupt*/) const {
  constexpr size_t kRun = 4096;  // A run with a stray point is read again, while it is in cache.
  const size_t n = kernel_.inputs, m = kernel_.outputs, count = points.size() / n;
  for (size_t first = 0; first < count; first += kRun) {
    const size_t end = std::min(count, first + kRun);
    double* slopes = jacobians.empty() ? nullptr : &jacobians[first * m * n];
    if (kernel_.Run(&points[first * n], end - first, &values[first * m], slopes)) continue;
    for (size_t row = first; row < end; ++row) {
      bool inside = true, nan = false;
      for (size_t a = 0; a < n; ++a) {
        const double x = points[row * n + a];
        inside &= x >= kernel_.axes[a].lower && x <= kernel_.axes[a].upper;
        nan |= std::isnan(x);
      }
      if (outside == Outside::kClamp ? !nan : inside) continue;
      if (outside != Outside::kNan) return row;
      Blank(row, values, jacobians);
    }
  }
  return count;
}

void LatticeEvaluator::Nearest(std::span<double> point) const {
  for (size_t a = 0; a < point.size(); ++a) {
    point[a] = std::clamp(point[a], kernel_.axes[a].lower, kernel_.axes[a].upper);
  }
}

std::vector<double> LatticeEvaluator::LocalRounding() const {
  return BoundLatticeLocally(map(), bricks_, rounding());
}

size_t LatticeEvaluator::table_bytes() const {
  return std::span(bricks_.directory).size_bytes() + std::span(bricks_.values).size_bytes();
}

}  // namespace simplexnet
