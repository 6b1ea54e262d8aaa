#include <algorithm>

#include "core/mesh/barycentric.h"
#include "core/mesh/lattice.h"
#include "core/mesh/validation.h"
#include "tests/core/paper/shapes.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

using ::testing::HasSubstr;

std::string Fault(const Complex& complex) {
  return std::string(ValidateComplex(complex, absl::OkStatus).message());
}

TEST(Validation, AcceptsComplexesOfAnyShape) {
  for (int n = 1; n <= 5; ++n)
    EXPECT_EQ(Fault(KuhnGrid(std::vector<uint32_t>(n, n < 5 ? 2 : 1))), "");
  EXPECT_EQ(Fault(LShape().complex), "");
  EXPECT_EQ(Fault(Annulus(500).complex), "");
  EXPECT_EQ(Fault({2, {0, 0, 1, 0, 0, 1, -1, 0, 0, -1}, {0, 1, 2, 0, 3, 4}}), "");  // A bow tie.
  EXPECT_EQ(Fault({1, {0, 1, 2, 3, 7}, {0, 1, 3, 2}}), "");  // Apart, with an unused vertex.
  Complex stretched = Annulus(12).complex;
  for (size_t i = 0; i < stretched.vertices.size(); i += 2) {
    stretched.vertices[i] = 1e9 + 1e6 * stretched.vertices[i];
    stretched.vertices[i + 1] *= 1e-12;
  }
  EXPECT_EQ(Fault(stretched), "");
}

TEST(Validation, NamesTheSimplexAndTheFault) {
  EXPECT_THAT(Fault({2, {0, 0, 1, 0, 0, 1, 2, 0}, {0, 1, 2, 0, 1, 3}}),
              HasSubstr("simplex 1 is flat"));
  EXPECT_THAT(Fault({2, {0, 0, 0.1, 0.3, 0.3, 0.9}, {0, 1, 2}}), HasSubstr("simplex 0 is flat"));
  EXPECT_THAT(Fault({2, {0, 0, 1, 0, 0, 1}, {0, 1, 1}}), HasSubstr("simplex 0 is flat"));
  const auto overlap = HasSubstr("simplices 0 and 1 overlap");
  EXPECT_THAT(Fault({2, {0, 0, 1, 0, 0, 1}, {0, 1, 2, 2, 1, 0}}), overlap);
  EXPECT_THAT(Fault({2, {0, 0, 1, 0, 0, 1, 1, 1}, {0, 1, 2, 0, 1, 3}}), overlap);
  EXPECT_THAT(Fault({2, {0, 0, 9, 0, 0, 9, 1, 1, 2, 1, 1, 2}, {0, 1, 2, 3, 4, 5}}), overlap);
  EXPECT_THAT(Fault({2, {0, 1, 6, 1, 3, 6, 0, 4, 6, 4, 3, -1}, {0, 1, 2, 3, 4, 5}}), overlap);
  EXPECT_THAT(Fault({1, {0, 2, 1, 3}, {0, 1, 2, 3}}), overlap);
  // Vertex 4 is on the long edge only to rounding.
  EXPECT_THAT(Fault({2, {0, 0, 1, 0, 0, 1, 1, 1, 0.3, 0.7}, {0, 1, 2, 1, 3, 4, 2, 3, 4}}),
              testing::ContainsRegex("vertex 4 .* hanging .* simplex 0"));
  EXPECT_THAT(Fault({1, {0, 1, 1, 2}, {0, 1, 2, 3}}), HasSubstr("the same point"));
  // Two pyramids cut their common square along different diagonals.
  EXPECT_THAT(Fault({3,
                     {0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, -1},
                     {0, 1, 2, 4, 0, 2, 3, 4, 0, 1, 3, 5, 1, 2, 3, 5}}),
              HasSubstr("more than a common face"));

  Complex twice = {2, {0, 0}};  // A fan that winds twice around its centre.
  for (VertexId i = 0; i < 7; ++i) {
    const double angle = 4 * std::numbers::pi * i / 7;
    twice.vertices.insert(twice.vertices.end(), {std::cos(angle), std::sin(angle)});
    twice.simplices.insert(twice.simplices.end(), {0, 1 + i, 1 + (i + 1) % 7});
  }
  EXPECT_THAT(Fault(twice), HasSubstr("overlap"));
}

// The definition, in exact integers: triangles on a small grid form a complex if none is flat or
// repeated, no vertex is on a triangle that lacks it, and no two edges cross.
bool IsComplex(const Complex& mesh) {
  const auto turn = [&](VertexId a, VertexId b, VertexId c) {
    const auto p = mesh.vertex(a), q = mesh.vertex(b), r = mesh.vertex(c);
    return (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0]);
  };
  for (size_t i = 0; i < mesh.simplex_count(); ++i) {
    const auto s = mesh.simplex(i);
    const double area = turn(s[0], s[1], s[2]);
    if (area == 0) return false;
    for (size_t j = 0; j < mesh.simplex_count(); ++j) {
      const auto t = mesh.simplex(j);
      if (i != j && std::ranges::is_permutation(s, t)) return false;
      for (int k = 0; k < 3; ++k) {
        const VertexId v = t[k], w = t[(k + 1) % 3];
        bool covered = std::ranges::count(s, v) == 0;
        for (int e = 0; e < 3; ++e) {
          const VertexId a = s[e], b = s[(e + 1) % 3];
          covered = covered && turn(a, b, v) * area >= 0;
          if (turn(a, b, v) * turn(a, b, w) < 0 && turn(v, w, a) * turn(v, w, b) < 0) return false;
        }
        if (covered) return false;
      }
    }
  }
  return true;
}

TEST(Validation, AgreesWithTheDefinitionOnRandomTriangles) {
  Random random(3);
  int valid = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Complex grid = KuhnGrid({3, 3});
    Complex mesh = {2, grid.vertices};
    const double kept = random.Uniform();
    for (size_t s = 0; s < grid.simplex_count(); ++s) {
      if (!random.Chance(kept * kept)) continue;
      mesh.simplices.insert(mesh.simplices.end(), grid.simplex(s).begin(), grid.simplex(s).end());
    }
    for (int i = mesh.simplices.empty() ? 6 : 3 * random.Below(2); i > 0; --i)
      mesh.simplices.push_back(random.Below(16));
    if (random.Chance(0.5))
      mesh.vertices[random.Below(32)] += random.Pick({-2.0, -1.0, -0.5, 0.5, 1.0});
    const bool expected = IsComplex(mesh);
    valid += expected ? 1 : 0;
    for (size_t i = 0; i < mesh.vertices.size(); i += 2) {  // Now what was exact is rounded.
      mesh.vertices[i] = 0.1 * mesh.vertices[i] + 0.7 * mesh.vertices[i + 1];
      mesh.vertices[i + 1] = mesh.vertices[i + 1] / 3 + 5;
    }
    ASSERT_EQ(Fault(mesh).empty(), expected) << trial << ": " << Fault(mesh);
  }
  EXPECT_GT(valid, 500);
  EXPECT_LT(valid, 1500);
}

TEST(Validation, StopsWhenInterrupted) {
  EXPECT_TRUE(absl::IsCancelled(
      ValidateComplex(KuhnGrid({40, 40}), [] { return absl::CancelledError(); })));
}

TEST(Validation, BisectionNeedsTheStarOfEachEdgeInOnePiece) {
  const Complex hinge = {
      3, {0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0, -1, 0, 0, 0, -1, 0}, {0, 1, 2, 3, 0, 1, 4, 5}};
  EXPECT_TRUE(CheckBisectable(KuhnGrid({2, 2, 2, 1})).ok());
  EXPECT_THAT(Refusal(Adaptive("x*y", Triangulation{hinge}, 0.1)),
              HasSubstr("simplices 0 and 1 share the edge from vertex 0 to 1"));
  EXPECT_EQ(Refusal(Simplicial("x*y", Triangulation{hinge}, 1.5, Subdivision::kBarycentric)), "");
}

TEST(Barycentric, GivesAComplexOfThePredictedSize) {
  for (int n = 1; n <= 3; ++n) {
    const Complex root = KuhnGrid(std::vector<uint32_t>(n, 1));
    Complex mesh = root;
    for (int t = 1; t <= 2; ++t) {
      mesh = BarycentricSubdivision(mesh).value();
      EXPECT_EQ(Fault(mesh), "");
      EXPECT_EQ(mesh.simplex_count(), root.simplex_count() * std::pow(std::tgamma(n + 2), t));
      EXPECT_EQ(CountsAfterBarycentric(root, t).simplices, mesh.simplex_count());
      EXPECT_EQ(CountsAfterBarycentric(root, t).vertices, mesh.vertex_count());
    }
  }
}

TEST(Barycentric, Proposition4BoundsTheMesh) {
  Complex mesh = Triangle().complex;
  double longest = 0;
  for (int t = 1; t <= 6; ++t) {
    mesh = BarycentricSubdivision(mesh).value();
    longest = 0;
    for (size_t i = 0; i < mesh.simplices.size(); ++i) {
      const auto p = mesh.vertex(mesh.simplices[i]),
                 q = mesh.vertex(mesh.simplex(i / 3)[(i + 1) % 3]);
      longest = std::max(longest, std::hypot(p[0] - q[0], p[1] - q[1]));
    }
    EXPECT_LE(longest, std::sqrt(2) * std::pow(2.0 / 3, t));
  }
  EXPECT_NEAR(longest, 0.064, 0.001);
}

}  // namespace
}  // namespace simplexnet::test
