#pragma once

#include <span>
#include <vector>

#include "core/enclosure/run.h"

namespace simplexnet {

// The slope of each slot along the first input, on a box. It is a model for Machine. Unlike Jets it
// passes through kinks, and keeps the sign of a slope that reaches 0.
class Tangents {
 public:
  static constexpr bool kHasCoefficients = true;
  static constexpr bool kHasCorners = false;
  static constexpr bool kNeedsSmooth = false;

  Tangents(int slots, int /*n*/, std::span<const Interval> ranges)
      : ranges_(ranges), slopes_(slots) {}

  Interval slope(int slot) const { return slopes_[slot]; }

  // Whether every slot since the last call was an analytic function of the first input.
  bool TakeAnalytic() { return std::exchange(analytic_, true); }

  Interval Input(int out, int axis, const Region& box) {
    slopes_[out] = Interval::Point(axis == 0 ? 1 : 0);
    return box.coordinates[axis];
  }
  void Constant(int out, Interval /*value*/) { slopes_[out] = {0, 0}; }
  void Copy(int out, int a) { slopes_[out] = slopes_[a]; }
  void FromRange(int out, Interval /*range*/) { slopes_[out] = Interval::Whole(); }

  void Add(int out, int a, int b) { slopes_[out] = slopes_[a] + slopes_[b]; }
  void Subtract(int out, int a, int b) { slopes_[out] = slopes_[a] - slopes_[b]; }
  void Scale(int out, int a, Interval factor) { slopes_[out] = factor * slopes_[a]; }
  void Multiply(int out, int a, int b) {
    slopes_[out] = ranges_[a] * slopes_[b] + ranges_[b] * slopes_[a];
  }

  bool Unary(int out, const Instruction& in, Interval value) {
    const Interval u = ranges_[in.a], domain = in.function->domain;
    const Interval inside = Clamp(u, domain);
    // A branch may have a pole at its open end, and then it does not meet the other.
    if (in.function->MayHavePole(inside, value)) {
      analytic_ = false;
      FromRange(out, value);
      return true;
    }
    const auto [first, second] = in.function->derivatives(inside, value, in.constant);
    // A monotone argument reaches the edge of the domain only at an end of the box.
    analytic_ &= domain == Interval::Whole() ? second.finite()
                                             : (u.lo > domain.lo && u.hi < domain.hi) ||
                                                   (inside == u && !slopes_[in.a].Contains(0));
    slopes_[out] = (inside == u ? first : Hull(first, {0, 0})) * slopes_[in.a];
    return true;
  }

  bool Call(int out, const CallSite& site) {
    analytic_ = false;
    ArgumentBox gradient;
    if (!site.call->Slopes(site.Used(site.Gather([&](int a) { return ranges_[a]; })), gradient))
      gradient.fill(Interval::Whole());
    slopes_[out] = {0, 0};
    for (size_t k = 0; k < site.slots.size(); ++k)
      slopes_[out] += gradient[k] * slopes_[site.slots[k]];
    return true;
  }

 private:
  std::span<const Interval> ranges_;
  std::vector<Interval> slopes_;
  bool analytic_ = true;
};

}  // namespace simplexnet
