#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/network/bricks.h"
#include "tests/core/network/support.h"

namespace simplexnet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

constexpr double kAny = NAN;

std::unique_ptr<Evaluator> Make(const Lattice& lattice, Complex mesh, int outputs,
                                const VertexFunction& f) {
  return Evaluator::OnLattice(Sample(std::move(mesh), outputs, f, &lattice), lattice).value();
}

Complex Uniformly(const std::vector<uint32_t>& cells, int rounds) {
  return Bisected(cells, rounds, [](const Complex&, size_t) { return true; });
}

// Gives an axis cells whose widths differ by up to `ratio`.
void Grade(Lattice& lattice, int axis, double ratio, Random& random) {
  std::vector<double>& knots = lattice.knots[axis] = {0};
  while (knots.size() <= lattice.cells[axis]) {
    knots.push_back(knots.back() + std::pow(ratio, Uniform(random)));
  }
  const double lower = lattice.box.lower[axis], upper = lattice.box.upper[axis];
  for (double& knot : knots) knot = lower + knot / knots.back() * (upper - lower);
  knots.back() = upper;
}

// Awkward bounds, odd and even cell counts, even and graded axes, and refinement both scattered and
// deep at one point.
std::unique_ptr<Evaluator> Irregular(int n, int outputs, bool deep, Random& random) {
  Lattice lattice;
  std::vector<double> focus;
  for (int a = 0; a < n; ++a) {
    const double unit = std::pow(10, Uniform(random, -3, 3));
    lattice.box.lower.push_back(unit * Uniform(random, -3, 3));
    lattice.box.upper.push_back(lattice.box.lower[a] + unit);
    lattice.cells.push_back(n > 4 ? 1 + (a == 1) : 1 + random() % 3);
    if (n > 1 && random() % 2 == 0) Grade(lattice, a, 30, random);
    focus.push_back(n > 3 ? lattice.cells[a] : Uniform(random, 0, lattice.cells[a]));
  }
  const auto around = Around(focus);
  const int rounds = !deep ? 1 + 8 / n : std::array{44, 70, 21, 24, 11, 7}[n - 1];
  Complex mesh = Bisected(lattice.cells, rounds, [&](const Complex& complex, size_t s) {
    return deep ? around(complex, s) : random() % (n * n + 1) == 0;
  });
  return Make(lattice, std::move(mesh), outputs, Noise(random));
}

TEST(Lattice, StaysWithinItsBoundsInEveryDimension) {
  Random random(1);
  for (int n = 1; n <= kMaxDimension; ++n) {
    for (const bool deep : {false, true}) {
      SCOPED_TRACE(testing::Message() << "n = " << n << ", deep = " << deep);
      const auto evaluator = Irregular(n, 1 + n % 3, deep, random);
      const double used =
          ExpectExact(*evaluator, Probes(evaluator->map().mesh, n > 4 ? 4 : 400 / (n * n), random));
      if (n <= 2) {
        EXPECT_GT(used, 1e-3);
      }
    }
  }
}

TEST(Lattice, AgreesWithTheMeshEvaluatorAcrossTheBox) {
  Random random(2);
  for (int trial = 0; trial < 12; ++trial) {
    const int n = 1 + trial % kMaxDimension;
    const auto evaluator = Irregular(n, 1, trial >= kMaxDimension, random);
    const auto other = Evaluator::OnMesh(evaluator->map()).value();
    const Box& box = evaluator->bricks()->lattice.box;
    std::vector<double> points = Probes(evaluator->map().mesh, 200, random);
    for (int i = 0; i < 2000 * n; ++i) {
      points.push_back(Uniform(random, box.lower[i % n], box.upper[i % n]));
    }
    const double slack = evaluator->rounding()[0] + other->rounding()[0];
    EXPECT_THAT(Values(*evaluator, points, Outside::kClamp),
                testing::Pointwise(testing::DoubleNear(slack + 1e-9),
                                   Values(*other, points, Outside::kClamp)))
        << "trial " << trial;
  }
}

TEST(Lattice, GivesTheSameBitsOnEveryTargetAndBatchSize) {
  Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const int n = 1 + trial % kMaxDimension,
              m = std::array{1, 2, 5, 64}[trial / 12 * (1 + trial % 5 % 3)];
    const auto evaluator = Irregular(n, m, trial / kMaxDimension % 2 == 1, random);
    const std::vector<double> points = Probes(evaluator->map().mesh, 139, random);
    const std::vector<uint64_t> expected = Bits(*evaluator, points);
    const std::vector<double> values = Values(*evaluator, points, Outside::kClamp);
    EXPECT_EQ(std::memcmp(values.data(), expected.data(), values.size() * sizeof(double)), 0);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_EQ(Bits(*evaluator, points), expected);
      EXPECT_EQ(Values(*evaluator, points, Outside::kClamp), values);
      for (size_t p = 0; p < 20; ++p) {
        const std::vector<uint64_t> alone = Bits(*evaluator, std::span(points).subspan(p * n, n));
        EXPECT_TRUE(std::equal(alone.begin(), alone.begin() + m, expected.begin() + p * m));
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Lattice, DoesNotDependOnTheThreadCount) {
  Random random(4);
  const Lattice lattice{{{0, 0}, {1, 3}}, {3, 2}};
  const PiecewiseLinear map =
      Sample(Bisected(lattice.cells, 18, Around({0.3, kAny})), 3, Noise(random));
  const auto build = [&] { return Evaluator::OnLattice(map, lattice).value(); };
  const auto one = tbb::task_arena(1).execute(build), many = build();
  EXPECT_EQ(one->bricks()->values, many->bricks()->values);
  EXPECT_EQ(one->rounding(), many->rounding());
  EXPECT_EQ(one->lipschitz(), many->lipschitz());
}

TEST(Lattice, KeepsTablesInProportionToTheVertices) {
  Random random(5);
  const std::vector<std::pair<std::vector<uint32_t>, Complex>> cases = {
      {{1, 1}, Bisected({1, 1}, 96, Around({0.3, 0.7}))},
      {{1, 1}, Bisected({1, 1}, 22, Around({0.3, kAny}))},
      {{1250, 1}, Bisected({1250, 1}, 30, Around({600.3, 1}))},
      {{1, 1, 1}, Bisected({1, 1, 1}, 20, Around({0.3, kAny, 0}))},
  };
  for (const auto& [cells, mesh] : cases) {
    const Box box{std::vector<double>(cells.size(), 0), std::vector<double>(cells.size(), 1)};
    const auto evaluator = Make({box, cells}, mesh, 1, Noise(random));
    EXPECT_LT(evaluator->table_bytes(), 10 * sizeof(double) * mesh.vertex_count());
    ExpectExact(*evaluator, Probes(evaluator->map().mesh, 30, random));
  }
}

TEST(Lattice, RefinesFarPastFiftyLevelsAtZero) {
  Random random(6);
  const auto evaluator = Make({{{0}, {2}}, {1}}, Bisected({1}, 300, Around({0})), 1,
                              [](auto x, int) { return std::pow(x[0], 0.01); });
  ExpectExact(*evaluator, Probes(evaluator->map().mesh, 200, random));
  EXPECT_LT(evaluator->rounding()[0], 1e-13);
}

TEST(Lattice, LeavesRoomForFineTolerances) {
  Random random(7);
  const auto plane = Make({{{0, 0}, {1, 1}}, {1, 1}}, KuhnGrid({1, 1}), 1,
                          [](auto x, int) { return 2 * x[0] - x[1] + 1; });
  EXPECT_LT(plane->rounding()[0], 1e-14);
  EXPECT_NEAR(plane->lipschitz(), std::sqrt(5), 1e-9);

  const auto far = Make({{{1e6}, {1e6 + 3}}, {7}}, Uniformly({7}, 10), 1,
                        [](auto x, int) { return std::sin(x[0]); });
  EXPECT_LT(far->rounding()[0], 2e-10);
  EXPECT_NEAR(far->lipschitz(), 1, 1e-4);
  EXPECT_GT(ExpectExact(*far, Probes(far->map().mesh, 100, random)), 0.2);

  const auto steep =
      Make({{{0}, {50}}, {5}}, Uniformly({5}, 7), 1, [](auto x, int) { return std::exp(x[0]); });
  const std::vector<double> local = steep->LocalRounding();
  for (size_t v = 0; v < local.size(); ++v) EXPECT_LT(local[v], 1e-12 * steep->map().values[v]);
  ExpectExact(*steep, Probes(steep->map().mesh, 200, random));
}

TEST(Lattice, FindsTheCellAmongAnyKnots) {
  Random random(9);
  for (const double ratio : {1.5, 1e3, 1e7}) {
    for (const uint32_t cells : {1, 2, 37, 3000}) {
      SCOPED_TRACE(testing::Message() << "ratio = " << ratio << ", cells = " << cells);
      Lattice lattice{{{-0.3}, {0.9}}, {cells}};
      Grade(lattice, 0, ratio, random);
      const auto evaluator = Make(lattice, Uniformly({cells}, 1), 1, Noise(random));
      ExpectExact(*evaluator, Probes(evaluator->map().mesh, 100, random));
      const PiecewiseLinear& map = evaluator->map();
      EXPECT_THAT(Values(*evaluator, map.mesh.vertices),
                  testing::Pointwise(testing::DoubleNear(evaluator->rounding()[0]), map.values));
      EXPECT_THAT(Values(*evaluator, {std::nextafter(-0.3, -1), std::nextafter(0.9, 1), NAN}),
                  testing::Each(IsNan()));
    }
  }
}

TEST(Lattice, KeepsItsRoundingLocalOverManyDecades) {
  Random random(10);
  Lattice lattice{{{0, 1}, {1, 2}}, {41, 2}, {{{0}}}};
  for (int power = -40; power <= 0; ++power) lattice.knots[0].push_back(std::pow(10, power));
  const auto evaluator = Make(lattice, Uniformly(lattice.cells, 2), 1,
                              [](auto x, int) { return std::pow(x[0], 0.05) * x[1]; });
  ExpectExact(*evaluator, Probes(evaluator->map().mesh, 200, random));
  EXPECT_LT(evaluator->rounding()[0], 1e-13);
}

TEST(Lattice, RefusesKnotsThatDoNotSpanTheBox) {
  for (const std::vector<double>& knots : std::vector<std::vector<double>>{
           {0, 0.5, 0.9}, {0.1, 0.5, 1}, {0, 0, 1}, {0, 1.5, 1}, {0, NAN, 1}, {0, 1}}) {
    const PiecewiseLinear map = Sample(KuhnGrid({2}), 1, [](auto x, int) { return x[0]; });
    EXPECT_THAT(
        std::string(Evaluator::OnLattice(map, {{{0}, {1}}, {2}, {knots}}).status().message()),
        HasSubstr("knots"));
  }
}

TEST(Lattice, BoundsTheSpectralNorm) {
  // The singular values of [[3, 0], [4, 5]] are sqrt(45) and sqrt(5).
  for (const double scale : {1.0, 1e-200, 1e200}) {
    const auto evaluator =
        Make({{{0, 0}, {1, 2}}, {2, 1}}, Uniformly({2, 1}, 3), 2,
             [&](auto x, int o) { return scale * ((3 + o) * x[0] + 5 * o * x[1]); });
    EXPECT_GE(evaluator->lipschitz() / scale, std::sqrt(45));
    EXPECT_LT(evaluator->lipschitz() / scale, std::sqrt(45) + 1e-9);
  }
}

TEST(Lattice, HasAClosedDomain) {
  const auto evaluator = Make({{{0.1}, {0.7}}, {3}}, KuhnGrid({3}), 1,
                              [](auto x, int) { return std::round(10 * x[0]); });
  const double below = std::nextafter(0.1, 0), above = std::nextafter(0.7, 1);
  EXPECT_THAT(Values(*evaluator, {0.1, 0.7, below, above, NAN}),
              ElementsAre(1, 7, IsNan(), IsNan(), IsNan()));
  EXPECT_THAT(Values(*evaluator, {below, above, -HUGE_VAL, HUGE_VAL}, Outside::kClamp),
              ElementsAre(1, 7, 1, 7));
}

TEST(Lattice, RefusesWhatFloat64CannotHold) {
  Random random(8);
  const Lattice lattice{{{1e6}, {1e6 + 1}}, {1}};
  const PiecewiseLinear crowded = Sample(Bisected({1}, 40, Around({0.3})), 1, Noise(random));
  EXPECT_THAT(std::string(Evaluator::OnLattice(crowded, lattice).status().message()),
              HasSubstr("finer than float64"));
  const PiecewiseLinear huge = Sample(KuhnGrid({1}), 1, [](auto, int) { return 1e308; });
  EXPECT_THAT(std::string(Evaluator::OnLattice(huge, lattice).status().message()),
              HasSubstr("overflow"));
}

}  // namespace
}  // namespace simplexnet
