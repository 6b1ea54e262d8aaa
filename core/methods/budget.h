#pragma once

#include <span>

#include "core/proof/task.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

// How much of the tolerance a range of interpolation errors takes, once the vertex values have
// been shifted to make the most of it.
class Budget {
 public:
  // Nearly always more than rounding needs.
  static constexpr double kFirstReserve = 0x1p-11;

  // `reserve` is the share of the tolerance that is left for rounding.
  Budget(const Tolerance& tolerance, int outputs, bool interpolate, double reserve)
      : allowance_(tolerance, outputs), shifts_(!interpolate), reserve_(reserve) {}
  explicit Budget(const Task& task, double reserve = kFirstReserve,
                  std::span<const Interval> ranges = {})
      : Budget(task.tolerance, task.formula.outputs(), task.interpolate, reserve) {
    ranges_ = ranges;
  }

  const Allowance& allowance() const { return allowance_; }
  bool shifts() const { return shifts_; }
  double reserve() const { return reserve_; }
  // If not empty, where each output's values must stay. The tolerance is then two-sided.
  std::span<const Interval> ranges() const { return ranges_; }

  // The largest error that is left of a range after the shift.
  double Spread(Interval range) const {
    if (!shifts_) return std::max(range.hi, -range.lo);
    return (range.hi - range.lo) * (allowance_.side() == Side::kBoth ? 0.5 : 1);
  }

  // At most 1 if the ranges, range(k) for output k, fit.
  template <typename Range>
  double Load(const Range& range, std::span<const double> limits) const {
    return allowance_.Load([&](int k) { return Spread(range(k)); }, limits) / (1 - reserve_);
  }

 private:
  Allowance allowance_;
  bool shifts_;
  double reserve_;
  std::span<const Interval> ranges_;
};

}  // namespace simplexnet
