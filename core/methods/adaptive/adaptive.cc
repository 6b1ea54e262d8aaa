#include "core/methods/adaptive/adaptive.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "core/methods/adaptive/attempt.h"
#include "core/methods/adaptive/node_plan.h"
#include "core/methods/adaptive/plan.h"
#include "core/methods/obstacles.h"
#include "core/methods/refinement.h"
#include "core/methods/rounding_room.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr double kQuickToTry = 200'000;  // Simplices.
constexpr double kForecastSpread = 3;    // A forecast is seldom this many times too high.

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

absl::StatusOr<ProvenMap> BuildFrom(const Task& task, const Plan& plan,
                                    const BuildOptions& options) {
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

// ResourceExhausted, at once if the plan is hopeless, unless it takes at most `most` simplices.
absl::StatusOr<ProvenMap> BuildWithin(double most, const Task& task, const Plan& plan,
                                      BuildOptions options) {
  if (plan.simplices > kForecastSpread * most) return absl::ResourceExhaustedError("too large");
  options.limits.max_simplices =
      static_cast<int64_t>(std::min<double>(most, options.limits.max_simplices));
  return WithRoomForRounding(
      [&](double reserve) { return AttemptBuild(task, plan, Budget(task, reserve), options); });
}

// A mesh that ignores a table's nodes is the smaller one at a loose tolerance, and far the larger
// at a tight one. No forecast tells which on rough data, so each is tried while it may win.
absl::StatusOr<ProvenMap> PlanAndBuild(const Task& task, const BuildOptions& options) {
  options.Report({"planning"});
  SN_ASSIGN_OR_RETURN(const Plan plan, MakePlan(task, Budget(task), Care::kToBuild, options));
  SN_ASSIGN_OR_RETURN(const std::optional<Plan> on_nodes, PlanOnNodes(task, plan, options));
  if (!on_nodes) return BuildFrom(task, plan, options);
  absl::StatusOr<ProvenMap> usual = BuildWithin(on_nodes->simplices, task, plan, options);
  if (!usual.ok()) return BuildFrom(task, *on_nodes, options);
  const auto size = static_cast<double>(usual->map().mesh.simplex_count());
  if (size <= Factorial(task.formula.inputs()) * CellCount(on_nodes->cells)) return usual;
  absl::StatusOr<ProvenMap> aligned = BuildWithin(size, task, *on_nodes, options);
  SN_RETURN_IF_ERROR(options.Interrupted());
  return aligned.ok() ? std::move(aligned) : std::move(usual);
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
  SN_ASSIGN_OR_RETURN(const std::optional<Plan> on_nodes, PlanOnNodes(task, *plan, options));
  return std::ceil(std::min(plan->simplices, on_nodes ? on_nodes->simplices : HUGE_VAL));
}

}  // namespace simplexnet
