#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/options.h"

namespace simplexnet {

struct LoadedNetwork {
  Network network;
  std::string id;
};

// Both read a weights file, or a file from WriteNetwork. Any bytes are safe to pass. A foreign file
// gives InvalidArgument, a damaged one that or DataLoss, and one from a later release
// Unimplemented.

// The certificate is the file's own word, which nothing here checks.
absl::StatusOr<LoadedNetwork> LoadOnTrust(std::string_view file, const BuildOptions& options = {});

// Proves the bound afresh, for what Evaluate returns. If it cannot, it gives Aborted with the
// place.
absl::StatusOr<LoadedNetwork> LoadVerified(std::string_view file, const BuildOptions& options = {});

}  // namespace simplexnet
