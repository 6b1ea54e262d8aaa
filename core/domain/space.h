#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "core/limits.h"
#include "core/problem/problem.h"

namespace simplexnet {

// A refusal whose message joins `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

inline constexpr char kFullDimensionHint[] =
    "A surface or a curve is not full-dimensional: parametrise it, and use its parameters' space";

int Dimension(const Space& space);

// The user's homeomorphism, or null.
const Homeomorphism* DeclaredPair(const Space& space);

// x, y, z for up to three coordinates, and else x1, x2, ...
std::vector<std::string> DefaultVariables(int dimension);

// Checks all of a space but the geometry of its complex, and puts it in canonical form. `role` is
// "domain" or "target"; `names` are its coordinates, or empty if it has none.
absl::Status CanonicalizeSpace(Space& space, const std::string& role,
                               const std::vector<std::string>& names, const Limits& limits);

}  // namespace simplexnet
