#include "core/build/prove_again.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/build/claims.h"
#include "core/parallel.h"
#include "core/proof/stated_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Two proofs of a bound that is all rounding differ by less than this factor.
constexpr double kLoosening = 2;

// The stored bounds, then looser ones up to the tolerance.
std::vector<std::vector<double>> BoundsToTry(const Network& network) {
  std::vector<std::vector<double>> lists(2, network.certificate.error_bounds);
  for (double& bound : lists[1]) bound *= kLoosening;
  const Tolerance& tolerance = network.problem.tolerance;
  if (tolerance.relative == 0 && tolerance.absolute.size() == lists[1].size()) {
    std::ranges::transform(lists[1], tolerance.absolute, lists[1].begin(), std::ranges::min);
    if (lists[1] != tolerance.absolute) lists.push_back(tolerance.absolute);
  }
  return lists;
}

std::string TextOf(const std::optional<Formula>& map) { return map ? map->text() : ""; }

absl::StatusOr<Certificate> NewCertificate(const Network& network, const BuildOptions& options) {
  const Problem& problem = network.problem;
  const Certificate& old = network.certificate;
  SN_ASSIGN_OR_RETURN(const Claim claim, ClaimOfBuilt(problem, TextOf(network.input_map), options));
  if (TextOf(claim.domain().to_mesh) != TextOf(network.input_map) ||
      TextOf(claim.task().output_map) != TextOf(network.output_map)) {
    return Invalid("its maps are not those of its request");
  }
  StatedProof::Outcome proof;
  for (const std::vector<double>& bounds : BoundsToTry(network)) {
    const StatedBounds stated = {bounds, old.input_rounding, old.output_rounding};
    SN_ASSIGN_OR_RETURN(proof, network.wiring || network.integer
                                   ? StatedProof::OfGraph(claim, network, stated, options)
                                   : StatedProof::OfUnit(claim, network.units[0], stated, options));
    if (proof.network) break;
  }
  if (!proof.network) return Invalid(proof.objection.Describe(problem.variables));
  Certificate certificate = std::move(proof.network->certificate);
  certificate.largest_error = old.largest_error;
  certificate.largest_error_point = old.largest_error_point;
  return certificate;
}

}  // namespace

absl::Status ProveAgain(Network& network, const BuildOptions& options) {
  absl::StatusOr<Certificate> certificate =
      WithThreads(options, [&] { return NewCertificate(network, options); });
  SN_RETURN_IF_ERROR(options.Interrupted());
  if (certificate.ok()) {
    network.certificate = *std::move(certificate);
  } else {
    network.certificate.Withdraw(
        absl::StrCat("The proof of an earlier release had faults, and it fails now: ",
                     certificate.status().message(), ". Build the network again."));
  }
  return absl::OkStatus();
}

}  // namespace simplexnet
