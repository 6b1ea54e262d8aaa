#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/proof/exports/arithmetic.h"
#include "core/proof/exports/frame.h"

namespace simplexnet::exports::lp {

// HiGHS drops a coefficient up to the first and refuses one from the second on.
constexpr double kSmallestCoefficient = 1e-9, kLargestCoefficient = 1e15;

// A mesh of one input and up to this many vertices may be stated in steps from each to the next.
// Beyond it, solvers are faster with a logarithmic code.
constexpr size_t kMostChained = 65;

// One input or output as a weighted sum over the vertices. It counts from the least value, so that
// a solver's tolerance on the weights' sum is not multiplied by a large offset.
struct Row {
  // Of one column of `table`, which must outlive it. A range that is too narrow for solvers, and at
  // most `flat`, becomes its least value.
  Row(std::string variable, const std::vector<double>& table, int width, int column, double flat);

  // The row of the variable s<name> = (value - lowest) * FullScale().
  Row Scaled() const;

  double FullScale() const;
  double range() const { return highest - lowest; }
  double magnitude() const { return std::max(-lowest, highest); }
  // Whether solvers need a scaled copy of the variable, to minimise or to constrain.
  bool extreme() const;
  bool needs_bounds() const;

  double Coefficient(VertexId v) const;

  // How far the row is from the exact one, anywhere in a simplex.
  double Error(const Frame& frame) const;

  // Refuses numbers that solvers cannot take.
  absl::Status Check() const;

  std::string name;  // Without the prefix.
  const double* entries;
  int stride;
  size_t vertex_count;
  double lowest = kUnbounded, highest = -kUnbounded;
  double scale = 1, padding = 0;  // Powers of 2, or no padding.
  bool is_scaled = false;

 private:
  double Rise(VertexId v) const { return entries[size_t{v} * stride] - lowest; }
};

// Each row, and after each extreme one its scaled copy. That has a row of its own, since a solver
// would eliminate it from an equation between the two, and keep the unscaled one.
std::vector<Row> WithScaledCopies(const std::vector<Row>& rows);

}  // namespace simplexnet::exports::lp
