#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/methods/budget.h"
#include "core/methods/refinement.h"

namespace simplexnet {

// The fast bound on a lattice: one enclosure of the Hessian serves every simplex in a cube. Recent
// cubes are remembered, which changes no result. One per thread.
class HessianBound {
 public:
  HessianBound(const Formula& formula, const Budget& budget, const Refinement& refinement);

  static constexpr int kMostCoarser = 3;

  // The loads of the error at the edges' midpoints, which are quick to find.
  struct Outlook {
    double least;   // About the least that a tighter enclosure could give.
    double likely;  // By the middle of this enclosure.
    double most;    // By all of it. Infinite unless the formula is smooth on the cube.
  };

  // Looks at s through the cube that is 2^coarser times as wide as the one that s lies in.
  Outlook Look(SimplexId s, int coarser);

  // After a finite Look: encloses f - (its interpolant) on s, and gives limits that hold there.
  void Bound(std::span<Interval> ranges, std::span<double> limits) const;

 private:
  struct Key {
    int level = -100;
    std::array<int64_t, kMaxDimension> index = {};
    bool smooth = false;
  };

  // A cube's entry: the least and the greatest limit per group, then per output -H/2 and D/2 in
  // lattice coordinates. False unless the formula is smooth on it.
  bool Fill(const Key& key, double* entry);
  template <int N>
  Outlook LookIn(SimplexId s, int coarser);

  Encloser encloser_;
  const Budget& budget_;
  const Refinement& refinement_;
  int n_, m_, groups_;
  size_t entry_size_;
  std::vector<Key> keys_;
  std::unique_ptr<double[]> entries_;
  std::vector<Interval> values_, hessians_;
  const double* entry_ = nullptr;  // Of the last Look, and its edge coefficients per output.
  std::vector<double> middles_, radii_;
};

}  // namespace simplexnet
