#include "core/methods/adaptive/plan.h"

#include <algorithm>

#include "core/methods/adaptive/descents.h"
#include "core/methods/adaptive/root_grid.h"
#include "core/methods/adaptive/survey.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

absl::StatusOr<Plan> PlanBox(const Task& task, const Budget& budget, const BuildOptions& options) {
  const Box& box = std::get<Box>(task.domain);
  const int n = box.dimension();
  for (int breadth = n == 1 ? 16 : 64;;) {
    SN_ASSIGN_OR_RETURN(const Survey survey, SurveyBox(task, budget, breadth, options));
    const RootGrid grid = ChooseRootGrid(survey, task, budget, options.interrupt);
    SN_RETURN_IF_ERROR(options.Interrupted());
    // A large build can afford a wider survey.
    const int wider = std::min(grid.simplices / (256 * n), 4096.0 / std::max(4, n * n));
    if (wider < 3 * breadth || !survey.outlook.ok()) {
      return Plan{grid.cells, grid.simplices, survey.outlook};
    }
    breadth = wider;
  }
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const Task& task, const Budget& budget, Care care,
                              const BuildOptions& options) {
  Plan plan;
  if (task.domain.index() == 0) {
    SN_ASSIGN_OR_RETURN(plan, PlanBox(task, budget, options));
    if (!plan.outlook.ok() || (care == Care::kToBuild && plan.simplices < 1e6)) return plan;
  }
  // The survey sees narrow peaks, and the descents see what the proof costs.
  SN_ASSIGN_OR_RETURN(const Descents descents, Descend(task, plan.cells, budget, options));
  plan.simplices = std::max(1.1 * plan.simplices, descents.simplices);
  plan.outlook = descents.outlook;
  return plan;
}

}  // namespace simplexnet
