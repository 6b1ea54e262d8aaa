#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/methods/sampled/oracle.h"
#include "core/options.h"
#include "core/proof/claim.h"

namespace simplexnet {

struct SampledNetwork {
  CertifiedGraph network;
  std::string digest;  // Of the samples that it was built from.
};

// BuildFromSamples, for a canonical problem.
absl::StatusOr<SampledNetwork> BuildSampled(const Problem& problem, const Oracle& oracle,
                                            const BuildOptions& options);

}  // namespace simplexnet
