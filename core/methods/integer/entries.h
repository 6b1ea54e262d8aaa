#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/integer/planner.h"
#include "core/options.h"

namespace simplexnet::integer {

struct EntryRequest {
  const Goal& goal;
  std::span<const Point> extra_points;  // To be met too, with room to spare.
  double margin = 0;                    // The share of each band that is left unused.
  bool coarse = false;                  // Take a narrower type, even if its steps fill the band.
};

struct EntryFit {
  IntegerUnit unit;           // Its axes have no arguments yet.
  std::vector<Point> missed;  // If it fails: the worst points first.
  bool could_be_coarser = false;
  double work = 0;  // Visits to points.
};

// Looks for integer entries that keep the unit in its bands on a grid of sample points.
absl::StatusOr<EntryFit> FitEntries(const Axes& axes, const EntryRequest& request,
                                    const BuildOptions& options);

}  // namespace simplexnet::integer
