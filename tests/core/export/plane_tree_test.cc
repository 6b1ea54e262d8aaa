#include "core/export/document/plane_tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/mesh/barycentric.h"
#include "core/mesh/bisection.h"
#include "core/mesh/lattice.h"

namespace simplexnet::exports {
namespace {

int Depth(const PlaneTree& tree, PlaneTree::Link link) {
  if (link % 2 == 0) return 0;
  const PlaneTree::Split& split = tree.splits[link / 2];
  return 1 + std::max(Depth(tree, split.left), Depth(tree, split.right));
}

// The planes and leaves that the search for x visits up to the leaf of `simplex`; -1 if it misses.
int Steps(const PlaneTree& tree, const std::vector<double>& x, uint32_t simplex) {
  const auto height = [&](size_t split) {
    return std::inner_product(x.begin(), x.end(), &tree.normals[split * x.size()], 0.0);
  };
  int steps = 0;
  for (uint32_t at = tree.root;; at = tree.splits[at].right) {
    for (; at % 2 == 1; ++steps) {
      const PlaneTree::Split& split = tree.splits[at / 2];
      at = height(at / 2) <= split.left_top ? split.left : split.right;
    }
    at /= 2;
    if (tree.leaves[at] == simplex) return steps + 1;
    for (steps += 2; at < tree.splits.size() && height(at) < tree.splits[at].right_bottom;
         ++steps) {
      at = tree.splits[at].last_leaf;
    }
    if (at == tree.splits.size()) return -1;
  }
}

// Searches for a point inside each simplex, and for its vertices.
void ExpectLogarithmicSearch(const Complex& mesh) {
  const PlaneTree tree = PlaneTree::Build(mesh, kDouble);
  const double bits = std::log2(mesh.simplex_count());
  EXPECT_LE(Depth(tree, tree.root), 1.71 * bits + 2);
  double total = 0;
  int most = 0;
  for (uint32_t s = 0; s < mesh.simplex_count(); ++s) {
    std::vector<double> center(mesh.dimension);
    for (const VertexId v : mesh.simplex(s)) {
      for (int a = 0; a < mesh.dimension; ++a)
        center[a] += mesh.vertex(v)[a] / (mesh.dimension + 1);
      if (s % 64 == 0) {
        ASSERT_GT(Steps(tree, {mesh.vertex(v).begin(), mesh.vertex(v).end()}, s), 0);
      }
    }
    const int steps = Steps(tree, center, s);
    ASSERT_GT(steps, 0);
    total += steps;
    most = std::max(most, steps);
  }
  EXPECT_LE(total / mesh.simplex_count(), 2 * bits);
  EXPECT_LE(most, bits * bits);
}

TEST(PlaneTree, SearchesGrids) {
  ExpectLogarithmicSearch(KuhnGrid({5000}));
  ExpectLogarithmicSearch(KuhnGrid({71, 53}));
  ExpectLogarithmicSearch(KuhnGrid({3, 4, 3, 5}));
}

TEST(PlaneTree, SearchesADeeplyGradedMesh) {
  for (const std::vector<uint32_t>& cells : {std::vector<uint32_t>{1, 1}, {1, 1, 1}}) {
    Bisection mesh = Bisection::OfGrid(cells);
    for (int round = 0; round < 400; ++round) {
      std::vector<SimplexId> at_corner;
      for (SimplexId s = 0; s < mesh.complex().simplex_count(); ++s) {
        if (std::ranges::count(mesh.complex().simplex(s), 0) > 0) at_corner.push_back(s);
      }
      mesh.Refine(at_corner);
    }
    ExpectLogarithmicSearch(mesh.complex());
  }
}

TEST(PlaneTree, SearchesBarycentricSlivers) {
  for (const auto& [cells, rounds] : {std::pair{std::vector<uint32_t>{1, 1}, 5}, {{1, 1, 1}, 2}}) {
    Complex mesh = KuhnGrid(cells);
    for (int round = 0; round < rounds; ++round) mesh = *BarycentricSubdivision(mesh);
    ExpectLogarithmicSearch(mesh);
  }
}

TEST(PlaneTree, SearchesAFan) {
  constexpr VertexId kSpokes = 5000;
  Complex mesh{2, {0, 0}};
  for (VertexId i = 0; i < kSpokes; ++i) {
    const double angle = 2 * std::numbers::pi * i / kSpokes;
    mesh.vertices.insert(mesh.vertices.end(), {std::cos(angle), std::sin(angle)});
    mesh.simplices.insert(mesh.simplices.end(), {0, 1 + i, 1 + (i + 1) % kSpokes});
  }
  ExpectLogarithmicSearch(mesh);
}

TEST(PlaneTree, SearchesAnUnstructuredMesh) {
  Complex mesh = KuhnGrid({60, 60});
  for (size_t i = 0; i < mesh.vertices.size(); ++i)
    mesh.vertices[i] += 0.24 * std::sin(1.0 * i * i);
  ExpectLogarithmicSearch(mesh);
}

}  // namespace
}  // namespace simplexnet::exports
