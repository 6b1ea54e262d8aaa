#pragma once

// A box that is cut by inequalities. Its mesh is that of the whole box, and its bound is for the
// part where they hold: see core/enclosure/restriction.h.

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/domain/space.h"
#include "core/enclosure/inequalities.h"

namespace simplexnet {

// Each text is a formula's named steps, if any, and then comparisons such as "0 <= x + y <= 1 and
// x < y". Refuses a domain that is no box, and a cut in which no point is found.
absl::StatusOr<std::shared_ptr<const Inequalities>> CutBox(const Space& domain,
                                                           std::span<const std::string> texts,
                                                           std::span<const std::string> variables,
                                                           std::span<const Table> tables,
                                                           const Limits& limits);

// The same for stored texts, to which no limits apply.
absl::StatusOr<std::shared_ptr<const Inequalities>> RestoreCut(
    const Space& domain, std::span<const std::string> texts, std::span<const std::string> variables,
    std::span<const Table> tables);

// For a file to compute: 1 where no margin is undefined, or fails by more than `rounding` times the
// size of its terms, and 0 elsewhere.
Formula Admission(const Inequalities& inequalities, double rounding);

}  // namespace simplexnet
