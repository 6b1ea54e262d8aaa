#include "core/methods/adaptive/adaptive.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "core/methods/adaptive/attempt.h"
#include "core/methods/adaptive/plan.h"
#include "core/methods/obstacles.h"
#include "core/methods/refinement.h"
#include "core/methods/rounding_room.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr double kQuickToTry = 200'000;  // Simplices.

// By how much the tolerance must grow for the mesh to take about a third of the limit.
double FittingFactor(Task task, double simplices, double most, const BuildOptions& options) {
  const double aim = most / 3;
  double factor = 1;
  for (int step = 0; step < 12 && simplices > 1.2 * aim; ++step) {
    // The count goes as tolerance^(-n/2) where the function is smooth.
    const double growth = std::pow(simplices / aim, 2.0 / task.formula.inputs());
    factor *= growth;
    for (double& absolute : task.tolerance.absolute) absolute *= growth;
    task.tolerance.relative *= growth;
    const absl::StatusOr<Plan> plan = MakePlan(task, Budget(task), Care::kToEstimate, options);
    simplices = plan.ok() ? plan->simplices : 0;
  }
  return factor;
}

absl::Status RefuseSize(const Task& task, double simplices, const BuildOptions& options) {
  const int n = task.formula.inputs(), m = task.formula.outputs();
  const double factor =
      FittingFactor(task, simplices, MostSimplices(n, m, options.limits), options);
  const Tolerance& tolerance = task.tolerance;
  return absl::ResourceExhaustedError(
      absl::StrFormat("this tolerance needs about %.2g simplices, and %s; a tolerance %s would fit",
                      simplices, CheckSize(simplices, n, m, options.limits).message(),
                      tolerance.absolute.size() == 1 && tolerance.relative == 0
                          ? absl::StrFormat("of about %.2g", tolerance.absolute[0] * factor)
                          : absl::StrFormat("about %.2g times as large", factor)));
}

absl::StatusOr<ProvenMap> PlanAndBuild(const Task& task, const BuildOptions& options) {
  options.Report({"planning"});
  SN_ASSIGN_OR_RETURN(const Plan plan, MakePlan(task, Budget(task), Care::kToBuild, options));
  const double most = MostSimplices(task.formula.inputs(), task.formula.outputs(), options.limits);
  if (plan.simplices > kQuickToTry) SN_RETURN_IF_ERROR(plan.outlook);
  if (plan.simplices > std::max(1.1 * most, kQuickToTry))
    return RefuseSize(task, plan.simplices, options);

  return WithRoomForRounding([&](double reserve) -> absl::StatusOr<StarProof::Outcome> {
    absl::StatusOr<StarProof::Outcome> attempt =
        AttemptBuild(task, plan, Budget(task, reserve), options);
    if (!absl::IsResourceExhausted(attempt.status()) || !options.Interrupted().ok()) return attempt;
    return RefuseSize(task, std::max(plan.simplices, 1.1 * most + 1), options);
  });
}

// A pole or a jump also shows as a huge mesh or as a value that rounding blurs. Name the real
// cause.
absl::Status RootCause(const Task& task, const absl::Status& symptom, const BuildOptions& options) {
  SN_RETURN_IF_ERROR(options.Interrupted());
  SN_RETURN_IF_ERROR(Obstacles(task, options).SearchDomain());
  return symptom;
}

}  // namespace

absl::StatusOr<ProvenMap> BuildAdaptive(const Task& task, const BuildOptions& options) {
  absl::StatusOr<ProvenMap> result = PlanAndBuild(task, options);
  return result.ok() ? std::move(result) : RootCause(task, result.status(), options);
}

absl::StatusOr<double> EstimateAdaptive(const Task& task, const BuildOptions& options) {
  const absl::StatusOr<Plan> plan = MakePlan(task, Budget(task), Care::kToEstimate, options);
  if (!plan.ok()) return RootCause(task, plan.status(), options);
  if (!plan->outlook.ok()) SN_RETURN_IF_ERROR(Obstacles(task, options).SearchDomain());
  return std::ceil(plan->simplices);
}

}  // namespace simplexnet
