#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/mesh/dimensions.h"
#include "core/methods/budget.h"

// Nothing that chooses a grid calls pow, exp or log: their last bits vary between machines, and the
// choice must not.

namespace simplexnet {

// Predicts how far bisection divides a cell on which the function is quadratic. It proves nothing.
class CellModel {
 public:
  CellModel(const Budget& budget, int inputs);

  // How many cells take the place of one unit of length, along each axis.
  using Divisions = std::array<double, kMaxDimension>;
  // The load of a cell's simplices after 0, ..., n - 1 bisections.
  using Loads = std::array<double, kMaxDimension>;

  // `hessians` is [count, EdgeCount(n)], for any of the outputs, each divided by its limit.
  Loads LoadsOf(std::span<const double> hessians, const Divisions& divisions) const;

  // Simplices per simplex of the cell. A load near 1 fails in part, since enclosures are not exact.
  double SteppedGrowth(const Loads& loads) const;
  // The same if cells could shrink smoothly, which shows the best shape whatever the size.
  double SmoothGrowth(const Loads& loads) const;
  // The same with a smooth charge for bisecting, so that the best cell is one that just fits.
  double ChargedGrowth(const Loads& loads) const;

 private:
  double Pieces(double load) const;  // load^(n/2)

  const Budget& budget_;
  int n_;
  std::vector<int> supports_;
  std::vector<double> products_;
};

}  // namespace simplexnet
