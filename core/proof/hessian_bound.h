#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/proof/refined_mesh.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

// The fast bound on a lattice: one enclosure of the Hessian serves every simplex in a cube. Recent
// cubes are remembered, which changes no result. One per thread.
class HessianBound {
 public:
  HessianBound(const Formula& formula, const Allowance& allowance, const BisectedMesh& mesh);

  static constexpr int kMostCoarser = 3;

  // Looks at s through the cube that is 2^coarser times as wide as the one that s lies in. The rest
  // needs this to be true: that the formula is smooth on the cube.
  bool Look(SimplexId s, int coarser);

  // Encloses f - (its interpolant) on s.
  void Bound(std::span<Interval> ranges) const;
  // That error is sum l_i l_j c_ij. Each c, [outputs, edges], is within its radius of its middle.
  std::span<const double> middles() const { return middles_; }
  std::span<const double> radii() const { return radii_; }
  // Limits that hold on all the cube, and the largest that hold anywhere in it.
  std::span<const double> least_limits() const { return {entry_, entry_ + groups_}; }
  std::span<const double> greatest_limits() const {
    return {entry_ + groups_, entry_ + 2 * groups_};
  }

 private:
  struct Key {
    int level = -100;
    std::array<int64_t, kMaxDimension> index = {};
    bool smooth = false;
  };

  // A cube's entry: the least and the greatest limit per group, then per output -H/2 and D/2 in
  // units of its widest cell, then that cell's widths. False unless the formula is smooth on it.
  bool Fill(const Key& key, double* entry);
  template <int N>
  bool LookIn(SimplexId s, int coarser);

  Encloser encloser_;
  const Allowance& allowance_;
  const BisectedMesh& mesh_;
  int n_, m_, groups_;
  size_t entry_size_;
  bool graded_;
  std::vector<Key> keys_;
  std::unique_ptr<double[]> entries_;
  std::vector<Interval> values_, hessians_;
  const double* entry_ = nullptr;  // Of the last Look, and its edge coefficients per output.
  std::vector<double> middles_, radii_;
};

}  // namespace simplexnet
