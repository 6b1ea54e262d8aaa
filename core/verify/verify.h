#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/problem/problem.h"
#include "core/proof/certificate.h"
#include "core/proof/objection.h"

namespace simplexnet {

struct Verification {
  Problem problem;  // What the file says that it answers.
  int64_t simplex_count = 0;
  // The file leaves out the domain's mesh, so the domain in `problem` is the network's own.
  bool on_own_mesh = false;

  std::optional<Objection> objection;  // If there is one, the fields below are empty.

  // What is now proven, besides the problem's tolerance: bounds for the exact network, and for the
  // file run in its own arithmetic.
  Basis basis = Basis::kNone;
  std::vector<double> error_bounds, forward_error_bounds;
  std::string assumption, forward_assumption;  // What they rest on, with a homeomorphism.
};

// Proves the bounds of a weights file afresh, from its formula and its numbers. Any bytes are safe
// to pass. A file that is malformed or has no formula gives InvalidArgument, and one from a later
// release Unimplemented. Of the limits, only that on a formula's nesting applies.
absl::StatusOr<Verification> Verify(std::string_view file, const BuildOptions& options = {});

}  // namespace simplexnet
