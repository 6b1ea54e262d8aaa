#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/enclosure/inequalities.h"

namespace simplexnet::exports::lp {

// One constraint on the inputs for each comparison. Refuses one that is not linear.
absl::StatusOr<std::string> CutRows(const Inequalities& inequalities, const std::string& prefix);

}  // namespace simplexnet::exports::lp
