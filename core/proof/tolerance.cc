#include "core/proof/tolerance.h"

namespace simplexnet {
namespace {

// Encloses the norm of the vector with entries size(x). Dividing by the largest keeps the squares
// from overflowing.
Interval NormOf(std::span<const Interval> entries, double (Interval::*size)() const) {
  double largest = 0;
  for (const Interval& x : entries) largest = std::max(largest, (x.*size)());
  if (entries.size() == 1 || largest == 0 || std::isinf(largest)) return {largest, largest};
  double sum = 0;
  for (const Interval& x : entries) {
    const double share = (x.*size)() / largest;
    sum += share * share;
  }
  // The sum is at least 1, and takes fewer than 128 roundings.
  return Interval{1 - 0x1p-45, 1 + 0x1p-45} * std::sqrt(sum) * largest;
}

}  // namespace

Tolerance LessSpare(Tolerance tolerance) {
  if (tolerance.relative == 0) return tolerance;
  for (double& absolute : tolerance.absolute)
    absolute = std::max(0.0, MulDown(absolute, 1 - kSpareShare));
  tolerance.relative = MulDown(tolerance.relative, 1 - kSpareShare);
  return tolerance;
}

void Allowance::Limits(std::span<const Interval> values, std::span<double> limits) const {
  for (int g = 0; g < groups(); ++g) {
    limits[g] = tolerance_.absolute[g];
    if (!relative()) continue;
    const Interval least =
        NormOf(values.subspan(g * group_size_, group_size_), &Interval::mignitude);
    limits[g] = AddDown(limits[g], MulDown(tolerance_.relative, least.lo));
  }
}

double Allowance::Norm(std::span<const Interval> errors, int group) const {
  return NormOf(errors.subspan(group * group_size_, group_size_), &Interval::magnitude).hi;
}

bool Allowance::Admits(std::span<const Interval> errors, std::span<const double> limits) const {
  for (const Interval& error : errors) {
    if (!error.finite()) return false;
    if (side() == Side::kBelow && error.lo < 0) return false;
    if (side() == Side::kAbove && error.hi > 0) return false;
  }
  for (int g = 0; g < groups(); ++g) {
    if (!(Norm(errors, g) <= limits[g])) return false;
  }
  return true;
}

}  // namespace simplexnet
