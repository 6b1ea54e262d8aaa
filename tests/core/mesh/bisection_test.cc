#include "core/mesh/bisection.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "core/mesh/lattice.h"
#include "core/mesh/neighbors.h"

namespace simplexnet {
namespace {

// n! times the volume, by Gaussian elimination.
double Content(const Complex& complex, size_t s) {
  const int n = complex.dimension;
  const auto ids = complex.simplex(s);
  std::vector<std::vector<double>> rows(n, std::vector<double>(n));
  for (int i = 0; i < n; ++i) {
    for (int a = 0; a < n; ++a) {
      rows[i][a] = complex.vertex(ids[i + 1])[a] - complex.vertex(ids[0])[a];
    }
  }
  double content = 1;
  for (int a = 0; a < n; ++a) {
    std::swap(rows[a], *std::max_element(rows.begin() + a, rows.end(), [&](auto& p, auto& q) {
                return std::abs(p[a]) < std::abs(q[a]);
              }));
    content *= std::abs(rows[a][a]);
    for (int i = a + 1; i < n; ++i) {
      for (int b = n - 1; b >= a; --b) rows[i][b] -= rows[a][b] * rows[i][a] / rows[a][a];
    }
  }
  return content;
}

// The simplices fill the box, and each facet has two of them or lies on a wall.
void ExpectConforming(const Complex& complex, const std::vector<uint32_t>& cells) {
  const int n = complex.dimension;
  double total = 0, expected = 1;
  for (int a = 0; a < n; ++a) expected *= cells[a] * (a + 1);
  std::map<std::set<VertexId>, int> uses;
  for (size_t s = 0; s < complex.simplex_count(); ++s) {
    ASSERT_GT(Content(complex, s), 0);
    total += Content(complex, s);
    for (const VertexId left_out : complex.simplex(s)) {
      std::set<VertexId> facet(complex.simplex(s).begin(), complex.simplex(s).end());
      facet.erase(left_out);
      ++uses[facet];
    }
  }
  EXPECT_NEAR(total, expected, 1e-9 * expected);
  for (const auto& [facet, count] : uses) {
    bool on_wall = false;
    for (int a = 0; a < n; ++a) {
      for (const double wall : {0.0, 1.0 * cells[a]}) {
        on_wall |= std::ranges::all_of(facet, [&](auto v) { return complex.vertex(v)[a] == wall; });
      }
    }
    ASSERT_EQ(count, on_wall ? 1 : 2);
  }
}

void RefineAtRandom(Bisection& mesh, size_t size) {
  std::mt19937 random(size);
  std::vector<SimplexId> changed = {0};
  for (int round = 0; round < 30 && mesh.complex().simplex_count() < size; ++round) {
    const Complex before = mesh.complex();
    const std::vector<SimplexId> wanted = {changed[random() % changed.size()],
                                           SimplexId(random() % before.simplex_count())};
    changed = mesh.Refine(wanted);
    std::vector<SimplexId> expected;
    for (size_t s = 0; s < mesh.complex().simplex_count(); ++s) {
      if (s >= before.simplex_count() ||
          !std::ranges::equal(before.simplex(s), mesh.complex().simplex(s))) {
        expected.push_back(s);
      }
    }
    ASSERT_TRUE(std::multiset(changed.begin(), changed.end()) ==
                std::multiset(expected.begin(), expected.end()));
    for (const SimplexId s : wanted) ASSERT_TRUE(std::ranges::binary_search(expected, s));
  }
}

const std::vector<uint32_t> kGrids[] = {{3},          {3, 2},          {2, 1, 3},
                                        {1, 2, 1, 2}, {1, 1, 2, 1, 1}, {1, 1, 1, 1, 1, 1}};

TEST(BisectionTest, GridNeighborsMatchASearch) {
  for (const auto& cells : kGrids) EXPECT_EQ(KuhnNeighbors(cells), FacetNeighbors(KuhnGrid(cells)));
}

TEST(BisectionTest, GridsStayConforming) {
  for (const auto& cells : kGrids) {
    Bisection mesh = Bisection::OfGrid(cells);
    RefineAtRandom(mesh, 1500);
    ExpectConforming(mesh.complex(), cells);
  }
}

TEST(BisectionTest, ComplexesStayConformingInAnyVertexOrder) {
  std::mt19937 random(1);
  for (const auto& cells : std::span(kGrids).first(4)) {
    Bisection start = Bisection::OfGrid(cells);
    RefineAtRandom(start, 100);
    Complex complex = start.complex();
    std::vector<VertexId> renamed(complex.vertex_count());
    std::iota(renamed.begin(), renamed.end(), 0);
    std::ranges::shuffle(renamed, random);
    for (VertexId& v : complex.simplices) v = renamed[v];
    for (size_t v = 0; v < renamed.size(); ++v) {
      std::ranges::copy(start.complex().vertex(v), &complex.vertices[renamed[v] * cells.size()]);
    }
    Bisection mesh = Bisection::OfComplex(complex);
    RefineAtRandom(mesh, 2000);
    ExpectConforming(mesh.complex(), cells);
  }
}

TEST(BisectionTest, DriftCoversTheExactMidpoints) {
  Bisection mesh = Bisection::OfComplex({1, {0.1, 0.7}, {0, 1}});
  for (int round = 0; round < 8; ++round) {
    std::vector<SimplexId> all(mesh.complex().simplex_count());
    std::iota(all.begin(), all.end(), 0);
    mesh.Refine(all);
  }
  const long double lower = 0.1, width = 0.7 - lower;  // The midpoints need 64 bits at most.
  for (size_t v = 0; v < mesh.complex().vertex_count(); ++v) {
    const double x = mesh.complex().vertices[v];
    const long double exact = lower + width * std::round((x - lower) / width * 256) / 256;
    EXPECT_LE(std::abs(exact - x), mesh.drift()[v]);
    EXPECT_LT(mesh.drift()[v], 1e-15);
  }
}

}  // namespace
}  // namespace simplexnet
