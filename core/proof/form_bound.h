#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/enclosure/prover.h"
#include "core/proof/shares.h"
#include "core/proof/task.h"

namespace simplexnet {

// Encloses f - I on any simplex by its forms, where I is affine. One per thread.
class FormBound {
 public:
  FormBound(const Formula& formula, const Allowance& allowance);
  // Errors and limits are in `unit`, also in the pieces that are steered.
  FormBound(const Task& task, ErrorUnit unit);

  // Decides how far the proof is subdivided. No choice makes the result wrong.
  using Steer = absl::FunctionRef<Step(const Piece&)>;

  // `vertices` and `values` are as for Prover::Walk. True if the kept pieces cover the simplex.
  bool Walk(std::span<const Interval> vertices, std::span<const double> values, Steer steer);

  // On the pieces that were kept: f - I per output, and limits that hold on them all.
  std::span<const Interval> ranges() const { return ranges_; }
  std::span<const double> limits() const { return limits_; }
  // While steering: limits that hold on the present piece too.
  std::span<const double> piece_limits() const { return piece_limits_; }

  Encloser& encloser() { return prover_.encloser(); }

 private:
  const Allowance allowance_;
  Prover prover_;
  std::vector<Interval> ranges_;
  std::vector<double> limits_, piece_limits_;
  std::optional<Shares> shares_;
};

}  // namespace simplexnet
