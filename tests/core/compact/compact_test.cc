#include "core/methods/compact/compact.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <cmath>

#include "core/build/build.h"
#include "core/methods/adaptive/adaptive.h"
#include "tests/support/hunt.h"
#include "tests/support/random.h"

namespace simplexnet {
namespace {

using testing::HasSubstr;

const Box kSquare = {{-1, -1}, {1, 1}};

Task MakeTask(std::string_view formula, std::variant<Box, Complex> domain, Tolerance tolerance) {
  const Box* box = std::get_if<Box>(&domain);
  std::vector<std::string> names = {"x", "y", "z", "w"};
  names.resize(box ? box->dimension() : std::get<Complex>(domain).dimension);
  return {*Formula::Parse(formula, names), std::move(domain), std::move(tolerance)};
}

PiecewiseLinear Compact(const Task& task, int effort = 1) {
  const auto result = BuildCompact(task, effort, {});
  EXPECT_TRUE(result.ok()) << result.status();
  return result.value().evaluator().map();
}

double Count(const Task& task) { return Compact(task).mesh.simplex_count(); }

double Saving(const Task& task) {
  return BuildAdaptive(task, {}).value().evaluator().map().mesh.simplex_count() / Count(task);
}

// n! times the volume, for n up to 3.
double Volume(const Complex& mesh) {
  double volume = 0;
  for (SimplexId s = 0; s < mesh.simplex_count(); ++s) {
    const auto edge = [&](int i, int axis) -> double {
      if (i >= mesh.dimension || axis >= mesh.dimension) return i == axis ? 1 : 0;
      return mesh.vertex(mesh.simplex(s)[i + 1])[axis] - mesh.vertex(mesh.simplex(s)[0])[axis];
    };
    double determinant = 0;
    for (int a = 0; a < 3; ++a) {
      const int b = (a + 1) % 3, c = (a + 2) % 3;
      determinant += edge(0, a) * (edge(1, b) * edge(2, c) - edge(1, c) * edge(2, b));
    }
    volume += std::abs(determinant);
  }
  return volume;
}

// A piece of length h is off x^2 by h^2 / 8 at best, and by h^2 / 4 if it must keep to one side.
TEST(Compact, IsOptimalOnAParabola) {
  const Box box = {{0}, {1}};
  for (const double tolerance : {0.07, 1.1e-3, 1.3e-5, 1.7e-7}) {
    EXPECT_EQ(Count(MakeTask("x^2", box, {{tolerance}})), std::ceil(1 / std::sqrt(8 * tolerance)));
  }
  EXPECT_EQ(Count(MakeTask("x^2", box, {{1.1e-3}, 0, Side::kBelow})), 16);
  EXPECT_EQ(Count(MakeTask("[0.6*x^2, 0.8*x^2]", box, {{1.1e-3}})), 11);
  Task through = MakeTask("x^2", box, {{1.1e-3}});
  through.interpolate = true;
  EXPECT_EQ(Count(through), 16);
}

// An equilateral triangle covers the most of a paraboloid: an area of sqrt(27) / 2 tolerances.
TEST(Compact, IsNearTheBestPackingOnAParaboloid) {
  EXPECT_LT(Count(MakeTask("x^2 + y^2", kSquare, {{2e-3}})), 1.2 * 8 / (std::sqrt(27) * 2e-3));
}

TEST(Compact, StepsOverRipplesInsideTheTolerance) {
  const Box box = {{0}, {6}};
  EXPECT_LE(Count(MakeTask("sin(x) + 1e-4*floor(sin(1e9*x))", box, {{0.01}})),
            Count(MakeTask("sin(x)", box, {{0.01}})) + 1);
}

TEST(Compact, FollowsAKink) {
  EXPECT_LE(Count(MakeTask("abs(x - 0.6*y - 0.1)", kSquare, {{0.01}})), 6);
}

TEST(Compact, HalvesAThreeDimensionalMesh) {
  EXPECT_GE(Saving(MakeTask("exp(-(x^2 + y^2 + z^2))", Box{{-1, -1, -1}, {1, 1, 1}}, {{0.05}})), 2);
}

TEST(Compact, InterpolatesOnRequest) {
  Task task = MakeTask("x^2 + 2*y^2", kSquare, {{0.05}});
  task.interpolate = true;
  const PiecewiseLinear map = Compact(task);
  for (size_t v = 0; v < map.values.size(); ++v) {
    const auto p = map.mesh.vertex(v);
    EXPECT_NEAR(map.values[v], p[0] * p[0] + 2 * p[1] * p[1], 1e-14);
  }
  EXPECT_GT(Saving(task), 1.1);
}

TEST(Compact, KeepsTheBoundaryOfAUsersMesh) {
  const Complex gap = {1, {0, 1, 2, 3.5}, {0, 1, 3, 2}};
  const Complex ring = {2,
                        {0, 0, 3, 0, 1.3, 2.9, 1, 0.5, 2, 0.6, 1.4, 1.5},
                        {0, 1, 3, 1, 4, 3, 1, 2, 4, 2, 4, 5, 2, 0, 5, 0, 3, 5}};
  const Complex wedge = {
      3, {0, 0, 0, 1.1, 0, 0, 0.2, 1.3, 0, 0.1, 0.3, 0.9, 1, 1, 1}, {0, 1, 2, 3, 1, 2, 3, 4}};
  for (const auto& [mesh, formula] :
       {std::pair{gap, "x^4"}, {ring, "sin(x)*y"}, {wedge, "x*y + z^2"}}) {
    SCOPED_TRACE(formula);
    const Task task = MakeTask(formula, mesh, {{0.02}});
    const ProvenMap result = BuildCompact(task, 1, {}).value();
    const Complex& built = result.evaluator().map().mesh;
    EXPECT_LT(built.simplex_count(),
              BuildAdaptive(task, {})->evaluator().map().mesh.simplex_count());
    EXPECT_NEAR(Volume(built), Volume(mesh), 1e-12);
    // Points on the given edges, those of the boundary among them, are still inside.
    test::Random random(1);
    for (int i = 0; i < 1000; ++i) {
      const auto simplex = mesh.simplex(random.Below(mesh.simplex_count()));
      const auto a = mesh.vertex(simplex[random.Below(simplex.size())]);
      const auto b = mesh.vertex(simplex[random.Below(simplex.size())]);
      const double t = random.Uniform();
      std::vector<double> point(a.size());
      for (size_t k = 0; k < a.size(); ++k) point[k] = std::lerp(a[k], b[k], t);
      double value = 0;
      ASSERT_EQ(result.evaluator().Evaluate(point, {&value, 1}, {}, Outside::kError), 1);
    }
  }
}

TEST(Compact, GivesTheSameMeshOnAnyNumberOfThreads) {
  const Task task = MakeTask("sin(3*x)*y + x^2", kSquare, {{2e-3}});
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 3);
  const PiecewiseLinear one = tbb::task_arena(1).execute([&] { return Compact(task); });
  const PiecewiseLinear three = tbb::task_arena(3).execute([&] { return Compact(task); });
  EXPECT_GT(one.mesh.simplex_count(), 500);
  EXPECT_EQ(one.mesh, three.mesh);
  EXPECT_EQ(one.values, three.values);
}

TEST(Compact, ReportsTheBestCountSoFar) {
  std::vector<int64_t> counts;
  BuildOptions options;
  options.on_progress = [&](const Progress& progress) {
    if (progress.simplices > 0) counts.push_back(progress.simplices);
  };
  const auto result = BuildCompact(MakeTask("x*sin(3*y)", kSquare, {{0.05}}), 1, options);
  ASSERT_GT(counts.size(), 2);
  EXPECT_GT(counts.front(), counts.back());
  EXPECT_EQ(counts.back(), result->evaluator().map().mesh.simplex_count());
}

TEST(Compact, StopsAtAnyPoll) {
  const Task task = MakeTask("x*sin(3*y)", kSquare, {{0.02}});
  for (int limit = 0; limit < 1000; limit = 2 * limit + 1) {
    std::atomic<int> polls = 0;
    BuildOptions options;
    options.interrupt = [&] { return ++polls > limit ? absl::CancelledError() : absl::OkStatus(); };
    EXPECT_EQ(BuildCompact(task, kMaxEffort, options).status(), absl::CancelledError());
    EXPECT_LT(polls, limit + 200);
  }
}

TEST(Compact, Refuses) {
  const auto message = [](const Task& task, const Limits& limits = {}) {
    return BuildCompact(task, 1, {.limits = limits}).status().ToString();
  };
  EXPECT_THAT(message(MakeTask("x*y + z*w", Box{{0, 0, 0, 0}, {1, 1, 1, 1}}, {{0.1}})),
              HasSubstr("adaptive"));
  EXPECT_THAT(message(MakeTask("floor(x + y)", kSquare, {{0.1}})), HasSubstr("jump"));
  EXPECT_THAT(message(MakeTask("x^2 + y^2", kSquare, {{1e-4}}), {.max_build_memory = 8 << 20}),
              HasSubstr("--max-build-memory"));
}

TEST(Compact, IsEstimatedAgainstTheLimitsOfItsFirstMesh) {
  const Problem problem = {.formula = "sin(3*x)*cos(2*y)",
                           .variables = {"x", "y"},
                           .domain = kSquare,
                           .tolerance = {{0.01}},
                           .method = Method::kCompact,
                           .effort = 1};
  const SizeEstimate estimate = Estimate(problem).value();
  EXPECT_TRUE(estimate.within_limits);
  EXPECT_NEAR(std::log2(estimate.simplices / Build(problem)->map().mesh.simplex_count()), 0, 1);
  const Limits limits = {.max_simplices = static_cast<int64_t>(1.2 * estimate.simplices)};
  EXPECT_FALSE(Estimate(problem, limits)->within_limits);
  EXPECT_TRUE(absl::IsResourceExhausted(Build(problem, {.limits = limits}).status()));
}

// Kinks, roots, needles and awkward boxes, with every kind of tolerance, against MPFR.
TEST(Compact, KeepsItsPromiseOnRandomFormulas) {
  const char* wanted = std::getenv("SIMPLEXNET_COMPACT_FORMULAS");
  for (int seed = 0; seed < (wanted ? std::stoi(wanted) : 24); ++seed) {
    const test::RandomFormula function =
        test::MakeRandomFormula(seed, seed % 12 == 11 ? 3 : 1 + seed % 2);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << function.text());
    test::Random random(seed);
    Problem problem = {
        .formula = function.text(),
        .variables = function.variables,
        .domain = function.box,
        .tolerance = {function.tolerances, random.Pick({0.0, 0.0, 0.01}),
                      random.Pick({Side::kBoth, Side::kBoth, Side::kBelow, Side::kAbove})}};
    if (random.Chance(0.5)) problem.tolerance.absolute = {std::ranges::max(function.tolerances)};
    problem.interpolate = problem.tolerance.side == Side::kBoth && random.Chance(0.3);
    const auto adaptive = Build(problem, {.limits = {.max_simplices = 3000}});
    if (!adaptive.ok()) continue;
    problem.method = Method::kCompact;
    problem.effort = 1;
    const auto network = Build(problem);
    ASSERT_TRUE(network.ok()) << network.status();
    EXPECT_LE(network->map().mesh.simplex_count(), adaptive->map().mesh.simplex_count());
    const test::Finding finding = test::Hunt(*network, function, seed).value();
    EXPECT_FALSE(finding.violation()) << finding.excess;
  }
}

}  // namespace
}  // namespace simplexnet
