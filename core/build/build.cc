#include "core/build/build.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/domain/ball.h"
#include "core/domain/chart.h"
#include "core/domain/space.h"
#include "core/enclosure/encloser.h"
#include "core/export/export.h"
#include "core/mesh/validation.h"
#include "core/methods/adaptive/adaptive.h"
#include "core/methods/compact/compact.h"
#include "core/methods/refinement.h"
#include "core/methods/simplicial/simplicial.h"
#include "core/methods/target.h"
#include "core/numeric/float_environment.h"
#include "core/problem/canonical.h"
#include "core/proof/claim.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr double kLargestCount = 1e300;

const Complex& MeshOf(const Space& space) { return std::get<Triangulation>(space).complex; }

absl::Status CheckBisectable(const Space& space, const char* role) {
  if (!std::holds_alternative<Triangulation>(space)) return absl::OkStatus();
  const absl::Status status = CheckBisectable(MeshOf(space));
  return status.ok() ? status : Invalid("in the ", role, "'s mesh, ", status.message());
}

// A canonical problem, with its spaces checked and the domain's map composed into its formula.
class Plan {
 public:
  Plan(const Problem& problem, const BuildOptions& options)
      : problem_(problem), options_(options) {}

  absl::Status Prepare() {
    if (problem_.sampled) return Invalid("a sampled function is built by BuildFromSamples");
    SN_ASSIGN_OR_RETURN(domain_,
                        MakeChart(problem_.domain, "domain", problem_.variables, options_));
    if (problem_.target) {
      const std::vector<std::string> names = DefaultVariables(Dimension(*problem_.target));
      SN_ASSIGN_OR_RETURN(Chart chart, MakeChart(*problem_.target, "target", names, options_));
      target_.emplace(task_, std::move(chart));
    }
    if (!problem_.vertex_map.empty()) return absl::OkStatus();

    const bool bisects_target = problem_.subdivision == Subdivision::kBisection;
    if (bisects_target || !simplicial()) {
      SN_RETURN_IF_ERROR(CheckBisectable(problem_.domain, "domain"));
    }
    if (bisects_target && target_) SN_RETURN_IF_ERROR(CheckBisectable(*problem_.target, "target"));
    SN_ASSIGN_OR_RETURN(formula_, Formula::Restore(problem_.formula, problem_.variables));
    task_ = TaskOn(domain_);
    onto_domain_ = domain_.from_mesh;
    ConsiderCube();
    return absl::OkStatus();
  }

  absl::StatusOr<Network> Build() const {
    Network network = {.problem = problem_, .input_map = domain_.to_mesh};
    if (output_chart() != nullptr) network.output_map = output_chart()->from_mesh;
    if (target_ && formula_) SN_RETURN_IF_ERROR(target_->CheckFunction(options_));
    SimplicialMap result;
    if (simplicial()) {
      SN_ASSIGN_OR_RETURN(result, formula_ ? BuildSimplicial(job(), options_) : OfVertexMap());
      network.vertex_map = std::move(result.vertex_map);
    } else {
      SN_ASSIGN_OR_RETURN(result.approximation, problem_.method == Method::kCompact
                                                    ? BuildCompact(task_, problem_.effort, options_)
                                                    : BuildAdaptive(task_, options_));
    }
    network.evaluator = std::move(result.approximation.evaluator);
    network.certificate.error_bounds = std::move(result.approximation.error_bounds);
    if (target_ && !simplicial()) {
      SN_RETURN_IF_ERROR(target_->CheckInterpolant(network.map(), options_));
    }
    SN_RETURN_IF_ERROR(CoverMaps(domain_, output_chart(), result.value_slack, network));
    if (formula_) {
      StateBasis(network);
      FindLargestError(*formula_, onto_domain_, network);
    }
    return network;
  }

  absl::StatusOr<SizeEstimate> Estimate() const {
    const int n = Dimension(problem_.domain);
    const int m = formula_ ? formula_->outputs() : Dimension(*problem_.target);
    SN_ASSIGN_OR_RETURN(const SimplicialSize size, Count());
    const auto cap = [](double count) { return std::min(std::round(count), kLargestCount); };
    const bool compact = problem_.method == Method::kCompact;
    const auto domain =
        compact ? CountsOfBisected(TypicalCompactSize(n, size.domain.simplices), n) : size.domain;
    const double simplices = cap(domain.simplices), vertices = cap(domain.vertices);
    const double target = cap(size.target_simplices);
    const absl::Status fits =
        compact                    ? CheckCompactSize(task_, size.domain.simplices, options_.limits)
        : formula_ && simplicial() ? CheckSimplicialSize(job(), simplices, target, options_.limits)
                                   : CheckSize(simplices, n, m, options_.limits);
    return SizeEstimate{.simplices = simplices,
                        .vertices = vertices,
                        .first_width = cap(simplices * (n + 1)),
                        .second_width = cap(std::max(target, 1.0) * (m + 1)),
                        .weights_bytes = cap(WeightsFileBytes({n, m, vertices, simplices, target})),
                        .rounds = size.rounds,
                        .exact = size.exact,
                        .within_limits = fits.ok()};
  }

 private:
  bool simplicial() const { return problem_.method == Method::kSimplicial; }

  // The target's chart, if values reach the caller through it.
  const Chart* output_chart() const {
    return simplicial() && target_ && target_->chart().from_mesh ? &target_->chart() : nullptr;
  }

  Task TaskOn(const Chart& chart) const {
    Task task = {
        .formula = chart.from_mesh ? Formula::Compose(*formula_, *chart.from_mesh) : *formula_,
        .domain = chart.mesh,
        .tolerance = problem_.tolerance,
        .interpolate = problem_.interpolate,
        .cells = chart.cells,
        .to_real = chart.from_mesh};
    if (chart.to_mesh || output_chart() != nullptr) {
      for (double& limit : task.tolerance.absolute) limit *= 1 - kMapShare;
    }
    return task;
  }

  // In many dimensions a ball's map costs more simplices than most functions do. The cube around
  // the ball has no such cost, if the function is sound on all of it.
  void ConsiderCube() {
    const auto* ball = std::get_if<Ball>(&problem_.domain);
    if (ball == nullptr || ball->center.size() <= 3 || simplicial() || target_) return;
    Chart cube = CubeAroundBall(*ball, problem_.variables);
    Task task = TaskOn(cube);
    const std::vector<Interval> all(formula_->inputs(), {-1, 1});
    std::vector<Interval> values(formula_->outputs());
    if (Encloser(task.formula).Values(all, values).doubt != Doubt::kNone ||
        !std::ranges::all_of(values, &Interval::finite) ||
        EstimateAdaptive(task).value_or(HUGE_VAL) >= EstimateAdaptive(task_).value_or(HUGE_VAL)) {
      return;
    }
    domain_ = std::move(cube);
    task_ = std::move(task);
  }

  SimplicialTask job() const {
    return {task_, problem_.subdivision, problem_.rounds, target_ ? &*target_ : nullptr,
            problem_.rounds ? 0 : problem_.tolerance.absolute[0]};
  }

  absl::StatusOr<SimplicialMap> OfVertexMap() const {
    const Complex &domain = MeshOf(problem_.domain), &target = MeshOf(*problem_.target);
    const absl::Status size =
        CheckSize(domain.simplex_count(), domain.dimension, target.dimension, options_.limits);
    if (!size.ok()) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the domain has ", domain.simplex_count(), " simplices; ", size.message()));
    }
    return FromVertexMap(domain, target, problem_.vertex_map);
  }

  absl::StatusOr<SimplicialSize> Count() const {
    if (!formula_) {
      const Complex& domain = MeshOf(problem_.domain);
      return SimplicialSize{{1.0 * domain.simplex_count(), 1.0 * domain.vertex_count()},
                            1.0 * MeshOf(*problem_.target).simplex_count(),
                            {},
                            /*exact=*/true};
    }
    if (simplicial()) return EstimateSimplicial(job(), options_);
    SN_ASSIGN_OR_RETURN(const double simplices, EstimateAdaptive(task_));
    return SimplicialSize{CountsOfBisected(simplices, task_.formula.inputs())};
  }

  const Problem& problem_;
  const BuildOptions& options_;
  Chart domain_;
  std::optional<Formula> onto_domain_;  // From the mesh, even if that covers more.

  std::optional<Formula> formula_;  // In the real spaces. A vertex map has none.
  Task task_;
  std::optional<Target> target_;
};

}  // namespace

absl::StatusOr<Network> Build(const Problem& problem, const BuildOptions& options) {
  const FloatEnvironment environment;
  SN_ASSIGN_OR_RETURN(const Problem canonical, Canonicalize(problem, options.limits));
  // The arena keeps a slot for this thread, so the work starts here and reports come from here.
  const auto most = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  tbb::task_arena arena(options.threads > 0 ? std::min(options.threads, most) : most);
  return arena.execute([&]() -> absl::StatusOr<Network> {
    SN_RETURN_IF_ERROR(options.Interrupted());
    Plan plan(canonical, options);
    SN_RETURN_IF_ERROR(plan.Prepare());
    return plan.Build();
  });
}

absl::StatusOr<SizeEstimate> Estimate(const Problem& problem, const Limits& limits,
                                      const Interrupt& interrupt) {
  const FloatEnvironment environment;
  SN_ASSIGN_OR_RETURN(const Problem canonical, Canonicalize(problem, limits));
  const BuildOptions options = {.limits = limits, .interrupt = interrupt};
  tbb::task_arena arena(1);
  return arena.execute([&]() -> absl::StatusOr<SizeEstimate> {
    Plan plan(canonical, options);
    SN_RETURN_IF_ERROR(plan.Prepare());
    return plan.Estimate();
  });
}

}  // namespace simplexnet
