#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/enclosure/prover.h"
#include "core/options.h"
#include "core/proof/task.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

// Finds and names what no refinement can mend: an undefined value, a pole, a jump, an overflow, or
// a tolerance finer than float64. Each is an InvalidArgument with its place. One per thread.
class Obstacles {
 public:
  // `task` and `options` must outlive this object.
  Obstacles(const Task& task, const BuildOptions& options);

  // Encloses the formula at a point, [n], where it has to be defined and finite.
  absl::Status Evaluate(std::span<const Interval> point, std::span<Interval> values);
  // The same check on an enclosure that is at hand.
  absl::Status CheckValues(Verdict verdict, std::span<const Interval> point,
                           std::span<const Interval> values) const;

  // Refuses if rounding alone takes most of the tolerance at a point with these values.
  absl::Status CheckPrecision(std::span<const Interval> point,
                              std::span<const Interval> values) const;

  // Follows each doubt inside a simplex, [n + 1, n], down to the resolution of float64. Every piece
  // takes one of `budget`; if that runs out, the search ends without an error.
  absl::Status Search(std::span<const Interval> vertices, int64_t& budget);

  // The same over the whole domain, in a fraction of a second.
  absl::Status SearchDomain();

  // Why a simplex that will not be split any further still fails.
  absl::Status Explain(std::span<const Interval> vertices);

  // For a point, [n], near which the formula needs steps finer than float64 has.
  absl::Status TooSteep(std::span<const Interval> point) const;

 private:
  absl::Status CheckCorners(std::span<const Interval> vertices);
  // Whether the values at the vertices are proven to differ by over half the tolerance.
  bool CornersDiffer(std::span<const Interval> vertices);
  absl::Status Refuse(const Piece& piece);
  bool AtResolution(const Piece& piece) const;
  std::vector<double> RealPoint(std::span<const Interval> places) const;
  // The first point of `places`, to the digits that the domain's size makes meaningful.
  std::string Near(std::span<const Interval> places) const;
  std::string At(std::span<const Interval> point) const;

  const Task& task_;
  const BuildOptions& options_;
  int n_;
  Box bounds_;
  Allowance allowance_;
  Prover prover_;
};

}  // namespace simplexnet
