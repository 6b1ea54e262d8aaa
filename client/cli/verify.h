#pragma once

#include "absl/status/status.h"
#include "client/cli/arguments.h"

namespace simplexnet::cli {

// Proves a weights file in this process, and prints what is proven. Fails if that is not all that
// the file states.
absl::Status VerifyFile(const Arguments& arguments);

}  // namespace simplexnet::cli
