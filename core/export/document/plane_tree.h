#pragma once

#include <cstdint>
#include <vector>

#include "core/interrupt.h"
#include "core/mesh/complex.h"
#include "core/proof/exports/arithmetic.h"
#include "core/proof/exports/maps.h"

namespace simplexnet::exports {

// A binary tree with one leaf for each simplex, at most 1.71 log2(k) + 2 deep. No simplex is cut,
// so the two sides of a split may overlap, and a search that fails on the left tries the right.
//
// Leaves are numbered from left to right, and split i parts leaf i from leaf i + 1. So a search
// that fails at leaf i resumes at split i, and there is no stack.
struct PlaneTree {
  // Leaf i is the link 2 i, and split i the link 2 i + 1.
  using Link = uint32_t;

  // normal . x, as the arithmetic computes it, is at most `left_top` for x in a simplex on the
  // left, and at least `right_bottom` for x in one on the right.
  struct Split {
    double left_top, right_bottom;
    Link left, right;
    uint32_t last_leaf;  // Where to resume if the right side cannot hold x.
  };

  // Normals and limits are numbers of `arithmetic`. The limits hold within `leeway` of a simplex.
  // With a `leaf_size`, leaf i has that many simplices from leaves[i * leaf_size] on, or the rest.
  // An interrupted tree has its full size, and is of no use.
  static PlaneTree Build(const Complex& mesh, Arithmetic arithmetic, const Leeway& leeway = {},
                         const Interrupt& interrupt = {}, size_t leaf_size = 1);

  Link root = 0;
  std::vector<uint32_t> leaves;  // Their simplices.
  std::vector<Split> splits;
  std::vector<double> normals;  // [splits, n]
};

}  // namespace simplexnet::exports
