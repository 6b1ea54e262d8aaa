#include "core/build/claims.h"

#include <utility>
#include <variant>

#include "core/domain/cut.h"
#include "core/problem/canonical.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<Claim> ClaimOf(const Problem& problem, const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(Function function, FunctionOf(problem));
  if (std::holds_alternative<SampledFunction>(function))
    return Invalid("a sampled function is built by BuildFromSamples");
  Claim::Terms terms = {.variables = problem.variables,
                        .tolerance = problem.tolerance,
                        .interpolate = problem.interpolate,
                        .into_target_mesh = problem.method == Method::kSimplicial,
                        .layered = problem.method == Method::kLayered};
  if (auto* formula = std::get_if<Formula>(&function)) terms.formula = std::move(*formula);
  if (!problem.where.empty()) {
    SN_ASSIGN_OR_RETURN(terms.inequalities, RestoreCut(problem.domain, problem.where,
                                                       problem.variables, problem.tables));
  }
  return Claim::Make(std::move(terms), problem.domain, problem.target, options);
}

absl::StatusOr<Claim> ClaimOfBuilt(const Problem& problem, const std::string& input_map,
                                   const BuildOptions& options) {
  // A sampled network has no formula to claim anything of, but it has its spaces.
  SN_ASSIGN_OR_RETURN(Claim claim, problem.sampled ? Claim::Make({.variables = problem.variables},
                                                                 problem.domain, {}, options)
                                                   : ClaimOf(problem, options));
  if (!std::holds_alternative<Ball>(problem.domain)) return claim;
  Claim on_cube = claim.OnCubeAroundBall();
  return std::move(on_cube.domain().to_mesh->text() == input_map ? on_cube : claim);
}

}  // namespace simplexnet
