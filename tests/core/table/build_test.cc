#include "core/build/build.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>

#include "core/build/serialization.h"
#include "core/problem/canonical.h"
#include "core/proof/map_proof.h"
#include "tests/core/table/cases.h"

namespace simplexnet::test {
namespace {

using ::testing::HasSubstr;

const BuildOptions kOneThread = {.threads = 1};

Problem ProblemOf(const Table& table, double tolerance, Method method = Method::kAdaptive) {
  Problem problem = {.tolerance = {{tolerance}}, .method = method, .tables = {table}};
  Box box;
  for (const std::vector<double>& axis : table.axes()) {
    problem.variables.push_back(absl::StrCat("x", problem.variables.size()));
    box.lower.push_back(axis.front());
    box.upper.push_back(axis.back());
  }
  problem.domain = box;
  problem.formula = table.name() + "(" + absl::StrJoin(problem.variables, ", ") + ")";
  return problem;
}

// A point of an edge of the mesh: its middle, or where it crosses a line of the table's grid.
std::vector<double> PointOnEdge(const Complex& mesh, const Table& table, Random& random) {
  const auto simplex = mesh.simplex(random.Below(mesh.simplex_count()));
  const auto p = mesh.vertex(simplex[random.Below(simplex.size())]);
  const auto q = mesh.vertex(simplex[random.Below(simplex.size())]);
  const int axis = random.Below(std::min(p.size(), table.axes().size()));
  double share = 0.5;
  for (const double node : table.axes()[axis]) {
    if ((p[axis] - node) * (q[axis] - node) < 0 && random.Chance(0.5))
      share = (node - p[axis]) / (q[axis] - p[axis]);
  }
  std::vector<double> point(p.size());
  for (size_t a = 0; a < p.size(); ++a) point[a] = std::lerp(p[a], q[a], share);
  return point;
}

// SOAK_TABLE_COUNT sets how many there are.
TEST(TableBuild, RandomBoundsHoldEverywhere) {
  const char* cases = std::getenv("SOAK_TABLE_COUNT");
  double closest = 0;
  for (int seed = 0; seed < (cases != nullptr ? std::stoi(cases) : 60); ++seed) {
    Random random(seed);
    const int n = random.Pick({1, 1, 2, 2, 2, 3});
    const TableCase function = RandomCase(n, random.Chance(0.7) ? n : 2,
                                          n == 1   ? 40
                                          : n == 2 ? 8
                                                   : 3,
                                          random);
    Problem problem = {
        .formula = function.text,
        .variables = function.variables,
        .domain = function.box(),
        .tolerance = {{n == 1 ? random.LogUniform(1e-3, 0.5) : random.Uniform(0.15, 0.5)}},
        .tables = function.tables};
    if (n < 3 && random.Chance(0.4)) problem.method = Method::kCompact, problem.effort = 1;
    Tolerance& tolerance = problem.tolerance;
    if (random.Chance(0.2)) tolerance.relative = 0.1;
    tolerance.side = random.Chance(0.2) ? random.Pick({Side::kBelow, Side::kAbove}) : Side::kBoth;
    problem.interpolate = tolerance.side == Side::kBoth && random.Chance(0.3);
    if (problem.effort == 0 && !problem.interpolate && random.Chance(0.5))
      problem.method = Method::kLayered;
    SCOPED_TRACE(absl::StrCat("seed ", seed, ": ", function.text));
    const absl::StatusOr<Network> network = Build(problem, kOneThread);
    ASSERT_TRUE(network.ok()) << network.status();

    const double bound = network->certificate.error_bounds[0];
    for (int k = 0; k < 1000; ++k) {
      const std::vector<double> point =
          k % 2 == 0 || problem.method == Method::kLayered
              ? RandomPoint(function, random)
              : PointOnEdge(network->map().mesh, function.tables[0], random);
      double value = 0;
      ASSERT_TRUE(network->Evaluate(point, {&value, 1}).ok());
      const Real f = function.exact(Exactly(point));
      const auto error = static_cast<double>(f - value);
      ASSERT_LE(std::abs(error), bound);
      ASSERT_LE(std::abs(error),
                tolerance.absolute[0] + tolerance.relative * std::abs(static_cast<double>(f)));
      ASSERT_TRUE(tolerance.side == Side::kBoth ||
                  (tolerance.side == Side::kBelow ? error >= 0 : error <= 0));
      closest = std::max(closest, std::abs(error) / bound);
    }
  }
  EXPECT_GT(closest, 0.999) << "the search does not come near the bound";
}

// N = 0 on two triangles. The worst error is 1.
TEST(TableBuild, TheProofFindsASpikeAtAnyNodeAndACrossingBetweenNodes) {
  const auto proves = [](const std::string& formula, const Table& table, double tolerance) {
    const std::vector<std::string> variables = {"x", "y"};
    const Task task = {Formula::Parse(formula, variables, {}, {&table, 1}).value(),
                       Box{{0, 0}, {1, 1}},
                       {{tolerance}}};
    const PiecewiseLinear zero = {
        {2, {0, 0, 1, 0, 0, 1, 1, 1}, {0, 1, 2, 1, 3, 2}}, 1, {0, 0, 0, 0}};
    return MapProof::Prove(task, zero, kOneThread).value().proven.has_value();
  };
  const std::vector<double> nodes = {0, 0.1, 0.35, 0.5, 0.51, 0.9, 1};
  for (size_t spike = 0; spike < nodes.size() * nodes.size(); ++spike) {
    std::vector<double> values(nodes.size() * nodes.size());
    values[spike] = spike % 2 == 0 ? 1 : -1;
    const Table table = Table::Create("T", {nodes, nodes}, values).value();
    EXPECT_FALSE(proves("T(x, y)", table, 0.9999)) << spike;
    EXPECT_TRUE(proves("T(x, y)", table, 1.0001)) << spike;
  }
  const Table saddle = Table::Create("T", {{0, 1}, {0, 1}}, {0, 2, 2, 0}).value();
  EXPECT_FALSE(proves("T(x, x) + 0*y", saddle, 0.9999));
  EXPECT_TRUE(proves("T(x, x) + 0*y", saddle, 1.0001));
}

// Along y = 0 the error is 9% of f, which doubles. So that edge must be split, though f is
// straight.
TEST(TableBuild, ARelativeProofSplitsAlongTheAxes) {
  const Table table = Table::Create("T", {{0, 1}, {0, 1}}, {1, 1, 2, 2.01}).value();
  const std::vector<std::string> variables = {"x", "y"};
  const Task task = {Formula::Parse("T(x, y)", variables, {}, {&table, 1}).value(),
                     Box{{0, 0}, {1, 1}},
                     {.absolute = {1e-9}, .relative = 0.1}};
  const PiecewiseLinear map = {
      {2, {0, 0, 1, 0, 0, 1, 1, 1}, {0, 1, 2, 1, 3, 2}}, 1, {1.09, 2.18, 1.09, 2.18}};
  EXPECT_TRUE(MapProof::Prove(task, map, kOneThread).value().proven.has_value());
}

TEST(TableBuild, OneInputTakesTheFewestPieces) {
  // Ten teeth of height 1. No line follows two sides of one to within less than 0.5.
  std::vector<double> nodes(201), values(201);
  for (int i = 0; i <= 200; ++i) nodes[i] = i * i, values[i] = 0;
  for (int i = 0; i < 200; ++i) {
    const int start = i / 10 * 10;
    const double share = (nodes[i] - nodes[start]) / (nodes[start + 10] - nodes[start]);
    values[i] = start % 20 == 0 ? share : 1 - share;
  }
  const Table teeth = Table::Create("T", {nodes}, values).value();
  EXPECT_EQ(Build(ProblemOf(teeth, 1e-9, Method::kCompact))->simplex_count(), 20);
  EXPECT_EQ(Build(ProblemOf(teeth, 0.49, Method::kCompact))->simplex_count(), 20);
  EXPECT_EQ(Build(ProblemOf(teeth, 0.501, Method::kCompact))->simplex_count(), 1);
}

TEST(TableBuild, TheDefaultMethodStaysWithinTwiceTheNodes) {
  for (int seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const int axes = 1 + seed % 2;
    const Table table = RandomTable(axes, axes == 1 ? 300 : 15, random);
    // With values up to 1, a vertex at a cell's centre leaves an error of at most 1/4 there.
    const double tolerance = axes == 1 ? random.LogUniform(1e-9, 0.1) : 0.26;
    EXPECT_LE(Build(ProblemOf(table, tolerance), kOneThread)->vertex_count(),
              2 * table.values().size())
        << seed;
  }
}

TEST(TableBuild, ACallThatLeavesTheTableIsRefusedWithThePlace) {
  Problem problem =
      ProblemOf(Table::Create("T", {{0, 0.3, 1}, {5, 7}}, {1, 2, 3, 4, 5, 6}).value(), 0.1);
  problem.formula = "T(x0, x1 + 0.001)";
  EXPECT_THAT(std::string(Build(problem).status().message()),
              AllOf(HasSubstr("the table T, whose axis 2 runs from 5 to 7, is undefined at"),
                    HasSubstr("x1 = 7")));
  problem.formula = "T(0.5 + 0.6*exp(-1e6*(x0 - 0.37)^2), x1)";
  EXPECT_THAT(std::string(Build(problem).status().message()),
              AllOf(HasSubstr("axis 1"), HasSubstr("x0 = 0.3")));
  // Rounding alone takes the first past the edge, and the others stay inside.
  for (const char* formula :
       {"T(0.1*x0*10, x1)", "T(min(2*x0, 1), x1)", "if(x0 < 0.5, T(2*x0, x1), T(1, x1))"}) {
    problem.formula = formula;
    EXPECT_TRUE(Build(problem).ok()) << formula << Build(problem).status();
  }
}

TEST(TableBuild, TheIdCoversTheNumbersAndNotTheirOrder) {
  const auto id = [](const std::vector<std::vector<double>>& axes,
                     const std::vector<double>& values) {
    return NetworkId(
        Canonicalize(ProblemOf(Table::Create("T", axes, values).value(), 0.1)).value());
  };
  const std::string first = id({{0, 1}, {0, 2, 3}}, {1, 2, 3, 4, 5, 0});
  EXPECT_EQ(first, id({{1, -0.0}, {3, 2, 0}}, {-0.0, 5, 4, 3, 2, 1}));
  EXPECT_NE(first, id({{0, 1}, {0, 2, 3}}, {1, 2, 3, 4, 5, 1e-300}));
  EXPECT_NE(first, id({{0, 1}, {0, 1, 3}}, {1, 2, 3, 4, 5, 0}));
}

TEST(TableBuild, BadTablesAreNamed) {
  const auto refusal = [](const std::string& name, const std::vector<std::vector<double>>& axes,
                          const std::vector<double>& values) {
    return std::string(Table::Create(name, axes, values).status().message());
  };
  EXPECT_THAT(refusal("sin", {{0, 1}}, {0, 1}), HasSubstr("is a function"));
  EXPECT_THAT(refusal("T", {{0}}, {0}), HasSubstr("at least 2 nodes"));
  EXPECT_THAT(refusal("T", {{0, 2, 1}}, {0, 1, 2}), HasSubstr("has 1 after 2"));
  EXPECT_THAT(refusal("T", {{0, 1}, {0, 1}}, {0, 1, 2}),
              HasSubstr("3 values, and the axes have 2 by 2"));
  EXPECT_THAT(refusal("T", {{4, 3}, {5, 6}}, {0, NAN, 2, 3}), HasSubstr("the value at (4, 6)"));

  Problem problem = ProblemOf(Table::Create("T", {{0, 1, 2}}, {0, 1, 0}).value(), 0.1);
  EXPECT_TRUE(absl::IsResourceExhausted(Canonicalize(problem, {.max_table_nodes = 2}).status()));
  problem.formula = "T(x0, x0)";
  EXPECT_THAT(std::string(Canonicalize(problem).status().message()), HasSubstr("takes 1 argument"));
}

TEST(TableBuild, AStoredFileHoldsTheNumbersOutsideItsHead) {
  Random random(1);
  std::vector<double> nodes(5000);
  std::iota(nodes.begin(), nodes.end(), 0);
  Problem problem = ProblemOf(Table::Create("U", {nodes}, nodes).value(), 0.1);
  problem.tables.push_back(RandomTable(2, 5, random));
  problem.formula += " + T(0.5, 0.25)";
  const Network network = Build(problem).value();
  const std::string file = SerializeNetwork(network);
  EXPECT_EQ(file.size(), SerializedSize(network));

  const size_t head = HeadSize(file).value();
  EXPECT_LT(head, 4000);
  const Problem listed = ReadSummary(file.substr(0, head)).value().problem;
  EXPECT_EQ(NetworkId(listed), NetworkId(network.problem));
  EXPECT_FALSE(Build(listed).ok());
  const Problem whole = ReadNetwork(file).value().network.problem;
  EXPECT_EQ(whole.tables[0].values(), problem.tables[1].values());
  EXPECT_EQ(whole.tables[1].axes()[0], nodes);
}

}  // namespace
}  // namespace simplexnet::test
