#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/problem/problem.h"
#include "core/proof/claim.h"

namespace simplexnet {

// What a canonical problem asks the proof for.
absl::StatusOr<Claim> ClaimOf(const Problem& problem, const BuildOptions& options);

// The same for a network that is already built. A ball has two charts, and the text of the
// network's input map tells which one it took.
absl::StatusOr<Claim> ClaimOfBuilt(const Problem& problem, const std::string& input_map,
                                   const BuildOptions& options);

}  // namespace simplexnet
