#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "simplexnet/v1/network.pb.h"

namespace simplexnet::cli {

// Reads the files of --table into a request that has the rest of its function and domain. Without
// a formula, a lone table is the function, and its own range is the default domain.
absl::Status AddTables(const RequestFlags& flags, v1::BuildNetworkRequest& request);

}  // namespace simplexnet::cli
