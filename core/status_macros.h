#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace simplexnet {

// A refusal whose message joins `parts`.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace simplexnet

// Returns from the caller if `expression`, an absl::Status, is an error.
#define SN_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status sn_status = (expression); !sn_status.ok()) return sn_status; \
  } while (false)

// Declares or assigns `target` from an absl::StatusOr, or returns its error from the caller.
#define SN_ASSIGN_OR_RETURN(target, ...) \
  SN_ASSIGN_OR_RETURN_AS(SN_JOIN(sn_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define SN_ASSIGN_OR_RETURN_AS(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result.ok()) return result.status();         \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define SN_JOIN(a, b) SN_JOIN_EXPANDED(a, b)
#define SN_JOIN_EXPANDED(a, b) a##b
