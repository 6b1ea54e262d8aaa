#include "core/build/build.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/build/claims.h"
#include "core/build/largest_error.h"
#include "core/build/layered.h"
#include "core/build/weights_size.h"
#include "core/build/within_budget.h"
#include "core/domain/space.h"
#include "core/enclosure/encloser.h"
#include "core/mesh/validation.h"
#include "core/methods/adaptive/adaptive.h"
#include "core/methods/compact/compact.h"
#include "core/methods/integer/integer.h"
#include "core/methods/layered/layered.h"
#include "core/methods/refinement.h"
#include "core/methods/shape/keep_shape.h"
#include "core/methods/simplicial/simplicial.h"
#include "core/methods/target.h"
#include "core/network/integer.h"
#include "core/parallel.h"
#include "core/problem/canonical.h"
#include "core/problem/tables.h"
#include "core/proof/claim.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// About ten seconds of one core: for the compact method, and for the others.
constexpr double kSlowToCompact = 50'000, kSlowToBuild = 10'000'000;

const Complex& MeshOf(const Space& space) { return std::get<Triangulation>(space).complex; }

absl::Status CheckBisectable(const Space& space, const char* role) {
  if (!std::holds_alternative<Triangulation>(space)) return absl::OkStatus();
  const absl::Status status = CheckBisectable(MeshOf(space));
  return status.ok() ? status : Invalid("in the ", role, "'s mesh, ", status.message());
}

absl::StatusOr<SizeEstimate> EstimateAsIntegers(const IntegerRequest& request,
                                                const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const std::vector<double> cells, EstimateIntegerGrid(request, options));
  const int n = request.task.formula.inputs(), m = request.task.formula.outputs();
  SizeEstimate size = {.simplices = Factorial(n), .vertices = 1, .second_width = m + 1.0};
  for (const double count : cells) size.simplices *= count, size.vertices *= count + 1;
  size.first_width = size.simplices * (n + 1);
  size.weights_bytes = sizeof(int64_t) * size.vertices * m;
  size.within_limits = size.vertices <= kMaxTableEntries &&
                       size.simplices <= static_cast<double>(options.limits.max_simplices);
  return size;
}

// Hands a canonical problem's task to its method, and the result to the proof.
class Plan {
 public:
  Plan(const Problem& problem, Claim claim, const BuildOptions& options)
      : problem_(problem),
        options_(options),
        claim_(std::move(claim)),
        onto_domain_(claim_.domain().from_mesh) {}

  absl::Status Prepare() {
    if (!claim_.formula()) return absl::OkStatus();
    const bool bisects_target = problem_.subdivision == Subdivision::kBisection;
    if (bisects_target || !simplicial()) {
      SN_RETURN_IF_ERROR(CheckBisectable(problem_.domain, "domain"));
    }
    if (bisects_target && problem_.target)
      SN_RETURN_IF_ERROR(CheckBisectable(*problem_.target, "target"));
    ConsiderCube();
    SN_RETURN_IF_ERROR(options_.Interrupted());
    if (problem_.target) target_.emplace(claim_.task(), *claim_.target());
    return absl::OkStatus();
  }

  absl::StatusOr<Network> Build() const {
    SN_ASSIGN_OR_RETURN(CertifiedGraph built, claim_.formula() ? OfFormula() : OfVertexMap());
    Network network = {std::move(built.graph), problem_, std::move(built.certificate)};
    if (claim_.formula()) {
      FindLargestError(claim_.domain().from_mesh ? *claim_.formula() : claim_.task().formula,
                       onto_domain_, network);
    }
    return network;
  }

  absl::StatusOr<SizeEstimate> Estimate() const {
    if (problem_.method == Method::kLayered) return EstimateAsLayered(claim_, options_);
    if (problem_.scale != 0) return EstimateAsIntegers(integer_request(), options_);
    const int n = Dimension(problem_.domain);
    const int m = claim_.formula() ? claim_.formula()->outputs() : Dimension(*problem_.target);
    SN_ASSIGN_OR_RETURN(const SimplicialSize size, Count());
    const auto cap = [](double count) { return std::min(std::round(count), kLargestCount); };
    const bool compact = problem_.method == Method::kCompact;
    const auto domain =
        compact ? CountsOfBisected(TypicalCompactSize(n, size.domain.simplices), n) : size.domain;
    const double simplices = cap(domain.simplices), vertices = cap(domain.vertices);
    const double target = cap(size.target_simplices);
    const absl::Status fits =
        compact ? CheckCompactSize(claim_.task(), size.domain.simplices, options_.limits)
        : claim_.formula() && simplicial()
            ? CheckSimplicialSize(job(), simplices, target, options_.limits)
            : CheckSize(simplices, n, m, options_.limits);
    const bool slow = !fits.ok() || simplices > (compact ? kSlowToCompact : kSlowToBuild);
    return SizeEstimate{.simplices = simplices,
                        .vertices = vertices,
                        .first_width = cap(simplices * (n + 1)),
                        .second_width = cap(std::max(target, 1.0) * (m + 1)),
                        .weights_bytes = cap(WeightsFileBytes({n, m, vertices, simplices, target}) +
                                             static_cast<double>(TableBytes(problem_.tables))),
                        .rounds = size.rounds,
                        .exact = size.exact,
                        .within_limits = fits.ok(),
                        .layered_simplices = slow ? LayeredAlternative(problem_, options_) : 0};
  }

 private:
  bool simplicial() const { return problem_.method == Method::kSimplicial; }

  // In many dimensions a ball's map costs more simplices than most functions do. The cube around
  // the ball has no such cost, if the function is sound on all of it.
  void ConsiderCube() {
    const auto* ball = std::get_if<Ball>(&problem_.domain);
    if (ball == nullptr || ball->center.size() <= 3 || simplicial() || problem_.target) return;
    if (problem_.keep_shape) return;  // The range on the cube is wider.
    Claim cube = claim_.OnCubeAroundBall();
    const Formula& formula = cube.task().formula;
    const std::vector<Interval> all(formula.inputs(), {-1, 1});
    std::vector<Interval> values(formula.outputs());
    if (Encloser(formula).Values(all, values).doubt == Doubt::kNone &&
        std::ranges::all_of(values, &Interval::finite) &&
        EstimateAdaptive(cube.task(), options_).value_or(HUGE_VAL) <
            EstimateAdaptive(claim_.task(), options_).value_or(HUGE_VAL)) {
      claim_ = std::move(cube);
    }
  }

  IntegerRequest integer_request() const {
    return {claim_.task(), problem_.scale, problem_.effort, problem_.keep_shape};
  }

  SimplicialTask job() const {
    return {claim_.task(), problem_.subdivision, problem_.rounds, target_ ? &*target_ : nullptr,
            problem_.rounds ? 0 : problem_.tolerance.absolute[0]};
  }

  absl::StatusOr<CertifiedGraph> OfFormula() const {
    if (target_) SN_RETURN_IF_ERROR(target_->CheckFunction(options_));
    if (problem_.scale != 0) {
      const auto build =
          problem_.method == Method::kLayered ? BuildIntegerLayers : BuildIntegerGrid;
      SN_ASSIGN_OR_RETURN(const ProvenGraph proven, build(integer_request(), options_));
      return claim_.Certify(proven);
    }
    if (problem_.method == Method::kLayered) {
      const absl::StatusOr<ProvenGraph> proven = BuildLayered(claim_.task(), options_);
      if (absl::IsInvalidArgument(proven.status()) && !problem_.where.empty()) {
        return Invalid(
            proven.status().message(), "; a layered network is proven on the whole box, ",
            "so clamp the formula's arguments with max or min where an inequality fails");
      }
      return proven.ok() ? claim_.Certify(*proven) : proven.status();
    }
    if (simplicial()) {
      SN_ASSIGN_OR_RETURN(SimplicialMap map, BuildSimplicial(job(), options_));
      return claim_.Certify(map.proven, std::move(map.vertex_map));
    }
    const bool compact = problem_.method == Method::kCompact;
    SN_ASSIGN_OR_RETURN(ProvenMap proven,
                        compact ? BuildCompact(claim_.task(), problem_.effort, options_)
                                : BuildAdaptive(claim_.task(), options_));
    if (problem_.keep_shape) {
      SN_ASSIGN_OR_RETURN(proven, KeepShape(claim_.task(), proven, compact, options_));
    }
    if (target_) SN_RETURN_IF_ERROR(target_->CheckInterpolant(proven.map(), options_));
    return claim_.Certify(proven);
  }

  absl::StatusOr<CertifiedGraph> OfVertexMap() const {
    const Complex &domain = MeshOf(problem_.domain), &target = MeshOf(*problem_.target);
    const absl::Status size =
        CheckSize(domain.simplex_count(), domain.dimension, target.dimension, options_.limits);
    if (!size.ok()) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the domain has ", domain.simplex_count(), " simplices; ", size.message()));
    }
    return claim_.OfVertexMap(domain, {target, problem_.vertex_map});
  }

  absl::StatusOr<SimplicialSize> Count() const {
    if (!claim_.formula()) {
      const Complex& domain = MeshOf(problem_.domain);
      return SimplicialSize{{1.0 * domain.simplex_count(), 1.0 * domain.vertex_count()},
                            1.0 * MeshOf(*problem_.target).simplex_count(),
                            {},
                            /*exact=*/true};
    }
    if (simplicial()) return EstimateSimplicial(job(), options_);
    SN_ASSIGN_OR_RETURN(const double simplices, EstimateAdaptive(claim_.task(), options_));
    return SimplicialSize{CountsOfBisected(simplices, claim_.task().formula.inputs())};
  }

  const Problem& problem_;
  const BuildOptions& options_;
  Claim claim_;
  std::optional<Formula> onto_domain_;  // From the mesh, even if that covers more.
  std::optional<Target> target_;
};

}  // namespace

absl::StatusOr<Network> Build(const Problem& problem, const BuildOptions& options) {
  return WithThreads(options, [&]() -> absl::StatusOr<Network> {
    SN_ASSIGN_OR_RETURN(const Problem canonical, Canonicalize(problem, options.limits));
    SN_RETURN_IF_ERROR(options.Interrupted());
    if (canonical.has_budget()) return BuildWithinBudget(canonical, options);
    SN_ASSIGN_OR_RETURN(Claim claim, ClaimOf(canonical, options));
    Plan plan(canonical, std::move(claim), options);
    SN_RETURN_IF_ERROR(plan.Prepare());
    absl::StatusOr<Network> network = plan.Build();
    return network.ok() ? std::move(network)
                        : WithLayeredAlternative(network.status(), canonical, options);
  });
}

absl::StatusOr<SizeEstimate> Estimate(const Problem& problem, const Limits& limits,
                                      const Interrupt& interrupt) {
  const BuildOptions options = {.limits = limits, .threads = 1, .interrupt = interrupt};
  return WithThreads(options, [&]() -> absl::StatusOr<SizeEstimate> {
    SN_ASSIGN_OR_RETURN(const Problem canonical, Canonicalize(problem, limits));
    if (canonical.has_budget()) return EstimateWithinBudget(canonical, options);
    SN_ASSIGN_OR_RETURN(Claim claim, ClaimOf(canonical, options));
    Plan plan(canonical, std::move(claim), options);
    SN_RETURN_IF_ERROR(plan.Prepare());
    absl::StatusOr<SizeEstimate> estimate = plan.Estimate();
    SN_RETURN_IF_ERROR(options.Interrupted());  // A search that is stopped may just end early.
    return estimate;
  });
}

}  // namespace simplexnet
