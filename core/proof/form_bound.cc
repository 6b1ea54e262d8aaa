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

bool FormBound::Walk(std::span<const Interval> vertices, std::span<const double> values,
                     Steer steer) {
  std::ranges::fill(ranges_, Interval{0, 0});
  std::ranges::fill(limits_, HUGE_VAL);
  return prover_.Walk(vertices, values, [&](const Piece& piece) {
    allowance_.Limits(piece.value, piece_limits_);
    std::ranges::transform(piece_limits_, limits_, piece_limits_.begin(), std::ranges::min);
    const Step step = steer(piece);
    if (step != Step::kKeep) return step;
    std::ranges::transform(ranges_, piece.error, ranges_.begin(), Hull);
    limits_ = piece_limits_;
    return step;
  });
}

}  // namespace simplexnet
