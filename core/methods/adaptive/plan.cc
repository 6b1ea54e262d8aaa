#include "core/methods/adaptive/plan.h"

#include <algorithm>

#include "core/domain/chart.h"
#include "core/enclosure/sampler.h"
#include "core/methods/adaptive/descents.h"
#include "core/methods/adaptive/form_search.h"
#include "core/methods/adaptive/graded_grid.h"
#include "core/methods/adaptive/root_grid.h"
#include "core/methods/adaptive/survey.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// An even grid that is predicted to grow by less than this has little to gain from grading.
constexpr double kLittleRefinement = 1.05;
// A graded axis makes each evaluation slower, so grading must divide the size by this much. In
// shares the survey flatters an even grid by as much, since it takes the limit at one point.
constexpr double kLeastGain = 1.4;
// Below this, cells are so small that the bound by the Hessian is nearly as tight, and quicker.
constexpr double kLeastRelativeForShares = 1e-4;
constexpr size_t kSignSamples = 256;  // A smaller part with another sign costs little.

// A survey follows so many parts at first, with one input and with more.
constexpr int kFirstBreadthOfLine = 16, kFirstBreadth = 64;
// A large build can afford a wider one: a part for so many simplices an input, up to so many
// entries of Hessians. It is worth repeating only if it is kWidening times as wide.
constexpr double kSimplicesPerPart = 256, kMostEntries = 4096;
constexpr int kWidening = 3;
// Before a build, descents are worth their time from this size on, where a limit may be near.
constexpr double kWorthDescents = 1e6;
constexpr double kClosureCost = 1.1;  // The survey leaves out what conformity adds.

absl::Status PlanBox(const Task& task, const Budget& budget, const BuildOptions& options,
                     Plan& plan) {
  const int n = task.formula.inputs();
  for (int breadth = n == 1 ? kFirstBreadthOfLine : kFirstBreadth;;) {
    SN_ASSIGN_OR_RETURN(const Survey survey, SurveyBox(task, budget, breadth, options));
    RootGrid grid = ChooseRootGrid(survey, task, budget, options.interrupt);
    SN_RETURN_IF_ERROR(options.Interrupted());
    // One input has no shape to choose, and kinks that lie on facets must stay there.
    if (n > 1 && survey.outlook.ok() && task.cells.empty() && !survey.diagonal_kinks &&
        grid.simplices > kLittleRefinement * Factorial(n) * CellCount(grid.cells)) {
      const double gain = plan.unit == ErrorUnit::kShare ? 1 : kLeastGain;
      SN_ASSIGN_OR_RETURN(auto graded, ChooseGradedGrid(survey, grid, grid.simplices / gain, task,
                                                        budget, options));
      if (graded) grid = *std::move(graded);
    }
    const int wider =
        std::min(grid.simplices / (kSimplicesPerPart * n), kMostEntries / std::max(4, n * n));
    if (wider < kWidening * breadth || !survey.outlook.ok()) {
      plan.thorough = n > 2 || grid.simplices < kSmallMesh || grid.knots != Knots();
      plan.cells = std::move(grid.cells);
      plan.knots = std::move(grid.knots);
      plan.simplices = grid.simplices;
      plan.outlook = survey.outlook;
      return absl::OkStatus();
    }
    breadth = wider;
  }
}

// Shares pay where the limit changes much across a simplex, and cost where an output passes 0.
ErrorUnit ChooseUnit(const Task& task, const Budget& budget) {
  if (UsableUnit(budget.allowance(), ErrorUnit::kShare) != ErrorUnit::kShare ||
      task.tolerance.relative < kLeastRelativeForShares) {
    return ErrorUnit::kAbsolute;
  }
  const size_t m = task.formula.outputs();
  const std::vector<double> points = SamplePoints(RootOf(task.domain, {}), kSignSamples);
  std::vector<double> values(kSignSamples * m);
  Sampler(task.formula).Sample(points, values);
  for (size_t k = 0; k < m; ++k) {
    Interval range = {0, 0};
    for (size_t i = k; i < values.size(); i += m) range = Hull(range, Interval::Point(values[i]));
    const double depth = std::min(-range.lo, range.hi);
    if (task.tolerance.relative * depth > task.tolerance.absolute[k]) return ErrorUnit::kAbsolute;
  }
  return ErrorUnit::kShare;
}

}  // namespace

double Plan::roots() const {
  return retiling ? static_cast<double>(retiling->mesh().simplex_count())
                  : Factorial(static_cast<int>(cells.size())) * CellCount(cells);
}

absl::StatusOr<Plan> MakePlan(const Task& task, const Budget& budget, Care care,
                              const BuildOptions& options) {
  Plan plan = {.unit = ChooseUnit(task, budget)};
  const bool box = std::holds_alternative<Box>(task.domain);
  if (box) {
    SN_RETURN_IF_ERROR(PlanBox(task, budget, options, plan));
    if (!plan.outlook.ok() || (care == Care::kToBuild && plan.simplices < kWorthDescents))
      return plan;
  }
  // The survey sees narrow peaks, and the descents see what the proof costs.
  SN_ASSIGN_OR_RETURN(const Descents descents, Descend(task, plan, budget, options));
  plan.simplices = std::max(kClosureCost * plan.simplices, descents.simplices);
  plan.outlook = descents.outlook;
  return plan;
}

}  // namespace simplexnet
