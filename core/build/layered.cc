#include "core/build/layered.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/build/claims.h"
#include "core/build/weights_size.h"
#include "core/methods/layered/layered.h"
#include "core/methods/simplicial/sizing.h"
#include "core/problem/canonical.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<SizeEstimate> EstimateAsLayered(const Claim& claim, const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const LayeredSize size, EstimateLayered(claim.task(), options));
  SizeEstimate estimate = {.units = 0, .within_limits = size.within_limits};
  const auto affine_bytes = [&](int rows) {
    return sizeof(double) * rows * (claim.formula()->inputs() + estimate.units + 1);
  };
  for (const auto& [n, expected] : size.units) {
    const double simplices = std::min(expected, kLargestCount);
    const double vertices = std::round(CountsOfBisected(simplices, n).vertices);
    estimate.simplices += simplices;
    estimate.vertices += vertices;
    estimate.first_width += simplices * (n + 1);
    estimate.second_width += 2;
    estimate.weights_bytes += WeightsFileBytes({n, 1, vertices, simplices}) + affine_bytes(n);
    ++estimate.units;
  }
  estimate.weights_bytes += affine_bytes(claim.formula()->outputs());
  return estimate;
}

double LayeredAlternative(const Problem& problem, const BuildOptions& options) {
  if (problem.method == Method::kLayered || problem.variables.size() == 1) return 0;
  Problem layered = problem;
  layered.method = Method::kLayered;
  layered.effort = 0;
  layered.subdivision = Problem().subdivision;
  const auto estimate = [&]() -> absl::StatusOr<SizeEstimate> {
    SN_ASSIGN_OR_RETURN(layered, Canonicalize(std::move(layered), options.limits));
    SN_ASSIGN_OR_RETURN(const Claim claim, ClaimOf(layered, options));
    return EstimateAsLayered(claim, options);
  }();
  return estimate.ok() && estimate->within_limits ? estimate->simplices : 0;
}

absl::Status WithLayeredAlternative(const absl::Status& refusal, const Problem& problem,
                                    const BuildOptions& options) {
  if (!absl::IsResourceExhausted(refusal) || !options.Interrupted().ok()) return refusal;
  const double simplices = LayeredAlternative(problem, options);
  if (simplices == 0) return refusal;
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s; --method layered would need about %.0f simplices", refusal.message(), simplices));
}

}  // namespace simplexnet
