#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "core/network/mapped.h"
#include "core/problem/problem.h"
#include "core/proof/promise.h"

namespace simplexnet {

struct EvaluateOptions {
  Outside outside = Outside::kError;
  int64_t first_row = 0;  // The number that errors give to the first point.
  bool parallel = true;   // Spread a large batch over the cores.
  Interrupt interrupt;
};

struct Inequalities;

// Those that cut a canonical problem's box, or null if there are none.
std::shared_ptr<const Inequalities> InequalitiesOf(const Problem& problem);

// A graph of units, the request that it answers, and its bound. Immutable, so threads may share it.
struct Network : Graph {
  Problem problem;  // Canonical.
  Certificate certificate;
  std::shared_ptr<const Inequalities> inequalities = InequalitiesOf(problem);

  Spaces spaces() const {
    return {problem.domain, problem.target, certificate.input_rounding,
            certificate.output_rounding};
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Promise() const {
    return {*this, certificate, problem.domain, problem.target, problem.tolerance};
  }
  size_t memory_bytes() const;

  // points is [count, n] and values [count, m]. jacobians is [count, m, n], or empty to skip them.
  // A NaN gives InvalidArgument and a point outside OutOfRange, both with the first such row.
  absl::Status Evaluate(std::span<const double> points, std::span<double> values,
                        std::span<double> jacobians = {},
                        const EvaluateOptions& options = {}) const;
};

// Whether a bound on a formula awaits a new proof, since an earlier release stored it. Until then
// its basis is kEstimated.
inline bool IsOutdated(const Problem& problem, const Certificate& certificate) {
  return !problem.formula.empty() && !certificate.error_bounds.empty() && !certificate.current();
}

}  // namespace simplexnet
