#pragma once

#include <utility>
#include <vector>

#include "core/network/brick_kernel.h"
#include "core/network/bricks.h"
#include "core/network/evaluator.h"
#include "core/network/knot_index.h"

namespace simplexnet {

class LatticeEvaluator final : public Evaluator {
 public:
  LatticeEvaluator(PiecewiseLinear map, EvaluatorBounds bounds, Bricks bricks);

  size_t Evaluate(std::span<const double> points, std::span<double> values,
                  std::span<double> jacobians, Outside outside,
                  const Interrupt& interrupt = {}) const override;
  void Nearest(std::span<double> point) const override;
  std::vector<double> LocalRounding() const override;
  const Bricks* bricks() const override { return &bricks_; }
  size_t table_bytes() const override;

 private:
  // As BrickKernel::Run, for a graded lattice. It may return false without cause.
  bool RunGraded(const double* points, size_t count, double* values, double* jacobians) const;

  Bricks bricks_;
  BrickKernel kernel_;
  std::vector<std::pair<int, KnotIndex>> graded_axes_;
};

}  // namespace simplexnet
