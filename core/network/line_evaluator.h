#pragma once

#include <memory>
#include <vector>

#include "core/network/column_kernel.h"
#include "core/network/evaluator.h"

namespace simplexnet {

// For one input and one output, with the vertices in ascending order and simplex s from vertex s to
// vertex s + 1. It computes value + slope * (x - vertex) from one end of the simplex that holds x.
class LineEvaluator final : public Evaluator {
 public:
  static absl::StatusOr<std::unique_ptr<Evaluator>> Make(PiecewiseLinear map);

  size_t Evaluate(std::span<const double> points, std::span<double> values,
                  std::span<double> jacobians, Outside outside,
                  const Interrupt& interrupt) const override;
  void Nearest(std::span<double> point) const override;
  std::vector<double> LocalRounding() const override;
  size_t table_bytes() const override;

  // Evaluate under kClamp, for a multiple of kColumnLanes points that have no NaN. `slopes` may be
  // null.
  void Run(const double* points, size_t count, double* values, double* slopes) const;

 private:
  LineEvaluator(PiecewiseLinear map, EvaluatorBounds bounds);

  Bucket At(size_t vertex) const;
  void RunOne(double point, double& value, double* slope) const;

  std::vector<double> slopes_;  // By simplex.
  std::vector<Bucket> buckets_;
  BucketTable table_;
};

}  // namespace simplexnet
