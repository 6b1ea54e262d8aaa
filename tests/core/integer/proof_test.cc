// Graphs that no method would propose, judged by running them at every point.

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "core/build/build.h"
#include "core/build/claims.h"
#include "core/mesh/lattice.h"
#include "core/problem/canonical.h"
#include "core/proof/integer_proof.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

struct Function {
  std::string text;
  Box box;
  std::function<double(const double*)> at;

  Problem With(double tolerance, double scale, Method method = Method::kAdaptive) const {
    std::vector<std::string> variables = {"x", "y", "z"};
    variables.resize(box.dimension());
    return {.formula = text,
            .variables = variables,
            .domain = box,
            .tolerance = {{tolerance}},
            .method = method,
            .scale = scale};
  }

  double WorstError(const IntegerGraph& graph) const {
    IntegerMachine machine(graph);
    const int n = box.dimension();
    std::vector<uint32_t> counts(n), index(n);
    for (int a = 0; a < n; ++a) counts[a] = box.upper[a] - box.lower[a] + 1;
    std::vector<double> x(n);
    double worst = 0;
    do {
      for (int a = 0; a < n; ++a) x[a] = box.lower[a] + index[a];
      const auto y = static_cast<double>(machine.Run(x)[0]);
      worst = std::max(worst, std::abs(at(x.data()) - y / graph.scale));
    } while (NextIndex(counts, index));
    return worst;
  }

  // Infinite if there is none.
  double Bound(const IntegerGraph& graph, double tolerance) const {
    const Claim claim = ClaimOf(Canonicalize(With(tolerance, graph.scale), {}).value(), {}).value();
    const auto outcome = IntegerProof::Prove(claim.task(), graph, {});
    return outcome.ok() && outcome->proven ? outcome->proven->error_bounds()[0] : HUGE_VAL;
  }
};

// Each has too many points for the proof to run them all.
const std::vector<Function> kFunctions = {
    {"x^2/1e8", {{-70'000}, {70'001}}, [](auto x) { return x[0] * x[0] / 1e8; }},
    {"x*y/1e3", {{-100, 3}, {290, 345}}, [](auto x) { return x[0] * x[1] / 1e3; }},
    {"(x+2*y-z)/9", {{0, 0, 0}, {48, 53, 50}}, [](auto x) { return (x[0] + 2 * x[1] - x[2]) / 9; }},
    {"if(x<7.5, 3, 0)+y/1e3",
     {{0, 0}, {14, 9'000}},
     [](auto x) { return (x[0] < 7.5 ? 3 : 0) + x[1] / 1e3; }},
};

// Its entries follow the function loosely, so that the worst point may be anywhere.
IntegerGraph RandomGrid(const Function& f, Random& random) {
  const int n = f.box.dimension();
  IntegerUnit unit = {std::vector<IntegerAxis>(n), {{}}};
  for (int a = 0; a < n; ++a) {
    IntegerAxis& axis = unit.axes[a];
    const int64_t lower = std::llround(f.box.lower[a]), upper = std::llround(f.box.upper[a]);
    axis.width = upper - lower;
    axis.argument = random.Chance(0.5) ? IntegerSum{0, -lower, 0, {{a, 1}}}
                                       : IntegerSum{0, upper, 0, {{a, -1}}};
    while (axis.blocks.empty() || axis.blocks.back().end() < axis.width) {
      const int bits = std::ilogb(axis.width) + 1 - random.Below(3);
      axis.Append(bits, 1 + random.Below(3));
    }
  }
  const double scale = random.Pick({0.25, 1.0, 64.0}), noise = random.Pick({0.0, 0.3, 30.0});
  constexpr double kLift = 1024;
  constexpr int kEntryBits = 4;
  std::vector<uint32_t> counts = unit.cell_counts(), index(n);
  for (uint32_t& count : counts) ++count;
  do {
    std::vector<double> x(n);
    for (int a = 0; a < n; ++a) {
      const IntegerAxis::Block& block = unit.axes[a].BlockOfCell(index[a]);
      const double u =
          block.start + std::ldexp(index[a] - block.first_cell, block.bits) / block.cells;
      x[a] = (u - unit.axes[a].argument.bias) * unit.axes[a].argument.terms[0].weight;
    }
    const double y = f.at(x.data()) + kLift + noise * random.Uniform(-1, 1);
    unit.tables[0].entries.push_back(std::llround(std::ldexp(y * scale, kEntryBits)));
  } while (NextIndex(counts, index));
  unit.fraction_bits = random.Chance(0.7) ? unit.precision() : std::min(4, unit.precision());
  IntegerGraph graph = {f.box, scale, {unit}};
  graph.outputs = {{-std::llround(kLift * scale), 0, unit.fraction_bits + kEntryBits, {{n, 1}}}};
  if (random.Chance(0.2)) graph.clamps = {{std::llround(scale), std::llround(8 * scale)}};
  return graph;
}

TEST(IntegerProof, RefusesAGridJustBelowItsWorstError) {
  int tight = 0;
  constexpr int kSeeds = 40;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Function& f = kFunctions[seed % kFunctions.size()];
    const IntegerGraph graph = RandomGrid(f, random);
    const double worst = f.WorstError(graph);
    EXPECT_EQ(f.Bound(graph, worst * (1 - 1e-9)), HUGE_VAL);
    EXPECT_GE(f.Bound(graph, 1e4), worst * (1 - 1e-12));
    tight += std::isfinite(f.Bound(graph, 1.01 * worst + 1 / graph.scale));
  }
  EXPECT_GE(tight, kSeeds * 0.9);
}

// One unit with two cells is exact, so all of the error is rounding.
TEST(IntegerProof, CoversEachRoundingOfALayeredGraph) {
  const Function f = {"abs(x)", {{-1024}, {1024}}, [](auto x) { return std::abs(x[0]); }};
  const IntegerGraph built = *Build(f.With(1, 16, Method::kLayered)).value().integer;
  ASSERT_EQ(built.units.size(), 1);
  for (int coarse = 0; coarse < 4; ++coarse) {
    SCOPED_TRACE(coarse);
    const auto lost = [&](int step) { return step == coarse ? 6 : 0; };
    IntegerGraph graph = built;
    IntegerUnit& unit = graph.units[0];
    unit.axes[0] = {{0, 1024, lost(0), {{0, 1}}}, 2048 >> lost(0), {}};
    unit.axes[0].Append(11 - lost(0), 2);
    unit.tables = {{.entries = {1, 0, 1}, .quantum = 1024}};
    unit.fraction_bits = unit.precision() - lost(1);
    unit.shift = lost(2);
    // The result counts 2^(10 + shift - fraction_bits).
    const int64_t bits = 10 + unit.shift - unit.fraction_bits + 1;
    graph.scale = std::ldexp(2, -lost(3));
    graph.outputs = {{0, 0, lost(3), {{1, int64_t{1} << bits}}}};
    const double worst = f.WorstError(graph), bound = f.Bound(graph, 1e3);
    EXPECT_GE(worst, 16);
    EXPECT_GE(bound, worst);
    EXPECT_LE(bound, 2.1 * worst);
  }
}

TEST(IntegerProof, RefusesWhatCouldOverflowOrReadPastATable) {
  const Function& f = kFunctions[1];
  const IntegerGraph sound = *Build(f.With(1, 16)).value().integer;
  ASSERT_LE(f.Bound(sound, 1), 1);
  const std::vector<std::function<void(IntegerGraph&)>> faults = {
      [](auto& g) { g.outputs[0].offset = INT32_MAX - 1; },
      [](auto& g) { g.outputs[0].bias = -1; },
      [](auto& g) { g.outputs[0].terms[0].weight = INT64_MAX; },
      [](auto& g) { g.outputs[0].terms[0].value = 3; },
      [](auto& g) { g.outputs[0].shift = 64; },
      [](auto& g) { g.clamps = {{0, int64_t{1} << 31}}; },
      [](auto& g) { g.units[0].tables[0].entries.pop_back(); },
      [](auto& g) { g.units[0].tables[0].entries[0] = int64_t{1} << 32; },
      [](auto& g) { g.units[0].fraction_bits = 31; },
      [](auto& g) { g.units[0].axes[0].width = g.units[0].axes[0].blocks.back().end() + 1; },
      [](auto& g) { g.units[0].axes[0].blocks[0].start = 1; },
      [](auto& g) { g.units[0].axes[0].argument.bias += 1; },
      [](auto& g) { g.domain.upper[0] -= 1; },
  };
  for (size_t i = 0; i < faults.size(); ++i) {
    IntegerGraph graph = sound;
    faults[i](graph);
    EXPECT_EQ(f.Bound(graph, 1e30), HUGE_VAL) << i;
  }
}

}  // namespace
}  // namespace simplexnet::test
