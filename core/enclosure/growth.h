#pragma once

#include <array>
#include <optional>

#include "core/enclosure/program.h"

namespace simplexnet {

// A value near a pole, as factor * t_0^q_0 * t_1^q_1 * ..., for small quantities t_j in (0, 1]. At
// each point the factor and each q_j are some members of their intervals.
struct Growth {
  static constexpr int kQuantities = 3;

  // Holds its values, and their limits as any t_j go to 0.
  Interval range() const;

  Interval factor = {0, 0};
  std::array<Interval, kQuantities> exponents = {};
  // If any is positive, no q_j is, and the product of the powers is at least
  // 1 - sum rates_j log t_j. For a logarithm, the exponents alone give only 1.
  std::array<double, kQuantities> rates = {};
};

Growth Hull(const Growth& a, const Growth& b);

// An instruction other than an input, a condition and a call. Nothing if it may be undefined.
std::optional<Growth> Apply(const Instruction& in, const Growth& a, const Growth& b);

// Whether, at t = 0, it may be 0/0, 0 * infinity, a sine of infinity or the like.
bool MayBeIndeterminate(const Instruction& in, Interval a, Interval b);

}  // namespace simplexnet
