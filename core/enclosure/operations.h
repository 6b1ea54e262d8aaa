#pragma once

#include "core/enclosure/run.h"

namespace simplexnet {

// The model for Machine that keeps nothing but ranges.
struct RangesOnly {
  static constexpr bool kHasCoefficients = false;
  static constexpr bool kHasCorners = false;
  static constexpr bool kNeedsSmooth = false;

  RangesOnly(int /*slots*/, int /*n*/, std::span<const Interval> /*ranges*/) {}
  static Interval Input(int /*out*/, int axis, const Region& box) { return box.coordinates[axis]; }
  static void Constant(int /*out*/, Interval /*value*/) {}
  static void Copy(int /*out*/, int /*a*/) {}
};

// Fills a slot's range, and whatever the model keeps beside it. A model knows sums, products and
// functions of one argument, and the other operations are built from those. Callers have checked
// domains and decided branches. False means that the model needs a smooth result and has none.
template <typename Model>
class Operations {
 public:
  static constexpr int kScratchSlots = 3;

  // `ranges` has kScratchSlots entries after the program's.
  Operations(const Program& program, std::span<Interval> ranges)
      : ranges_(ranges),
        scratch_(program.size()),
        model_(static_cast<int>(ranges.size()), program.inputs, ranges) {}

  Model& model() { return model_; }

  void Input(int out, int axis, const Region& region) {
    ranges_[out] = model_.Input(out, axis, region);
  }

  void Constant(int out, Interval value) {
    ranges_[out] = value;
    model_.Constant(out, value);
  }

  void Copy(int out, int a) {
    ranges_[out] = ranges_[a];
    model_.Copy(out, a);
  }

  template <Kind kKind>
  bool Compute(int out, const Instruction& in) {
    ApplyToValues<kKind>(out, in);
    if constexpr (!Model::kHasCoefficients) {
      return true;
    } else if constexpr (kKind == Kind::kUnary) {
      return model_.Unary(out, in, ranges_[out]);
    } else if constexpr (kKind == Kind::kDivide) {
      return Divide(out, in.a, in.b);
    } else if constexpr (kKind == Kind::kMax) {
      return Maximum(out, in.a, in.b);
    } else if constexpr (kKind == Kind::kPow) {
      return Pow(out, in.a, in.b);
    } else if constexpr (kKind == Kind::kXlogy) {
      return Xlogy(out, in.a, in.b);
    } else {
      if constexpr (kKind == Kind::kAdd) model_.Add(out, in.a, in.b);
      if constexpr (kKind == Kind::kSubtract) model_.Subtract(out, in.a, in.b);
      if constexpr (kKind == Kind::kMultiply) model_.Multiply(out, in.a, in.b);
      if constexpr (kKind == Kind::kScale || kKind == Kind::kDivideBy) {
        model_.Scale(out, in.a, in.constant);
      }
      return true;
    }
  }

  bool Call(int out, const CallSite& site) {
    ranges_[out] = site.Range([&](int slot) { return ranges_[slot]; });
    if constexpr (Model::kHasCoefficients) return model_.Call(out, site);
    return true;
  }

  // For an instruction that may jump.
  template <Kind kKind>
  bool ComputeRange(int out, const Instruction& in) {
    ApplyToValues<kKind>(out, in);
    return FromRange(out);
  }

  // atan2(a, b) away from the origin, and on one side of the cut: below it if `below`. On the left
  // this continues smoothly across the cut.
  bool Angle(int out, const Instruction& in, bool below) {
    const Interval y = Span(in.a);
    const Interval x = Span(in.b);
    const int angle = scratch_ + 1;
    const int offset = scratch_ + 2;
    const bool by_x = x.mignitude() >= y.mignitude();
    if ((by_x ? x : y).Contains(0)) return ComputeRange<Kind::kAtan2>(out, in);
    const Instruction ratio = {Kind::kDivide, by_x ? in.a : in.b, by_x ? in.b : in.a};
    if (!Compute<Kind::kDivide>(offset, ratio) || !Unary(angle, FunctionOf(Op::kAtan), offset)) {
      return false;
    }
    if (by_x) {
      Constant(offset, x.lo > 0 ? Interval{0, 0} : below ? -kPi : kPi);
      return Compute<Kind::kAdd>(out, {Kind::kAdd, offset, angle});
    }
    Constant(offset, y.lo > 0 ? kHalfPi : -kHalfPi);
    return Compute<Kind::kSubtract>(out, {Kind::kSubtract, offset, angle});
  }

  // The slot's range, cut by what its form shows. Empty if the assumptions hold nowhere.
  Interval TightRange(int slot) const {
    if constexpr (Model::kHasCorners) return Intersect(ranges_[slot], model_.BernsteinRange(slot));
    return ranges_[slot];
  }

 private:
  template <Kind kKind>
  void ApplyToValues(int out, const Instruction& in) {
    ranges_[out] = Apply(kKind, in, ranges_[in.a], ranges_[in.b]);
    if constexpr (Model::kHasCorners) model_.template ApplyAtCorners<kKind>(out, in);
  }

  // Holds the range and the corners.
  Interval Span(int slot) const {
    if constexpr (Model::kHasCorners) return Hull(ranges_[slot], model_.CornerHull(slot));
    return ranges_[slot];
  }

  bool FromRange(int out) {
    if constexpr (Model::kHasCoefficients && !Model::kNeedsSmooth)
      model_.FromRange(out, ranges_[out]);
    return !Model::kNeedsSmooth;
  }

  bool Unary(int out, const Function& function, int a) {
    return Compute<Kind::kUnary>(out, {Kind::kUnary, a, a, {0, 0}, &function});
  }

  bool Divide(int out, int a, int b) {
    if (Span(b).Contains(0)) return FromRange(out);
    if (!Unary(scratch_, kReciprocalFunction, b)) return false;
    model_.Multiply(out, a, scratch_);
    return true;
  }

  // max(a, b) = (a + b + |a - b|) / 2.
  bool Maximum(int out, int a, int b) {
    const int difference = scratch_;
    const int size = scratch_ + 1;
    Compute<Kind::kSubtract>(difference, {Kind::kSubtract, a, b});
    const Interval gap = TightRange(difference);
    if (gap.lo >= 0 || gap.hi <= 0) {
      model_.Copy(out, gap.lo >= 0 ? a : b);
      return true;
    }
    ranges_[difference] = gap;
    if (!gap.finite()) return FromRange(out);
    if (!Unary(size, kAbsFunction, difference)) return false;
    model_.Add(out, a, b);
    model_.Add(out, out, size);
    model_.Scale(out, out, {0.5, 0.5});
    return true;
  }

  // a^b = exp(b log a).
  bool Pow(int out, int a, int b) {
    if (Span(a).lo <= 0) return FromRange(out);
    const int exponent = scratch_ + 1;
    if (!Unary(scratch_, FunctionOf(Op::kLog), a)) return false;
    Compute<Kind::kMultiply>(exponent, {Kind::kMultiply, b, scratch_});
    return model_.Unary(out, {Kind::kUnary, exponent, exponent, {0, 0}, &FunctionOf(Op::kExp)},
                        Exp(ranges_[exponent]));
  }

  bool Xlogy(int out, int a, int b) {
    if (Span(b).lo <= 0) return FromRange(out);
    if (!Unary(scratch_, FunctionOf(Op::kLog), b)) return false;
    model_.Multiply(out, a, scratch_);
    return true;
  }

  std::span<Interval> ranges_;
  int scratch_;
  Model model_;
};

}  // namespace simplexnet
