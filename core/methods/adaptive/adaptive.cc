#include "core/methods/adaptive/adaptive.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/methods/adaptive/advice.h"
#include "core/methods/adaptive/attempt.h"
#include "core/methods/adaptive/node_plan.h"
#include "core/methods/adaptive/plan.h"
#include "core/methods/adaptive/reshape.h"
#include "core/methods/obstacles.h"
#include "core/methods/refinement.h"
#include "core/methods/rounding_room.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Up to this many simplices a build is tried, even if the forecast is against it.
constexpr double kQuickToTry = 200'000;
// Forecasts are least sure for small meshes. Below these sizes, an estimate and a piece of advice
// come from a build, which takes about as long as the forecast did.
constexpr double kQuickToCount = 4000, kQuickToAdvise = 30'000;
constexpr double kForecastSpread = 3;  // A forecast is seldom off by this factor.
constexpr double kRivalDoubt = 1.25;   // By which a rival's forecast is often too low.
constexpr double kNearLimit = 1.1;  // A build is tried if it is forecast this far past the limit.
constexpr double kAdviceMargin = 1.6;  // Room in an advised tolerance for a forecast's error.

double MostSimplices(const Task& task, const BuildOptions& options) {
  return MostSimplices(task.formula.inputs(), task.formula.outputs(), options.limits);
}

struct Plans {
  Plan usual;
  std::optional<Plan> rival;         // On a table's nodes, or on another mesh than the user's.
  std::span<const Interval> ranges;  // For the values, as in Budget.

  // The usual forecast may miss a narrow peak, but then it falls far below the rival's root.
  const Plan& likelier() const {
    const bool missed =
        rival && rival->retiling && kForecastSpread * usual.simplices < rival->roots();
    return missed || (rival && rival->simplices < usual.simplices) ? *rival : usual;
  }
};

absl::StatusOr<Plans> MakePlans(const Task& task, Care care, const BuildOptions& options) {
  Plans plans;
  SN_ASSIGN_OR_RETURN(plans.usual, MakePlan(task, Budget(task), care, options));
  SN_ASSIGN_OR_RETURN(plans.rival, std::holds_alternative<Box>(task.domain)
                                       ? PlanOnNodes(task, plans.usual, options)
                                       : PlanReshaped(task, plans.usual, options));
  return plans;
}

// ResourceExhausted, at once if the plan is hopeless, unless it takes at most `most` simplices.
absl::StatusOr<ProvenMap> BuildWithin(double most, const Task& task, const Plan& plan,
                                      std::span<const Interval> ranges, BuildOptions options) {
  if (plan.simplices > kForecastSpread * most) return absl::ResourceExhaustedError("too large");
  options.limits.max_simplices =
      static_cast<int64_t>(std::min<double>(most, options.limits.max_simplices));
  return WithRoomForRounding([&](double reserve) {
    return AttemptBuild(task, plan, Budget(task, reserve, ranges), options);
  });
}

// No forecast tells which of two roots gives the smaller mesh, so each is tried while it may win.
absl::StatusOr<ProvenMap> BuildSmaller(const Task& task, const Plans& plans,
                                       const BuildOptions& options) {
  const auto build = [&](const Plan& plan, double most = HUGE_VAL) {
    return BuildWithin(most, task, plan, plans.ranges, options);
  };
  if (!plans.rival) return build(plans.usual);
  absl::StatusOr<ProvenMap> usual = build(plans.usual, kRivalDoubt * plans.rival->simplices);
  if (!usual.ok()) {
    absl::StatusOr<ProvenMap> rival = build(*plans.rival);
    if (!absl::IsInvalidArgument(rival.status()) || !plans.rival->retiling) return rival;
    // New slivers have steep slopes across them, which may be too much for rounding.
    SN_RETURN_IF_ERROR(Obstacles(task, options).SearchDomain());
    return plans.usual.simplices > MostSimplices(task, options) ? rival : build(plans.usual);
  }
  const auto size = static_cast<double>(usual->map().mesh.simplex_count());
  if (size <= plans.rival->roots()) return usual;
  absl::StatusOr<ProvenMap> rival = build(*plans.rival, size);
  SN_RETURN_IF_ERROR(options.Interrupted());
  return rival.ok() ? std::move(rival) : std::move(usual);
}

// The size of a build whose forecast is at most `quick`. None if it is not that, or if it fails.
// Infinite if it passes `most`, or is far past its forecast.
std::optional<double> Count(double quick, double most, const Task& task, const Plans& plans,
                            const Interrupt& interrupt) {
  if (plans.likelier().simplices > quick) return std::nullopt;
  BuildOptions options = {.interrupt = interrupt};
  options.limits.max_simplices =
      static_cast<int64_t>(std::min(most, kForecastSpread * kQuickToAdvise));
  const absl::StatusOr<ProvenMap> built = BuildSmaller(task, plans, options);
  if (built.ok()) return built->map().mesh.simplex_count();
  return absl::IsResourceExhausted(built.status()) ? std::optional(HUGE_VAL) : std::nullopt;
}

// As RefuseSize asks for.
double SureSize(const Task& task, BuildOptions options) {
  options.on_progress = nullptr;
  const absl::StatusOr<Plans> plans = MakePlans(task, Care::kToEstimate, options);
  if (!plans.ok() || !plans->likelier().outlook.ok()) return HUGE_VAL;
  const double most = MostSimplices(task, options);
  const double forecast =
      plans->likelier().simplices * std::pow(kAdviceMargin, task.formula.inputs() / 2.0);
  const std::optional<double> count = Count(std::min(kQuickToAdvise, kForecastSpread * most), most,
                                            task, *plans, options.interrupt);
  return count == HUGE_VAL ? kForecastSpread * most : count.value_or(forecast);
}

absl::StatusOr<ProvenMap> PlanAndBuild(const Task& task, std::span<const Interval> ranges,
                                       const BuildOptions& options) {
  options.Report({"planning"});
  SN_ASSIGN_OR_RETURN(Plans plans, MakePlans(task, Care::kToBuild, options));
  plans.ranges = ranges;
  const Plan& plan = plans.likelier();
  if (plan.simplices > kQuickToTry) SN_RETURN_IF_ERROR(plan.outlook);
  if (plan.simplices <= std::max(kNearLimit * MostSimplices(task, options), kQuickToTry)) {
    absl::StatusOr<ProvenMap> built = BuildSmaller(task, plans, options);
    if (!absl::IsResourceExhausted(built.status()) || !options.Interrupted().ok()) return built;
  }
  return RefuseSize(
      task, plan.simplices, [&](const Task& looser) { return SureSize(looser, options); }, options);
}

// A pole or a jump also shows as a huge mesh or as a value that rounding blurs. Name the real
// cause.
absl::Status RootCause(const Task& task, const absl::Status& symptom, const BuildOptions& options) {
  SN_RETURN_IF_ERROR(options.Interrupted());
  SN_RETURN_IF_ERROR(Obstacles(task, options).SearchDomain());
  return symptom;
}

}  // namespace

absl::StatusOr<ProvenMap> BuildAdaptive(const Task& task, const BuildOptions& options,
                                        std::span<const Interval> ranges) {
  absl::StatusOr<ProvenMap> result = PlanAndBuild(task, ranges, options);
  return result.ok() ? std::move(result) : RootCause(task, result.status(), options);
}

absl::StatusOr<double> EstimateAdaptive(const Task& task, const BuildOptions& options) {
  const absl::StatusOr<Plans> plans = MakePlans(task, Care::kToEstimate, options);
  if (!plans.ok()) return RootCause(task, plans.status(), options);
  const Plan& plan = plans->likelier();
  if (!plan.outlook.ok()) SN_RETURN_IF_ERROR(Obstacles(task, options).SearchDomain());
  const std::optional<double> count =
      Count(kQuickToCount, HUGE_VAL, task, *plans, options.interrupt);
  SN_RETURN_IF_ERROR(options.Interrupted());
  return count == HUGE_VAL ? kForecastSpread * kQuickToAdvise
                           : count.value_or(std::ceil(plan.simplices));
}

}  // namespace simplexnet
