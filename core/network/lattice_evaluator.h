#pragma once

#include "core/network/brick_kernel.h"
#include "core/network/bricks.h"
#include "core/network/evaluator.h"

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
  Bricks bricks_;
  BrickKernel kernel_;
};

}  // namespace simplexnet
