#include "core/enclosure/quick_forms.h"

#include <vector>

#include "core/enclosure/ball_form.h"

namespace simplexnet {
namespace {

using Action = QuickProgram::Action;
using Step = QuickProgram::Step;

// A place among 2^bits, by Fibonacci hashing.
size_t SlotOf(const Instruction& in, uint64_t key, int bits) {
  return (key + std::bit_cast<uintptr_t>(&in)) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

// Remembers functions' values at corners, since neighbouring simplices share most of theirs.
class CornerValues {
 public:
  MidRadius At(const Instruction& in, double x) {
    const auto bits = std::bit_cast<uint64_t>(x);
    Entry& entry = entries_[SlotOf(in, bits, kBits)];
    if (entry.bits != bits || entry.in != &in) {
      entry = {bits, &in, MidRadius(in.function->range({x, x}, in.constant))};
    }
    return entry.value;
  }

 private:
  static constexpr int kBits = 9;
  struct Entry {
    uint64_t bits = 0;
    const Instruction* in = nullptr;
    MidRadius value = {0, 0};
  };
  std::array<Entry, 1 << kBits> entries_;
};

// Remembers functions' enclosures on ranges. In a grid, a function of one input meets few ranges.
class RangeValues {
 public:
  struct Entry {
    const Instruction* in = nullptr;
    uint64_t lo = 0, hi = 0;  // The bits of the range.
    bool smooth = false;      // Otherwise it may hold a pole.
    Interval value = {};
    Derivatives derivatives = {};
  };

  const Entry& On(const Instruction& in, Interval u) {
    const auto lo = std::bit_cast<uint64_t>(u.lo), hi = std::bit_cast<uint64_t>(u.hi);
    Entry& entry = entries_[SlotOf(in, lo + 3 * hi, kBits)];
    if (entry.lo == lo && entry.hi == hi && entry.in == &in) return entry;
    entry = {&in, lo, hi, true};
    const Function& function = *in.function;
    if (&function == sin_ || &function == cos_) {
      const auto [sin, cos] = SinCos(u);
      entry.value = &function == sin_ ? sin : cos;
      entry.derivatives = {&function == sin_ ? cos : -sin, -entry.value};
      return entry;
    }
    entry.value = function.range(u, in.constant);
    entry.smooth = function.poles == Poles::kNone || !function.MayHavePole(u, entry.value);
    if (entry.smooth) entry.derivatives = function.derivatives(u, entry.value, in.constant);
    return entry;
  }

 private:
  static constexpr int kBits = 7;
  const Function* sin_ = &FunctionOf(Op::kSin);
  const Function* cos_ = &FunctionOf(Op::kCos);
  std::array<Entry, 1 << kBits> entries_;
};

template <int kN>
class QuickFormsIn final : public QuickForms {
 public:
  explicit QuickFormsIn(const QuickProgram& program)
      : program_(program), forms_(program.steps.size()) {}

  [[gnu::flatten]] bool Run(std::span<const Interval> vertices,
                            std::span<SimplexForm> forms) override {
    Form* w = forms_.data();
    for (const Step& step : program_.steps) {
      // A failed step is marked by an infinite blur, which every step passes on.
      if (!Execute(step, vertices, *w) || !(w->size + w->blur + w->bend < kLargestBall)) {
        if (!program_.has_branches) return false;
        Form::SetConstant(0, Interval::Whole().hi, *w);
      }
      ++w;
    }
    for (size_t k = 0; k < forms.size(); ++k) {
      const Form& u = forms_[program_.outputs[k]];
      if (!(u.blur <= 0x1p-10 * u.bend + 0x1p-46 * u.hull.magnitude())) return false;
      Form::Read(u, forms[k]);
    }
    return true;
  }

 private:
  using Form = BallForm<kN>;
  using Corners = typename Form::Corners;
  using Terms = typename Form::Terms;
  static constexpr int kEdges = Form::kEdges;

  bool Execute(const Step& step, std::span<const Interval> vertices, Form& w) {
    if (step.action == Action::kInput) return Input(vertices.subspan(step.a), w);
    if (step.action == Action::kSum) return Sum(step, w);
    const Form& u = forms_[step.a];
    if (step.action == Action::kChoose) {
      const Form& condition = forms_[step.condition];
      w = condition.range.lo > 0 ? u : forms_[step.b];
      // Both arguments of max must be defined, and its condition has failed if either has.
      return !condition.range.Contains(0);
    }
    if (std::isinf(u.blur)) return false;
    if (step.action == Action::kSquare) return Square(u, w);
    if (step.action == Action::kMultiply) return Multiply(u, forms_[step.b], w);
    if (step.action == Action::kUnary) return Unary(step.unary, u, w);
    const Interval value = Apply(step.unary, u.range, u.range);
    Form::SetConstant(value.lo, 0, w);
    return value.lo == value.hi;
  }

  static bool Input(std::span<const Interval> coordinates, Form& w) {
    Interval range = coordinates[0];
    double blur = 0;
    w.corners = Corners::template Of<kN + 1, true>([&](int i) {
      const Interval x = coordinates[i * kN];
      range = Hull(range, x);
      blur = std::max(blur, x.hi - x.lo);
      return x.lo;
    });
    w.blur = blur == 0 ? 0 : RoundedUp(blur);
    w.flat = true;
    Form::Measure(w);
    Form::SetRange(range, w);
    return true;
  }

  bool Sum(const Step& step, Form& w) const {
    Corners corners;
    corners.pairs.fill(Pair{} + step.offset.factor);
    Terms centres = {}, radii = {};
    Pair ends = corners.pairs[0];
    double blur = step.offset.slop;
    bool flat = true;
    for (const auto& [slot, factor, slop] : step.terms) {
      const Form& u = forms_[slot];
      const double gain = std::abs(factor) + slop;
      Corners::ForEach([&](int k) { corners.pairs[k] += factor * u.corners.pairs[k]; });
      ends += factor * (factor < 0 ? Pair{u.range.hi, u.range.lo} : Pair{u.range.lo, u.range.hi});
      blur += gain * u.blur + slop * u.size;
      if (u.flat) continue;
      flat = false;
      Terms::ForEach([&](int k) {
        centres.pairs[k] += factor * u.centres.pairs[k];
        radii.pairs[k] += gain * u.radii.pairs[k] + slop * Size(u.centres.pairs[k]);
      });
    }
    if (!flat) Terms::ForEach([&](int k) { radii.pairs[k] = RoundedUp(radii.pairs[k]); });
    w.corners = corners;
    w.centres = centres;
    w.radii = radii;
    w.blur = RoundedUp(blur);
    w.flat = flat;
    Form::Measure(w);
    const Interval range = Form::BernsteinRange(w);
    const double size = std::max(-ends[0], ends[1]);
    Form::SetRange(flat ? range : Intersect(range, Padded(ends[0], ends[1], w.blur, size)), w);
    return std::isfinite(size);
  }

  static bool Multiply(const Form& u, const Form& v, Form& w) {
    if (std::isinf(v.blur)) return false;
    Form::MultiplyCorners(u, v, w);
    Form::AddError(MidRadius(u.range), v, w);
    Form::AddError(MidRadius(Padded(v.hull.lo, v.hull.hi, v.blur, v.size)), u, w);
    Form::Measure(w);
    Form::SetRange(Intersect(Form::BernsteinRange(w), (Rough(u.range) * Rough(v.range)).interval()),
                   w);
    return true;
  }

  static bool Square(const Form& u, Form& w) {
    Form::MultiplyCorners(u, u, w);
    Form::AddError(MidRadius(Interval{2 * u.range.lo, 2 * u.range.hi}), u, w);
    Form::Measure(w);
    Form::SetRange(simplexnet::Square(Rough(u.range)).interval(), w);
    return true;
  }

  bool Unary(const Instruction& in, const Form& u, Form& w) {
    const Function& function = *in.function;
    if (!function.domain.Contains(u.range)) return false;
    double blur = 0, sizes = 0;
    w.corners = Corners::template Of<kN + 1, true>([&](int i) {
      const MidRadius value = corner_values_.At(in, u.corners[i]);
      blur = std::max(blur, value.radius);
      sizes += value.size();
      return value.centre;
    });
    w.flat = true;
    Form::Measure(w);

    Interval value = {};
    Derivatives derivatives = {};
    const double below = u.hull.lo - u.range.lo, above = u.range.hi - u.hull.hi;
    if (&function == exp_ && below + above < 0.1) {
      // 1 - t <= exp(-t) and exp(t) <= 1 + t + t^2, so the corners give the range.
      value = Padded(w.hull.lo * (1 - below), w.hull.hi * (1 + above * (1 + above)),
                     2 * blur + kFewRoundings * w.hull.hi, 2 * w.hull.hi);
      derivatives = {value, value};
    } else {
      const RangeValues::Entry& known = range_values_.On(in, u.range);
      if (!known.smooth) return false;
      value = known.value;
      derivatives = known.derivatives;
    }
    const MidRadius first(derivatives.first);
    MidRadius half_second(derivatives.second);
    half_second.centre /= 2;
    half_second.radius /= 2;
    if (!(MidRadius(value).size() + first.size() + half_second.size() + sizes < kLargestBall))
      return false;

    w.blur = RoundedUp(blur + first.size() * u.blur);
    Form::SetCurvature(half_second, u, u, w);
    Form::AddError(first, u, w);
    Form::Measure(w);
    Form::SetRange(value, w);
    // On a steep stretch the range alone says more: |f(u) - I f(u)| is at most its width.
    if (const double width = w.range.hi - w.range.lo; w.bend > 8 * kEdges * width) {
      w.centres = w.radii = {};
      w.bend = RoundedUp(width);
      w.radii.pairs[kEdges / 2][kEdges % 2] = w.bend;
    }
    return true;
  }

  const QuickProgram& program_;
  const Function* exp_ = &FunctionOf(Op::kExp);
  std::vector<Form> forms_;
  CornerValues corner_values_;
  RangeValues range_values_;
};

template <int kN>
std::unique_ptr<QuickForms> CreateFrom(const QuickProgram& program) {
  if constexpr (kN < kMaxDimension) {
    if (program.inputs > kN) return CreateFrom<kN + 1>(program);
  }
  return std::make_unique<QuickFormsIn<kN>>(program);
}

}  // namespace

std::unique_ptr<QuickForms> QuickForms::Create(const QuickProgram& program) {
  return CreateFrom<1>(program);
}

}  // namespace simplexnet
