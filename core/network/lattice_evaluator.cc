#include "core/network/lattice_evaluator.h"

#include <algorithm>
#include <array>
#include <bit>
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
      kernel_(bricks_, this->map().outputs) {
  for (int a = 0; a < kernel_.inputs; ++a) {
    if (bricks_.lattice.graded(a)) graded_axes_.emplace_back(a, bricks_.lattice.knots[a]);
  }
}

bool LatticeEvaluator::RunGraded(const double* points, size_t count, double* values,
                                 double* jacobians) const {
  std::array<double, 2048> places;  // They stay in the first-level cache.
  const size_t n = kernel_.inputs, m = kernel_.outputs;
  const size_t run = std::bit_floor(places.size() / n);
  bool inside = true;
  for (size_t first = 0; first < count; first += run) {
    const size_t rows = std::min(run, count - first);
    if (graded_axes_.size() < n) std::copy_n(points + first * n, rows * n, places.begin());
    for (const auto& [a, index] : graded_axes_) {
      inside &= index.ToLattice(points + first * n + a, &places[a], rows, n);
    }
    double* const slopes = jacobians == nullptr ? nullptr : jacobians + first * m * n;
    inside &= kernel_.Run(places.data(), rows, values + first * m, slopes);
    for (size_t row = 0; row < rows && slopes != nullptr; ++row) {
      for (const auto& [a, index] : graded_axes_) {
        const double width = bricks_.lattice.Width(a, places[row * n + a]);
        for (size_t o = 0; o < m; ++o) slopes[(row * m + o) * n + a] /= width;
      }
    }
  }
  return inside;
}

size_t LatticeEvaluator::Evaluate(std::span<const double> points, std::span<double> values,
                                  std::span<double> jacobians, Outside outside,
                                  const Interrupt& /*interrupt*/) const {
  constexpr size_t kRun = 4096;  // A run with a stray point is read again, while it is in cache.
  const size_t n = kernel_.inputs, m = kernel_.outputs, count = points.size() / n;
  const Box& box = bricks_.lattice.box;
  for (size_t first = 0; first < count; first += kRun) {
    const size_t end = std::min(count, first + kRun);
    double* slopes = jacobians.empty() ? nullptr : &jacobians[first * m * n];
    if (graded_axes_.empty()
            ? kernel_.Run(&points[first * n], end - first, &values[first * m], slopes)
            : RunGraded(&points[first * n], end - first, &values[first * m], slopes)) {
      continue;
    }
    for (size_t row = first; row < end; ++row) {
      bool inside = true, nan = false;
      for (size_t a = 0; a < n; ++a) {
        const double x = points[row * n + a];
        inside &= x >= box.lower[a] && x <= box.upper[a];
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
  const Box& box = bricks_.lattice.box;
  for (size_t a = 0; a < point.size(); ++a) {
    point[a] = std::clamp(point[a], box.lower[a], box.upper[a]);
  }
}

std::vector<double> LatticeEvaluator::LocalRounding() const {
  return BoundLatticeLocally(map(), bricks_, rounding());
}

size_t LatticeEvaluator::table_bytes() const {
  size_t bytes = std::span(bricks_.directory).size_bytes() + std::span(bricks_.values).size_bytes();
  for (const auto& [a, index] : graded_axes_) {
    bytes += index.bytes() + std::span(bricks_.lattice.knots[a]).size_bytes();
  }
  return bytes;
}

}  // namespace simplexnet
