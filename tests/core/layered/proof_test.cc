// The proof of a layered graph, against proposals that are wrong.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "core/domain/chart.h"
#include "core/enclosure/sampler.h"
#include "core/methods/layered/layered.h"
#include "core/network/layered.h"
#include "core/proof/claim.h"
#include "core/proof/split.h"
#include "tests/core/layered/support.h"
#include "tests/support/random.h"
#include "tests/support/random_formula.h"

namespace simplexnet::test {
namespace {

using Rule = Split::Rule;

struct Proposal {
  Wiring wiring;
  std::vector<PiecewiseLinear> units;

  bool Passes(const Task& task) const {
    const auto outcome = GraphProof::Prove(task, wiring, units, {});
    EXPECT_TRUE(outcome.ok() || absl::IsInvalidArgument(outcome.status()));
    return outcome.ok() && outcome->proven;
  }
};

Proposal Honest(const Task& task) {
  const Graph graph = BuildLayered(task, {}).value().graph();
  Proposal proposal = {*graph.wiring, MapsOf(graph)};
  EXPECT_TRUE(proposal.Passes(task));
  return proposal;
}

TEST(GraphProof, NoticesEveryChangedWeightBiasAndValue) {
  const Task task = TaskOf("x*y*z + sin(x - z)*y + atan2(y - 3, x - 1.5)", Cube(3, 1, 2), {{0.05}});
  const Proposal honest = Honest(task);
  for (size_t i = 0; i <= honest.units.size(); ++i) {
    const auto affine_of = [&](Proposal& proposal) -> Affine& {
      return i < honest.units.size() ? proposal.wiring.feeds[i].arguments.back()
                                     : proposal.wiring.outputs[0];
    };
    Proposal wrong = honest;
    affine_of(wrong).bias += 0.3;
    EXPECT_FALSE(wrong.Passes(task)) << i;
    for (size_t t = 0; t < affine_of(wrong).terms.size(); ++t) {
      wrong = honest;
      affine_of(wrong).terms[t].weight += 0.5;
      EXPECT_FALSE(wrong.Passes(task)) << i << " " << t;
    }
    for (size_t v = 0; i < honest.units.size() && v < honest.units[i].values.size(); v += 3) {
      wrong = honest;
      wrong.units[i].values[v] += 0.3;
      EXPECT_FALSE(wrong.Passes(task)) << i << " " << v;
    }
  }
}

TEST(GraphProof, HoldsAGraphToItsOwnTask) {
  const Box box = Cube(2, 1, 2);
  const Proposal honest = Honest(TaskOf("x*y", box, {{0.01}}));
  EXPECT_FALSE(honest.Passes(TaskOf("x*y", box, {{0.008}})));
  EXPECT_FALSE(honest.Passes(TaskOf("x*y", box, {{0.02}, 0, Side::kBelow})));
  EXPECT_FALSE(honest.Passes(TaskOf("x*y", box, {{0}, 0.002})));
  EXPECT_FALSE(honest.Passes(TaskOf("x*y", Cube(2, 1, 2.5), {{0.01}})));
  EXPECT_FALSE(honest.Passes(TaskOf("x/y", box, {{0.01}})));
  EXPECT_FALSE(honest.Passes(TaskOf("x*y + 0.02", box, {{0.01}})));

  const Claim claim =
      Claim::Make({TaskOf("x*y", box, {}).formula, {"x", "y"}, {{0.01}}}, box, {}, {}).value();
  EXPECT_FALSE(claim.Certify(BuildLayered(Task(claim.task()), {}).value()).ok());
  EXPECT_TRUE(claim.Certify(BuildLayered(claim.task(), {}).value()).ok());
}

TEST(GraphProof, NeedsEachUnitToCoverItsArgument) {
  const Task task = TaskOf("exp(x + y)", Cube(2, 0, 1), {{0.01}});
  Proposal wrong = Honest(task);
  PiecewiseLinear& map = wrong.units[0];
  map.mesh.vertices.pop_back();
  map.values.pop_back();
  map = Line(map.mesh.vertices, map.values);
  wrong.wiring.feeds[0].box.upper = {map.mesh.vertices.back()};
  EXPECT_FALSE(wrong.Passes(task));
}

TEST(GraphProof, NeedsTheFormulaToBeDefinedEvenWhereItCancels) {
  const Proposal zero = {{Cube(1, -1, 1), {}, {{}}}};
  EXPECT_TRUE(zero.Passes(TaskOf("0*sqrt(x + 1)", Cube(1, -1, 1), {{0.01}})));
  EXPECT_FALSE(zero.Passes(TaskOf("0*sqrt(x)", Cube(1, -1, 1), {{0.01}})));
}

TEST(GraphProof, CountsTheRoundingOfSumsAndUnits) {
  const Proposal sum = {{Cube(2, 1e9, 2e9), {}, {{0, {{0, 1}, {1, 1}}}}}};
  EXPECT_TRUE(sum.Passes(TaskOf("x + y", Cube(2, 1e9, 2e9), {{1e-5}})));
  EXPECT_FALSE(sum.Passes(TaskOf("x + y", Cube(2, 1e9, 2e9), {{1e-7}})));

  // The unit is exact, and so are its argument and the output.
  const Box box = Cube(1, 0, 1);
  const Proposal unit = {{box, {{{{0, {{0, 1}}}}, box}}, {{0, {{1, 1}}}}, "unit 2 0 :\n"},
                         {Line({0, 1}, {0x1p30, 0x1p30 + 1})}};
  EXPECT_TRUE(unit.Passes(TaskOf("x + 1073741824", box, {{1e-4}})));
  EXPECT_FALSE(unit.Passes(TaskOf("x + 1073741824", box, {{1e-6}})));
}

TEST(GraphProof, RefusesStepsThatDoNotApply) {
  const Task task = TaskOf("x*y", Cube(2, -1, 1), {{0.01}});
  const Proposal honest = Honest(task);
  for (const char* text : {"", "logs 2 :\n", "squares 0 : 0 0 1\n", "squares 2 : 0 0 0\n",
                           "squares 2 : 0 nan 1\n", "squares 2 :\n", "separate 2 2 :\n",
                           "reduce 2 :\n", "sum 0 1 :\n", "unit 2 0 :\nunit 2 1 :\n",
                           "unit 99 0 :\n", "unit -1 0 :\n", "unit 2", "guess 2 :\n", ": :\n"}) {
    Proposal wrong = honest;
    wrong.wiring.split = text;
    EXPECT_FALSE(wrong.Passes(task)) << text;
  }
  // x as exp(log(x)) is made of x, and is still no function of y.
  const Box box = Cube(2, 1, 2);
  const Proposal circular = {
      {box, {{{{0, {{1, 1}}}}, Cube(1, 1, 2)}}, {{0, {{2, 1}}}}, "logs 0 :\nunit 0 1 :\n"},
      {Line({1, 2}, {1, 2})}};
  EXPECT_FALSE(circular.Passes(TaskOf("x", box, {{0.01}})));
}

// Whatever steps are taken, on whatever nodes, ranges hold and replacements are equal.
TEST(Split, KeepsEveryNodesValueAndRange) {
  int replaced = 0;
  for (uint64_t seed = 0; seed < 80; ++seed) {
    const RandomFormula function = MakeWideFormula(seed);
    const Task task = {Formula::Parse(function.text(), function.variables).value(),
                       function.box,
                       {function.tolerances}};
    Split split = Split::Make(task, {}).value();
    Expressions& all = split.expressions();
    std::vector<int> inputs(all.inputs());
    std::iota(inputs.begin(), inputs.end(), 0);
    const std::vector<double> points = SamplePoints(function.box, 64);
    const auto values_of = [&](int node) {
      std::vector<double> values(64);
      Sampler(all.Cut(node, inputs, {}, [](int at) { return at; }).value()).Sample(points, values);
      return values;
    };
    Random random(seed);
    for (int node = all.inputs(), size = all.size(); node < size; ++node) {
      if (!all.IsBounded(node) || all.IsConstant(node)) continue;
      const std::vector<double> values = values_of(node);
      const Interval range = all.Range(node);
      const double slack = 1e-6 * range.width() + 1e-9 * range.magnitude();
      for (const double y : values) {
        ASSERT_TRUE(range.lo - slack <= y && y <= range.hi + slack) << seed << " " << node;
      }
      const Split::Step step = random.Pick<Split::Step>(
          {{Rule::kLogs, node},
           {Rule::kReduce, node},
           {Rule::kSeparate, node, {split.Factors(node).factors.rbegin()->first}},
           {Rule::kSquares, node, {}, {random.Uniform(), -random.Uniform(), 0.7}}});
      if (all.IsLinear(node) || !split.Take(step).ok() || split.Meaning(node) == node) continue;
      ++replaced;
      EXPECT_THAT(values_of(split.Meaning(node)),
                  testing::Pointwise(testing::DoubleNear(slack + 1e-12), values))
          << seed << " " << split.text();
    }
  }
  EXPECT_GT(replaced, 200);
}

TEST(Expressions, TightenRangesWhereInputsAreShared) {
  const auto range_of = [](const std::string& text, const Box& box) {
    Expressions all = Expressions::Make(TaskOf(text, box, {}).formula.tape(), box, {}).value();
    return all.Range(all.outputs()[0]);
  };
  const auto expect = [&](const std::string& text, const Box& box, Interval exact) {
    const Interval range = range_of(text, box);
    EXPECT_TRUE(range.Contains(exact)) << text << " " << range.lo << " " << range.hi;
    EXPECT_LT(range.width(), 1.05 * exact.width()) << text;
  };
  expect("x/(x + y)", Cube(2, 1, 3), {0.25, 0.75});
  expect("x - x^2", Cube(1, 0, 1), {0, 0.25});
  expect("sqrt(x - x^2)", Cube(1, 0, 1), {0, 0.5});
  expect("sqrt((x + y)^2 + z) - (x + y)", {{0, 0, 9}, {2, 2, 16}}, {1, 4});
  expect("x^2 + y^2 - 2*x*y*cos(z)", {{1, 1, -4}, {2, 2, 4}}, {0, 16});
  EXPECT_LT(range_of("x^2 + y^2 - 2.01*x*y*cos(z)", {{1, 1, -4}, {2, 2, 4}}).lo, -0.039);
  EXPECT_FALSE(range_of("1/(x - y)", Cube(2, 0, 1)).finite());
}

}  // namespace
}  // namespace simplexnet::test
