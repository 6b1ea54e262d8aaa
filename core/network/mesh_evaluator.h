#pragma once

#include <utility>

#include "core/network/evaluator.h"
#include "core/network/mesh_index.h"

namespace simplexnet {

// Uses a simplex only if it holds the point in exact arithmetic, so no other's slope enters the
// rounding, and the two sides of a thin gap in the mesh are never confused.
class MeshEvaluator final : public Evaluator {
 public:
  MeshEvaluator(PiecewiseLinear map, EvaluatorBounds bounds, MeshIndex index);

  size_t Evaluate(std::span<const double> points, std::span<double> values,
                  std::span<double> jacobians, Outside outside,
                  const Interrupt& interrupt = {}) const override;
  void Nearest(std::span<double> point) const override;
  std::vector<double> LocalRounding() const override;
  size_t table_bytes() const override;

  const MeshIndex& index() const { return index_; }

 private:
  template <int N>
  size_t EvaluateIn(std::span<const double> points, std::span<double> values,
                    std::span<double> jacobians, Outside outside, const Interrupt& interrupt) const;

  // For a block of points without Jacobians, if there are `rises_`.
  size_t EvaluateBlock(std::span<const double> points, std::span<double> values, Outside outside,
                       const Interrupt& interrupt) const;
  size_t EvaluateAny(std::span<const double> points, std::span<double> values,
                     std::span<double> jacobians, Outside outside,
                     const Interrupt& interrupt) const;

  MeshIndex index_;
  std::vector<double> rises_;  // For EvaluateMeshBlock, if that takes the map.
};

}  // namespace simplexnet
