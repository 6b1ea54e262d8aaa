#include "core/mesh/tiling.h"

#include <gmock/gmock.h>
#include <gmpxx.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/mesh/barycentric.h"
#include "core/mesh/bisection.h"
#include "core/mesh/lattice.h"

namespace simplexnet {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Le;
using Domain = std::variant<Box, Complex>;

std::vector<double> Drift(const Domain& domain, const Complex& mesh) {
  const auto drift = CheckTiling(domain, mesh);
  EXPECT_TRUE(drift.ok()) << drift.status();
  return drift.value_or(std::vector<double>(mesh.vertices.size()));
}

std::string Fault(const Domain& domain, const Complex& mesh) {
  const absl::Status status = CheckTiling(domain, mesh).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return std::string(status.message());
}

Complex RefinedAtRandom(Bisection mesh, int times) {
  std::mt19937 random(1);
  for (int i = 0; i < times; ++i) {
    const SimplexId s = random() % mesh.complex().simplex_count();
    mesh.Refine({&s, 1});
  }
  return std::move(mesh).Release();
}

Complex RefinedAroundFirstVertex(Bisection mesh, int generations) {
  for (int i = 0; i < generations; ++i) {
    std::vector<SimplexId> star;
    for (SimplexId s = 0; s < mesh.complex().simplex_count(); ++s) {
      if (std::ranges::count(mesh.complex().simplex(s), 0) > 0) star.push_back(s);
    }
    mesh.Refine(star);
  }
  return std::move(mesh).Release();
}

// The unit cube, with its first `axes` coordinates sheared so that they round.
Complex ShearedCube(int n, int axes) {
  Complex cube = KuhnGrid(std::vector<uint32_t>(n, 1));
  for (size_t v = 0; v < cube.vertex_count(); ++v) {
    double* x = &cube.vertices[v * n];
    for (int a = 0; a < axes; ++a) x[a] = 0.1 + 0.7 * x[a] + 0.13 * x[(a + 1) % n];
  }
  return cube;
}

void ExpectEachDefectRefused(const Domain& domain, const Complex& mesh) {
  const int n = mesh.dimension;
  std::mt19937 random(2);
  for (int trial = 0; trial < 3; ++trial) {
    const size_t s = random() % mesh.simplex_count(), first = s * (n + 1);
    Complex missing = mesh, twice = mesh, flat = mesh;
    missing.simplices.erase(missing.simplices.begin() + first,
                            missing.simplices.begin() + first + n + 1);
    EXPECT_THAT(Fault(domain, missing), HasSubstr("a gap"));
    for (const VertexId v : mesh.simplex(s)) twice.simplices.push_back(v);
    EXPECT_THAT(Fault(domain, twice), HasSubstr("an overlap"));
    flat.simplices[first] = flat.simplices[first + 1];
    EXPECT_THAT(Fault(domain, flat), HasSubstr("a flat simplex"));
  }
}

TEST(Tiling, BisectedGridsAreExact) {
  for (int n = 1; n <= kMaxDimension; ++n) {
    const Box box = {std::vector<double>(n, 0), std::vector<double>(n, 1)};
    const Complex mesh = RefinedAtRandom(Bisection::OfGrid(std::vector<uint32_t>(n, 1)), 12);
    EXPECT_THAT(Drift(box, mesh), Each(0.0));
    ExpectEachDefectRefused(box, mesh);
  }
}

TEST(Tiling, StepsMayBeTiny) {
  const Complex mesh = RefinedAroundFirstVertex(Bisection::OfGrid({1, 1}), 1930);
  EXPECT_THAT(Drift(Box{{0, 0}, {1, 1}}, mesh), Each(0.0));
}

TEST(Tiling, SubdivisionsOfSlantedMeshesDriftByRounding) {
  for (int n = 1; n <= kMaxDimension; ++n) {
    for (const int axes : {1, n}) {
      SCOPED_TRACE(testing::Message() << n << " dimensions, " << axes << " sheared");
      Complex domain = ShearedCube(n, axes);
      if (n > 4) domain.simplices.resize(n + 1);
      const Complex bisected = RefinedAtRandom(Bisection::OfComplex(domain), n > 4 ? 40 : 200);
      EXPECT_THAT(Drift(domain, bisected), Each(Le(1e-15)));
      ExpectEachDefectRefused(domain, bisected);
      EXPECT_THAT(Drift(domain, *BarycentricSubdivision(domain)), Each(Le(1e-15)));
    }
  }
}

TEST(Tiling, FindsTheShortSideOfASlantedSliver) {
  const Complex sliver = {2, {0, 0, 30, 20, 30.01, 19.99}, {0, 1, 2}};
  EXPECT_THAT(Drift(sliver, RefinedAtRandom(Bisection::OfComplex(sliver), 200)), Each(Le(1e-13)));
}

TEST(Tiling, DriftReachesTheFacetAndIsZeroOnIt) {
  const Complex exact = {2, {0, 0, 3, 0, 0, 1}, {0, 1, 2}};
  EXPECT_THAT(Drift(exact, RefinedAtRandom(Bisection::OfComplex(exact), 100)), Each(0.0));

  const Complex domain = {2, {0, 0, 0.7, 0, 0, 0.3}, {0, 1, 2}};
  const Complex mesh = RefinedAtRandom(Bisection::OfComplex(domain), 300);
  const std::vector<double> drift = Drift(domain, mesh);
  int rounded = 0;
  for (size_t i = 0; i < drift.size(); i += 2) {
    const mpq_class off =
        abs(mpq_class(mesh.vertices[i]) / 0.7 + mpq_class(mesh.vertices[i + 1]) / 0.3 - 1);
    if (off > 1e-12) continue;
    rounded += off > 0;
    EXPECT_TRUE(off <= mpq_class(drift[i]) / 0.7 + mpq_class(drift[i + 1]) / 0.3) << i / 2;
  }
  EXPECT_GT(rounded, 3);
}

TEST(Tiling, TellsTheSidesOfACrackApart) {
  const Complex crack = {2,
                         {0.3, 0.1, -1, 0.10000001, -1, 1, 1, 1, 1, -1, -1, -1, -1, 0.09999999},
                         {0, 1, 2, 0, 2, 3, 0, 3, 4, 0, 4, 5, 0, 5, 6}};
  EXPECT_THAT(Drift(crack, RefinedAroundFirstVertex(Bisection::OfComplex(crack), 88)),
              Each(Le(1e-15)));
}

TEST(Tiling, VerticesMaySlideAlongWalls) {
  const Complex domain = {2, {0, 0, 1, 0, 2, 0, 0.3, 1}, {0, 1, 3, 1, 2, 3}};
  EXPECT_THAT(Drift(domain, {2, {0, 0, 1.7, 0, 2, 0, 0.3, 1}, {0, 1, 3, 1, 2, 3}}), Each(0.0));
  EXPECT_THAT(Drift(domain, {2, {0, 0, 2, 0, 0.3, 1}, {0, 1, 2}}), Each(0.0));
}

TEST(Tiling, RefusesSeamsFoldsAndOtherDomains) {
  for (const Domain& square : {Domain(Box{{0, 0}, {2, 2}}), Domain(KuhnGrid({2, 2}))}) {
    const Complex hanging = {2,
                             {0, 0, 1, 0, 2, 0, 0, 2, 1, 2, 2, 2, 1, 1},
                             {0, 1, 4, 0, 4, 3, 1, 2, 6, 2, 5, 6, 5, 4, 6}};
    EXPECT_THAT(Fault(square, hanging), HasSubstr("vertex at (1, 1)"));
    Fault(square, {2, {0, 0, 2, 0, 2, 2, 0, 2, 2, 2}, {0, 1, 2, 0, 4, 3}});  // A doubled vertex.
    Fault(square, {2, {0, 0, 2, 0, 2, 2}, {0, 1, 2}});
    Fault(square, {2, {}, {}});
    Fault(square, {2, {0, 0, 2, 0, 2, NAN}, {0, 1, 2}});
    Fault(square, {2, {0, 0, 2, 0, 2, 2}, {0, 1, 3}});
    Fault(square, {1, {0, 2}, {0, 1}});
    const Complex grid = KuhnGrid({2, 2});
    Complex folded = grid, short_of_it = grid, two_layers = grid;
    folded.vertices[8] = 2.5;
    Fault(square, folded);
    short_of_it.vertices[10] = std::nextafter(2.0, 0.0);
    Fault(square, short_of_it);
    for (const VertexId v : {0, 2, 8, 0, 8, 6}) two_layers.simplices.push_back(v);
    Fault(square, two_layers);
  }
  const Complex triangle = {2, {0, 0, 1, 0, 0, 1}, {0, 1, 2}};
  Fault(triangle, {2, {0, 0, 1, 0, 0, 1, 0.5, 0.5 - 1e-12}, {0, 1, 3, 0, 3, 2}});
  Fault(Complex{1, {0, 1, 2, 3}, {0, 1, 2, 3}}, {1, {0, 1}, {0, 1}});
}

TEST(Tiling, StopsWhenInterrupted) {
  const auto stop = [] { return absl::CancelledError(); };
  EXPECT_TRUE(
      absl::IsCancelled(CheckTiling(Box{{0, 0}, {40, 40}}, KuhnGrid({40, 40}), stop).status()));
}

}  // namespace
}  // namespace simplexnet
