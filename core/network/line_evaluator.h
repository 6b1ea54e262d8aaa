#pragma once

#include <memory>
#include <vector>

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

  // Evaluate under kClamp, for points that have no NaN. `slopes` may be null.
  void Run(const double* points, size_t count, double* values, double* slopes) const;

 private:
  // One of equal parts of the line, with the last vertex that is not beyond it. If it holds more
  // than one vertex, its value is NaN.
  struct alignas(32) Bucket {
    double vertex, value;
    double slopes[2];  // From the vertex on, and before it.
  };

  LineEvaluator(PiecewiseLinear map, EvaluatorBounds bounds);

  // It never decreases as x grows, and that is all that the look-up needs of it.
  int BucketOf(double x) const { return static_cast<int>((x - lower_) * scale_); }
  Bucket At(size_t vertex) const;

  double lower_, upper_, scale_;
  std::vector<Bucket> buckets_;
};

}  // namespace simplexnet
