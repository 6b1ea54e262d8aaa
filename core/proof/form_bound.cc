#include "core/proof/form_bound.h"

#include <algorithm>
#include <cmath>

namespace simplexnet {

FormBound::FormBound(const Formula& formula, const Allowance& allowance)
    : allowance_(allowance),
      prover_(formula),
      ranges_(formula.outputs()),
      limits_(allowance.groups()),
      piece_limits_(limits_.size()) {}

FormBound::FormBound(const Task& task, ErrorUnit unit)
    : FormBound(task.formula, {task.tolerance, task.formula.outputs()}) {
  if (UsableUnit(allowance_, unit) == ErrorUnit::kShare) {
    shares_.emplace(task.tolerance, task.formula.inputs());
  }
}

bool FormBound::Walk(std::span<const Interval> vertices, std::span<const double> values,
                     Steer steer) {
  std::ranges::fill(ranges_, Interval{0, 0});
  std::ranges::fill(limits_, HUGE_VAL);
  return prover_.Walk(vertices, values, [&](const Piece& absolute) {
    allowance_.Limits(absolute.value, piece_limits_);
    const Piece& piece = shares_ ? shares_->Convert(absolute, piece_limits_) : absolute;
    std::ranges::transform(piece_limits_, limits_, piece_limits_.begin(), std::ranges::min);
    const Step step = steer(piece);
    if (step != Step::kKeep) return step;
    std::ranges::transform(ranges_, piece.error, ranges_.begin(), Hull);
    limits_ = piece_limits_;
    return step;
  });
}

}  // namespace simplexnet
