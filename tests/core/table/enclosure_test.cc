#include <gtest/gtest.h>

#include <numeric>

#include "core/enclosure/prover.h"
#include "core/enclosure/sampler.h"
#include "tests/core/table/cases.h"

namespace simplexnet::test {
namespace {

// Above the rounding of Real, and far below that of a double.
constexpr double kExact = 1e-60;

bool Holds(Interval range, const Real& x) {
  return range.lo <= x + kExact && x - kExact <= range.hi;
}

struct Trial {
  explicit Trial(uint64_t seed)
      : random(seed),
        n(random.Pick({1, 2, 2, 3, 4})),
        function(Draw()),
        formula(Formula::Parse(function.text, function.variables, {}, function.tables).value()) {
    // From most of the cube down to a speck, often around a node.
    const std::vector<double> centre = RandomPoint(function, random);
    const double size = random.Pick({1.0, 0.3, 0.05, 1e-3, 1e-13, 1e-15});
    for (int i = 0; i <= n; ++i) {
      const std::vector<double> far = RandomPoint(function, random);
      for (int a = 0; a < n; ++a)
        vertices.push_back(Interval::Point(std::lerp(centre[a], far[a], size)));
    }
  }

  TableCase Draw() {
    const int axes = random.Chance(0.6) ? n : random.Pick({1, 2, 3, 3, 6});
    return RandomCase(n, axes, axes > 3 ? 3 : random.Pick({2, 5, 30}), random);
  }

  // Barycentric coordinates, many of them on a face, and their point.
  std::pair<std::vector<Real>, std::vector<Real>> PointOf(std::span<const Interval> corners) {
    std::vector<Real> weights(n + 1), point(n);
    Real total = weights[random.Below(n + 1)] = random.Uniform(0.01, 1);
    for (Real& weight : weights) {
      if (weight == 0 && random.Chance(0.7)) total = total + (weight = random.Uniform());
    }
    for (int i = 0; i <= n; ++i) {
      weights[i] = weights[i] / total;
      for (int a = 0; a < n; ++a) point[a] = point[a] + weights[i] * corners[i * n + a].lo;
    }
    return {weights, point};
  }

  std::vector<Interval> Box() const {
    std::vector<Interval> box(vertices.begin(), vertices.begin() + n);
    for (size_t k = 0; k < vertices.size(); ++k) box[k % n] = Hull(box[k % n], vertices[k]);
    return box;
  }

  Random random;
  int n;
  TableCase function;
  Formula formula;
  std::vector<Interval> vertices;
};

// Whether sum l_i corners + sum l_i l_j edges + rest holds the value.
bool Holds(const SimplexForm& form, const std::vector<Real>& l, const Real& value) {
  Real lo = form.rest.lo, hi = form.rest.hi;
  for (size_t j = 0; j < l.size(); ++j) {
    lo = lo + l[j] * form.corners[j].lo;
    hi = hi + l[j] * form.corners[j].hi;
    for (size_t i = 0; i < j; ++i) {
      lo = lo + l[i] * l[j] * form.edges[EdgeIndex(i, j)].lo;
      hi = hi + l[i] * l[j] * form.edges[EdgeIndex(i, j)].hi;
    }
  }
  return lo <= value + kExact && value - kExact <= hi && Holds(form.range, value);
}

TEST(TableEnclosure, RangesAndFormsHoldTheInterpolant) {
  for (int seed = 0; seed < 1500; ++seed) {
    Trial trial(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", trial.function.text));
    Encloser encloser(trial.formula);
    Interval range;
    ASSERT_TRUE(encloser.Values(trial.Box(), {&range, 1}).defined());
    SimplexForm form;
    ASSERT_TRUE(encloser.Forms(trial.vertices, [&](auto forms) { form = forms[0]; }).defined());
    for (int k = 0; k < 20; ++k) {
      const auto [weights, point] = trial.PointOf(trial.vertices);
      const Real value = trial.function.exact(point);
      ASSERT_TRUE(Holds(range, value));
      ASSERT_TRUE(Holds(form, weights, value));
    }
  }
}

TEST(TableEnclosure, PointsAreEnclosedTightlyAndSampledClosely) {
  for (int seed = 0; seed < 500; ++seed) {
    Trial trial(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", trial.function.text));
    std::vector<double> point = RandomPoint(trial.function, trial.random), gradient(trial.n);
    std::vector<Interval> box(trial.n);
    std::ranges::transform(point, box.begin(), Interval::Point);
    Interval range;
    ASSERT_TRUE(Encloser(trial.formula).Values(box, {&range, 1}).defined());
    ASSERT_TRUE(Holds(range, trial.function.exact(Exactly(point))));
    ASSERT_LT(range.width(), 1e-11);

    for (double& x : point) x = trial.random.Uniform();
    double sample = 0;
    Sampler(trial.formula).Sample(point, {&sample, 1}, gradient);
    std::vector<Real> moved = Exactly(point);
    const Real value = trial.function.exact(moved);
    ASSERT_NEAR(sample, static_cast<double>(value), 1e-12);
    moved[0] = moved[0] + 1e-30;
    ASSERT_NEAR(gradient[0], static_cast<double>((trial.function.exact(moved) - value) / 1e-30),
                1e-9);
  }
}

// The branch that calls the table ends inside the simplex, so a corner is beyond the table.
TEST(TableEnclosure, ABranchMayEndAtTheEdge) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Table table = RandomTable(1, random.Pick({2, 6}), random);
    const std::vector<std::string> variables = {"x"};
    const bool square = random.Chance(0.5);
    const std::string u = square ? "x^2" : "x";
    Encloser encloser(
        Formula::Parse(absl::StrCat("if(", u, " < 1, T(", u, "), 9)"), variables, {}, {&table, 1})
            .value());
    const double from = random.Uniform(0, 1), to = random.Uniform(1, 2);
    SimplexForm form;
    ASSERT_TRUE(encloser
                    .Forms(std::vector{Interval::Point(from), Interval::Point(to)},
                           [&](auto forms) {
                             if (forms[0].range.hi < 9) form = forms[0];
                           })
                    .defined());
    for (int k = 0; k < 20; ++k) {
      const Real x = random.Uniform(from, 1), share = (x - from) / (Real(to) - from);
      ASSERT_TRUE(Holds(form, {1 - share, share}, Interpolate(table, {square ? x * x : x})))
          << seed;
    }
  }
}

// f(p) - 2 f((p + q) / 2) + f(q) is d' H d / 4 for some H in the enclosure.
TEST(TableEnclosure, HessiansHoldSecondDifferences) {
  int smooth = 0;
  for (int seed = 0; seed < 1500; ++seed) {
    Trial trial(seed);
    Interval range;
    std::array<Interval, kMaxEdges> hessian;
    if (!Encloser(trial.formula).Hessians(trial.Box(), {&range, 1}, hessian)) continue;
    ++smooth;
    const int n = trial.n;
    std::vector<Real> p(n), q(n), middle(n);
    Interval expected = {0, 0};
    for (int b = 0; b < n; ++b) {
      p[b] = trial.vertices[b].lo;
      q[b] = trial.vertices[n + b].lo;
      middle[b] = (p[b] + q[b]) / 2;
      for (int a = 0; a <= b; ++a) {
        expected += hessian[SymmetricIndex(a, b)] * (trial.vertices[a] - trial.vertices[n + a]) *
                    (trial.vertices[b] - trial.vertices[n + b]) * (a == b ? 0.25 : 0.5);
      }
    }
    const auto& f = trial.function.exact;
    ASSERT_TRUE(Holds(expected, f(p) - 2 * f(middle) + f(q)))
        << seed << ": " << trial.function.text;
  }
  EXPECT_GT(smooth, 300);
}

// More nodes than are ever scanned at once.
TEST(TableEnclosure, AHugeTableIsEnclosedByItsRange) {
  std::vector<double> nodes(300'000), values(nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  values[123'456] = 1;
  const Table table = Table::Create("T", {nodes}, values).value();
  const std::vector<std::string> variables = {"x"};
  Encloser encloser(Formula::Parse("T(x)", variables, {}, {&table, 1}).value());
  encloser.Forms(std::vector{Interval::Point(0), Interval::Point(nodes.back())}, [&](auto forms) {
    const Real share = Real(123'456) / nodes.back();
    EXPECT_TRUE(Holds(forms[0], {1 - share, share}, 1));
  });
  EXPECT_TRUE(encloser.cut().has_value());
}

// Against N = 0, so the error is the function.
TEST(TableEnclosure, CutsEndAndLeaveTheExactRange) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Table table = RandomTable(2, 12, random);
    const std::vector<std::string> variables = {"x", "y"};
    Prover prover(Formula::Parse("T(x, y)", variables, {}, {&table, 1}).value());
    Interval error = {HUGE_VAL, -HUGE_VAL};
    size_t pieces = 0;
    for (const double corner : {0.0, 1.0}) {
      std::vector<Interval> vertices;
      for (const double x : {corner, corner, 0.0, 1.0, 1.0, 0.0})
        vertices.push_back(Interval::Point(x));
      ASSERT_TRUE(prover.Walk(vertices, std::vector(3, 0.0), [&](const Piece& piece) {
        if (++pieces > 100 * table.values().size()) return Step::kStop;
        if (piece.cuts) return Step::kSplit;
        error = Hull(error, piece.error[0]);
        return Step::kKeep;
      }));
    }
    const auto [least, most] = std::ranges::minmax(table.values());
    EXPECT_TRUE(error.Contains({least, most}));
    EXPECT_LT(error.width(), most - least + 1e-9);
  }
}

}  // namespace
}  // namespace simplexnet::test
