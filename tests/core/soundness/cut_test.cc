#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

// A random formula, with a term that is undefined or huge outside a random ellipsoid or half-space.
TEST(Cuts, TheBoundHoldsOnRandomFormulas) {
  int built = 0;
  constexpr int kTrials = 32;
  for (int seed = 0; seed < kTrials; ++seed) {
    Random random(seed);
    RandomFormula function = MakeRandomFormula(7000 + seed, 1 + seed % 2);
    const Box& box = function.box;
    const size_t n = box.dimension(), m = function.outputs.size();
    Expression reach = 0.0;
    for (size_t a = 0; a < n; ++a) {
      const double side = box.upper[a] - box.lower[a];
      const Expression u = (Expression::Variable(a, function.variables[a]) - box.lower[a]) / side -
                           random.Uniform(0.3, 0.7);
      reach = reach + (seed / 2 % 2 == 0 ? 4.0 * u * u : random.Uniform(1, 2) * u);
    }
    const Expression margin = 0.4 - reach;
    const Expression term = seed / 4 % 2 == 0 ? Expression::Call("sqrt", {margin})
                                              : Expression::Call("log", {margin + 0.05});
    function.outputs[0] = function.outputs[0] + 4 * function.tolerances[0] * term;
    Problem problem = ProblemOf(function);
    problem.where = {FormulaText(std::vector{margin}) + " >= 0"};
    if (seed % 3 == 2) problem.tolerance.side = Side::kAbove;
    if (seed >= 24) problem.method = seed % 4 == 0 ? Method::kCompact : Method::kLayered;
    if (problem.method == Method::kCompact) problem.effort = 1;
    SCOPED_TRACE(Command(problem) + " --where '" + problem.where[0] + "'");
    const absl::StatusOr<Network> network =
        Build(problem, {.limits = {.max_simplices = 100'000}, .threads = 1});
    if (!network.ok()) continue;
    ++built;

    std::vector<std::vector<double>> points = function.witnesses;
    for (int i = 0; i < 300; ++i) {
      std::vector<double>& point = points.emplace_back(n);
      for (size_t a = 0; a < n; ++a) point[a] = random.Uniform(box.lower[a], box.upper[a]);
      if (network->wiring) continue;
      const Complex& mesh = network->map().mesh;
      double total = 0;
      for (const VertexId v : mesh.simplex(random.Uniform() * mesh.simplex_count())) {
        const double weight = random.Uniform() + 1e-9;
        total += weight;
        for (size_t a = 0; a < n; ++a)
          point[a] = std::clamp(point[a] + weight / total * (mesh.vertex(v)[a] - point[a]),
                                box.lower[a], box.upper[a]);
      }
    }
    std::vector<double> values(m);
    for (const std::vector<double>& point : points) {
      if (margin.Exact(point) < Real(0.0)) continue;
      ASSERT_TRUE(network->Evaluate(point, values).ok());
      for (size_t k = 0; k < m; ++k) {
        const Real error = Real(values[k]) - function.outputs[k].Exact(point);
        const Real bound(network->certificate.error_bounds[k]);
        const Real least = problem.tolerance.side == Side::kAbove ? Real(0.0) : Real(0.0) - bound;
        ASSERT_TRUE(least <= error && error <= bound) << FormatPoint(problem.variables, point);
      }
    }
  }
  EXPECT_GE(built, kTrials * 3 / 4);
}

}  // namespace
}  // namespace simplexnet::test
