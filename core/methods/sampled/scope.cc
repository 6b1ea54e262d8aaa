#include "core/methods/sampled/scope.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/domain/ball.h"
#include "core/domain/cut.h"
#include "core/mesh/validation.h"
#include "core/status_macros.h"

namespace simplexnet::sampled {

absl::StatusOr<Scope> Scope::Of(const Problem& problem, const BuildOptions& options) {
  Scope scope;
  std::vector<std::string> where = problem.where;
  if (const auto* ball = std::get_if<Ball>(&problem.domain)) {
    scope.ball = *ball;
    scope.chart = CubeAroundBall(*ball, problem.variables);
    where = {absl::StrCat(absl::StrJoin(problem.variables, "^2 + "), "^2 <= 1")};
  } else {
    SN_ASSIGN_OR_RETURN(scope.chart,
                        MakeChart(problem.domain, "domain", problem.variables, options));
  }
  if (const auto* mesh = std::get_if<Complex>(&scope.chart.mesh)) {
    const absl::Status status = CheckBisectable(*mesh);
    if (!status.ok()) return Invalid("in the domain's mesh, ", status.message());
  }
  scope.box = BoundsOf(scope.chart.mesh);
  if (!where.empty()) {
    SN_ASSIGN_OR_RETURN(scope.cut, RestoreCut(scope.box, where, problem.variables, problem.tables));
  }
  return scope;
}

void Scope::ToReal(std::span<double> point) const {
  for (size_t a = 0; ball && a < point.size(); ++a) {
    const double centre = ball->center[a], offset = ball->radius * point[a];
    point[a] = centre + offset;
    // A sum that rounds goes towards the centre.
    if (std::abs(point[a] - centre) > std::abs(offset)) point[a] = std::nextafter(point[a], centre);
  }
}

}  // namespace simplexnet::sampled
