#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/enclosure/sampler.h"
#include "core/methods/integer/integer.h"
#include "core/network/integer.h"

namespace simplexnet::integer {

// A request's function and tolerance in counts, and the refusals that name a better scale.
class Counts {
 public:
  // Tries some points. The arguments must outlive the result.
  static absl::StatusOr<Counts> Survey(const IntegerRequest& request, bool exhaustive,
                                       const BuildOptions& options);

  // Where each output may lie at these points. Fails if the scale leaves no room at one.
  absl::Status Bands(std::span<const double> points, std::span<Interval> bands);

  // Of all the points so far.
  double narrowest() const { return narrowest_; }
  absl::StatusOr<IntegerRange> WholeRange(int output) const;  // The counts within its range.

  // For a point at which no table could be proven.
  absl::Status Refusal(std::span<const double> point) const;

 private:
  Counts(const IntegerRequest& request, bool exhaustive, const BuildOptions& options);

  absl::Status Find(std::span<const double> points, std::span<Interval> bands);
  absl::Status Judge(std::span<const double> points, std::span<const Interval> bands) const;
  std::string Advice() const;
  std::string Place(std::span<const double> point) const;

  const IntegerRequest& request_;
  const BuildOptions& options_;
  bool exhaustive_;  // The table is proven point by point, so one whole count in a band will do.
  size_t n_, m_;
  Sampler sampler_;
  Allowance allowance_;
  std::vector<double> values_;
  std::vector<Interval> ranges_;
  std::vector<double> extremes_;  // With keep_shape, the points that widened those.
  double narrowest_ = HUGE_VAL;
};

}  // namespace simplexnet::integer
