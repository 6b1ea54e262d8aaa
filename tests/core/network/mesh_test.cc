#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/mesh/dimensions.h"
#include "core/network/frame.h"
#include "tests/core/network/support.h"

namespace simplexnet {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;
using ::testing::Not;
using ::testing::Pointwise;

// Applies a random shear, after squeezing the last axis by `thinness`.
Complex Sheared(Complex mesh, double thinness, Random& random) {
  const int n = mesh.dimension;
  std::vector<double> matrix(n * n);
  for (int i = 0; i < n * n; ++i) matrix[i] = (i % (n + 1) == 0) + Uniform(random, -0.9, 0.9) / n;
  for (size_t v = 0; v < mesh.vertex_count(); ++v) {
    std::vector<double> x(mesh.vertex(v).begin(), mesh.vertex(v).end());
    x[n - 1] *= thinness;
    for (int a = 0; a < n; ++a) {
      mesh.vertices[v * n + a] = 0.3;
      for (int b = 0; b < n; ++b) mesh.vertices[v * n + a] += matrix[a * n + b] * x[b];
    }
  }
  return mesh;
}

// [0, 8]^2 without the square above and to the right of (4, 4).
Complex LShape() {
  const Complex grid = KuhnGrid({8, 8});
  Complex mesh{2, grid.vertices, {}};
  for (size_t s = 0; s < grid.simplex_count(); ++s) {
    const auto in_notch = [&](VertexId v) { return std::ranges::min(grid.vertex(v)) >= 4; };
    if (std::ranges::all_of(grid.simplex(s), in_notch)) continue;
    mesh.simplices.insert(mesh.simplices.end(), grid.simplex(s).begin(), grid.simplex(s).end());
  }
  return mesh;
}

std::unique_ptr<Evaluator> Make(Complex mesh, int outputs, const VertexFunction& f) {
  return Evaluator::OnMesh(Sample(std::move(mesh), outputs, f)).value();
}

std::unique_ptr<Evaluator> Identity(Complex mesh) {
  const int n = mesh.dimension;
  return Make(std::move(mesh), n, [](auto x, int o) { return x[o]; });
}

TEST(Mesh, StaysWithinItsBoundsInEveryDimension) {
  Random random(1);
  for (int n = 1; n <= kMaxDimension; ++n) {
    for (const double thinness : {1.0, 1e-4, 1e-11}) {
      SCOPED_TRACE(testing::Message() << "n = " << n << ", thinness = " << thinness);
      const std::vector<uint32_t> cells(n, n > 3 ? 1 : 3);
      const auto evaluator = Make(Sheared(KuhnGrid(cells), thinness, random), 2, Noise(random));
      if (n < 6 || thinness == 1) {
        ExpectExact(*evaluator, Probes(evaluator->map().mesh, n > 4 ? 4 : 200 / (n * n), random));
      }
      EXPECT_LT(evaluator->rounding()[0], thinness == 1e-4 ? 2e-9 : 1e-12);
    }
  }
}

TEST(Mesh, FindsPointsInGradedMeshesAndFans) {
  Random random(2);
  Complex fan{2, {0, 0}, {}};
  constexpr VertexId kBlades = 3000;
  for (VertexId i = 0; i < kBlades; ++i) {
    const double angle = 2 * std::numbers::pi * i / kBlades;
    fan.vertices.insert(fan.vertices.end(), {std::cos(angle), std::sin(angle)});
    fan.simplices.insert(fan.simplices.end(), {0, 1 + i, 1 + (i + 1) % kBlades});
  }
  for (const Complex& mesh : {Bisected({1, 1}, 90, Around({0.3, 0.6})), LShape()}) {
    ExpectExact(*Make(mesh, 1, Noise(random)), Probes(mesh, 200, random));
  }
  const std::vector<double> points = Probes(fan, 2000, random);
  EXPECT_THAT(Values(*Identity(fan), points), Pointwise(DoubleNear(1e-11), points));
}

TEST(Mesh, GivesABatchTheBitsOfSinglePoints) {
  Random random(5);
  for (const Complex& mesh :
       {Sheared(KuhnGrid({300}), 1, random), LShape(), Bisected({1, 1}, 60, Around({0.3, 0.6})),
        Sheared(KuhnGrid({2, 2}), 1e-11, random), Sheared(KuhnGrid({9, 8, 7}), 1, random)}) {
    const auto evaluator = Make(mesh, 1, Noise(random));
    const size_t n = mesh.dimension;
    std::vector<double> points = Probes(mesh, 700, random);
    for (size_t i = 0; i < 900 * n; ++i) points.push_back(Uniform(random, -1, 9));
    points[301 * n] = NAN, points[302 * n] = HUGE_VAL, points[303 * n] = -1e300;
    const auto bits = [](double x) { return std::isnan(x) ? 0 : std::bit_cast<uint64_t>(x); };
    std::vector<double> values = Values(*evaluator, points);
    for (size_t row = 0; row < values.size(); ++row) {
      const std::vector<double> point(&points[row * n], &points[row * n] + n);
      ASSERT_EQ(bits(values[row]), bits(Values(*evaluator, point)[0])) << n << " " << row;
    }
    const auto first_outside =
        std::ranges::find_if(values, [](double y) { return std::isnan(y); }) - values.begin();
    EXPECT_EQ(evaluator->Evaluate(points, values, {}, Outside::kError), first_outside);
  }
}

TEST(Mesh, QuickSignsAreTheExactOnes) {
  Random random(6);
  int answered = 0, zeros = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const int n = 1 + trial % 3;
    Complex mesh = KuhnGrid(std::vector<uint32_t>(n, 1));
    if (trial % 2 == 0) mesh = Sheared(mesh, 1, random);
    for (double& x : mesh.vertices) x = std::ldexp(x - 0.4, trial % 7 * 330 - 990);
    const Corners corners = CornersOf(mesh, 0);
    const ExactSimplex exact(corners, n);
    const std::vector<double> points = Probes(mesh, 10, random);
    for (size_t at = 0; at < points.size(); at += n) {
      const int corner = static_cast<int>(random() % (n + 1));
      const std::optional<int> sign = QuickWeightSign(corners, n, corner, &points[at]);
      if (!sign) continue;
      const double weight = exact.Weight(corner, &points[at]);
      ASSERT_EQ(*sign, int{weight > 0} - int{weight < 0});
      ++answered, zeros += *sign == 0;
    }
  }
  EXPECT_GT(answered, 4000);
  EXPECT_GT(zeros, 200);
}

TEST(Mesh, KeepsTheSidesOfAHairlineGapApart) {
  const double next = std::nextafter(1, 2);
  const PiecewiseLinear map{{2, {0, 0, 1, 0, 1, 1, next, 0, next, 1, 2, 0}, {0, 1, 2, 3, 4, 5}},
                            1,
                            {-1, -1, -1, 1, 1, 1}};
  EXPECT_THAT(Values(*Evaluator::OnMesh(map).value(), {1, 0.3, next, 0.3}), ElementsAre(-1, 1));
}

TEST(Mesh, CountsRoundedBoundaryPointsAsInside) {
  Random random(3);
  for (int n = 1; n <= 4; ++n) {
    const auto evaluator = Identity(Sheared(KuhnGrid(std::vector<uint32_t>(n, 1)), 1, random));
    const std::vector<double> points = Probes(evaluator->map().mesh, 1000, random);
    EXPECT_THAT(Values(*evaluator, points), Pointwise(DoubleNear(1e-13), points));
  }
}

TEST(Mesh, LeavesTheNotchOutside) {
  const auto evaluator = Identity(LShape());
  EXPECT_THAT(Values(*evaluator, {5, 5, 4 + 1e-12, 6, 8, 8, -1e-12, 1, NAN, 1, 1, HUGE_VAL}),
              Each(IsNan()));
  EXPECT_THAT(Values(*evaluator, {4, 4, 4, 6, 8, 4, 0, 0, 3.5, 7.5}), Each(Not(IsNan())));
  std::vector<double> values(6);
  EXPECT_EQ(evaluator->Evaluate(std::vector<double>{1, 1, 5, 5, 9, 9}, values, {}, Outside::kError),
            1);
}

TEST(Mesh, ClampsToTheNearestPoint) {
  const auto evaluator = Identity(LShape());
  const std::vector<double> points = {5, 6.5, 7, 4.5, -1, -2, 9, 2.25, 1e15, 1.5, 2.5, HUGE_VAL};
  const std::vector<double> nearest = {4, 6.5, 7, 4, 0, 0, 8, 2.25, 8, 1.5, 2.5, 8};
  EXPECT_THAT(Values(*evaluator, points, Outside::kClamp), Pointwise(DoubleNear(1e-14), nearest));
  std::vector<double> moved = points;
  for (size_t i = 0; i < moved.size(); i += 2) evaluator->Nearest(std::span(moved).subspan(i, 2));
  EXPECT_THAT(moved, Pointwise(DoubleNear(1e-14), nearest));
}

// p is the nearest point of a convex set to x exactly if (x - p).(v - p) <= 0 at every vertex v.
TEST(Mesh, ClampsOntoFacesOfEveryDimension) {
  Random random(4);
  for (int n = 1; n <= 5; ++n) {
    const auto evaluator = Identity(Sheared(KuhnGrid(std::vector<uint32_t>(n, 1)), 1, random));
    const Complex& mesh = evaluator->map().mesh;
    for (int trial = 0; trial < 40; ++trial) {
      std::vector<double> x(n);
      for (double& coordinate : x) coordinate = Uniform(random, -1, 3);
      const std::vector<double> p = Values(*evaluator, x, Outside::kClamp);
      for (size_t v = 0; v < mesh.vertex_count(); ++v) {
        double product = 0;
        for (int a = 0; a < n; ++a) product += (x[a] - p[a]) * (mesh.vertex(v)[a] - p[a]);
        EXPECT_LT(product, 1e-7);
      }
    }
  }
}

TEST(Mesh, NamesAFlatSimplex) {
  const PiecewiseLinear map{{2, {0, 0, 1, 0, 1, 1, 3, 3}, {0, 1, 2, 0, 2, 3}}, 1, {0, 0, 0, 0}};
  EXPECT_THAT(std::string(Evaluator::OnMesh(map).status().message()),
              testing::HasSubstr("simplex 1 of the mesh is flat"));
}

}  // namespace
}  // namespace simplexnet
