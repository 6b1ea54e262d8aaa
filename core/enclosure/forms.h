#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/enclosure/coefficients.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/run.h"

namespace simplexnet {

// Each slot on a simplex, as u = Iu + e: Iu = sum l_i u_i interpolates the corners, and e is in
// sum_{i<j} l_i l_j C_ij + R. A row holds the C_ij and then R. It is a model for Machine.
//
// Under assumptions this holds only where they do. A corner outside that part belongs to some
// extension of the branch, and need not lie in the slot's range.
class SimplexForms : public Coefficients {
 public:
  static constexpr bool kHasCoefficients = true;
  static constexpr bool kHasCorners = true;
  static constexpr bool kNeedsSmooth = false;

  SimplexForms(int slots, int n, std::span<const Interval> ranges);

  void Read(int slot, SimplexForm& form) const;

  Interval Input(int out, int axis, const Region& simplex);
  void Constant(int out, Interval value);
  void Copy(int out, int a);

  // Fills the corners of `out`. The operations below fill its row.
  template <Kind kKind>
  void ApplyAtCorners(int out, const Instruction& in) {
    Interval* w = corners(out);
    const Interval* u = corners(in.a);
    const Interval* v = corners(in.b);
    for (int i = 0, n = n_; i <= n; ++i) w[i] = Apply(kKind, in, u[i], v[i]);
  }

  void Multiply(int out, int a, int b);
  bool Unary(int out, const Instruction& in, Interval value);  // `value` is its range. Never false.
  void FromRange(int out, Interval range);                     // Knows only the range.
  bool Call(int out, const CallSite& site);  // Fills the corners too. Never false.

  // The first cut that a call has asked for since this was last called.
  std::optional<Cut> TakeCut() { return std::exchange(cut_, std::nullopt); }

  Interval CornerHull(int slot) const;
  Interval BernsteinRange(int slot) const;

 private:
  Interval* corners(int slot) { return corners_.data() + slot * (n_ + 1); }
  const Interval* corners(int slot) const { return corners_.data() + slot * (n_ + 1); }

  Interval Error(int slot) const;  // Encloses e.
  void SmoothUnary(int out, int a, const Derivatives& derivatives);
  void SetError(int out, Interval error);

  int n_, edges_;
  Rough pair_weight_;  // Encloses sum_{i<j} l_i l_j.
  std::span<const Interval> ranges_;
  std::vector<Interval> corners_;
  std::optional<Cut> cut_;
};

}  // namespace simplexnet
