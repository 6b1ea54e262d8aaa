#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/enclosure/prover.h"
#include "core/enclosure/sampler.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// One simplex of a map. `drift` is as CheckTiling gives it.
class SimplexCorners {
 public:
  SimplexCorners(const PiecewiseLinear& map, SimplexId s, std::span<const double> drift);

  // Both [n + 1, n]. The places hold the vertices however they drift.
  std::span<const double> vertices() const { return {vertices_.data(), coordinate_count_}; }
  std::span<const Interval> places() const { return {places_.data(), coordinate_count_}; }
  std::span<const double> values() const { return {values_.data(), value_count_}; }  // [n + 1, m]

 private:
  size_t coordinate_count_ = 0, value_count_ = 0;
  std::array<double, kMaxCorners * kMaxDimension> vertices_;
  std::array<Interval, kMaxCorners * kMaxDimension> places_;
  std::array<double, kMaxCorners * kMaxOutputs> values_;
};

// Proves or refutes a tolerance on simplices whose vertex values are given. One per thread.
class SimplexProof {
 public:
  // Both must outlive this object.
  SimplexProof(const Task& task, const BuildOptions& options);

  // `margin`, per output, widens the error on both sides, for the evaluator's rounding. Gives up
  // after `most_pieces`, or when the build is interrupted.
  bool Prove(const SimplexCorners& corners, std::span<const double> margin, int most_pieces);

  // The same from the values at the vertices and one enclosure of the Hessian, with no pieces. It
  // is the tighter where the error is all rounding, since a form rounds by more than a value does.
  bool ProveByHessian(const SimplexCorners& corners, std::span<const double> margin);

  // After a success: a bound on the error per group of the Allowance.
  const std::vector<double>& bounds() const { return bounds_; }

  // After a failure: a point at which the error is too large, or too close to the limit to prove.
  const std::vector<double>& worst_point() const { return worst_point_; }

 private:
  double FindWorstPoint(std::span<const Interval> piece, std::span<const double> vertices,
                        std::span<const double> values);

  const BuildOptions& options_;
  Allowance allowance_;
  int n_, m_;
  Prover prover_;
  Sampler sampler_;
  std::vector<double> bounds_, worst_point_;
};

}  // namespace simplexnet
