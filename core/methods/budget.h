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
  explicit Budget(const Task& task, double reserve = kFirstReserve)
      : Budget(task.tolerance, task.formula.outputs(), task.interpolate, reserve) {}

  const Allowance& allowance() const { return allowance_; }
  bool shifts() const { return shifts_; }
  double reserve() const { return reserve_; }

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
};

}  // namespace simplexnet
