#include "core/enclosure/root_finder.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/formula/expansion.h"
#include "core/numeric/interrupt_scope.h"

namespace simplexnet {
namespace {

// Enough to halve a bracket down to float64's resolution at several places.
constexpr int kMostStretches = 600;
// A few milliseconds of halving the parameters.
constexpr int kMostParts = 400;
// Bisection alone would need 53 steps for each factor of 1e16 in the bracket.
constexpr int kMostSteps = 200;
// An end such as pi is rounded, and so is the end of the domain at which the solution reaches it. A
// solution may pass an end by this share of that end.
constexpr double kEndSlack = 0x1p-46;

constexpr Verdict kUnproven = {Doubt::kEdge, "root"};
constexpr Verdict kNoSolution = {Doubt::kUndefined, "root, with no solution in its bracket,"};
constexpr Verdict kSeveral = {Doubt::kUndefined, "root, with several solutions in its bracket,"};
constexpr Verdict kNoBracket = {Doubt::kUndefined, "root, with a bracket that is not lo < hi,"};

int SignOf(Interval y) { return static_cast<int>(y.lo > 0) - static_cast<int>(y.hi < 0); }

bool IsRounded(Interval end) { return end.width() <= kEndSlack * end.magnitude(); }

// The hull of an output over all branches, or Whole if it may be undefined.
template <size_t kCount>
std::array<Interval, kCount> Outputs(Machine<RangesOnly>& machine, const Program& program,
                                     std::span<const Interval> box) {
  std::array<Interval, kCount> hulls;
  hulls.fill({HUGE_VAL, -HUGE_VAL});
  const Verdict verdict = machine.Explore({box}, [&] {
    for (size_t k = 0; k < kCount; ++k)
      hulls[k] = Hull(hulls[k], machine.range(program.outputs[k]));
  });
  if (!verdict.defined() || hulls[0].empty()) hulls.fill(Interval::Whole());
  return hulls;
}

}  // namespace

RootProgram::RootProgram(const Root& root)
    : equation(root.equation),
      bracket(root.bracket),
      equation_narrower(equation),
      bracket_narrower(bracket),
      continuous(BranchesMeet(root.equation)) {}

RootFinder::RootFinder(const RootProgram& program)
    : program_(program),
      values_(program.equation, program.equation_narrower),
      ends_(program.bracket, program.bracket_narrower),
      tangents_(program.equation, program.equation_narrower),
      jets_(program.equation, program.equation_narrower),
      inputs_(program.equation.inputs) {}

Interval RootFinder::ValueOn(Interval t) {
  InterruptScope::StopIfInterrupted();
  inputs_[0] = t;
  return Outputs<1>(values_, program_.equation, inputs_)[0];
}

// Whole where g may jump. `value` is Whole where it may be undefined.
Interval RootFinder::SlopeOn(Interval t, Interval& value, bool& analytic) {
  inputs_[0] = t;
  const int output = program_.equation.outputs[0];
  Interval slope = value = {HUGE_VAL, -HUGE_VAL};
  tangents_.model().TakeAnalytic();
  const Verdict verdict = tangents_.Explore({inputs_}, [&] {
    value = Hull(value, tangents_.range(output));
    slope = Hull(slope, tangents_.model().slope(output));
  });
  analytic = tangents_.model().TakeAnalytic() && verdict.doubt == Doubt::kNone;
  if (!verdict.defined() || value.empty()) return value = Interval::Whole();
  return verdict.doubt == Doubt::kNone || program_.continuous ? slope : Interval::Whole();
}

Interval RootFinder::CentredSlope(std::span<const Interval> inputs) {
  const int output = program_.equation.outputs[0];
  std::vector<Interval> middle(inputs.begin(), inputs.end());
  middle[0] = Interval::Point(inputs[0].mid());
  Interval slope = Interval::Whole(), curvature = slope;
  jets_.Explore({inputs}, [&] { curvature = jets_.model().hessian(output)[0].interval(); });
  if (!curvature.finite()) return slope;
  jets_.Explore({middle}, [&] { slope = jets_.model().gradient(output)[0].interval(); });
  return slope + curvature * (inputs[0] - middle[0]);
}

// The sign of g on all of `inputs_`, by halving them, or 0. It must be `wanted` unless that is 0.
// An option's price needs this at a small volatility, where it hangs steeply on one parameter.
int RootFinder::SignByParts(int wanted) {
  const auto value = [&] { return Outputs<1>(values_, program_.equation, inputs_)[0]; };
  if (const int sign = SignOf(value()); sign != 0) return sign == -wanted ? 0 : sign;
  if (--parts_ < 0) return 0;
  // The input that widens g the most by itself is halved.
  const std::vector<Interval> whole = inputs_;
  for (Interval& side : inputs_) side = Interval::Point(side.mid());
  int sign = SignOf(value());
  if (sign == -wanted) sign = 0;
  size_t axis = 0;
  double widest = 0;
  for (size_t a = 0; a < whole.size() && sign != 0; ++a) {
    const Interval centre = std::exchange(inputs_[a], whole[a]);
    if (const double width = value().width(); width > widest) widest = width, axis = a;
    inputs_[a] = centre;
  }
  inputs_ = whole;
  const Interval side = whole[axis];
  for (const Interval half : {Interval{side.lo, side.mid()}, Interval{side.mid(), side.hi}}) {
    inputs_[axis] = half;
    if (sign != 0) sign = SignByParts(sign);
  }
  inputs_[axis] = side;
  return sign;
}

// Appends stretches that cover t, from left to right. False if some part is left out.
bool RootFinder::Survey(Interval t) {
  if (--budget_ < 0) return false;
  InterruptScope::StopIfInterrupted();
  Interval value;
  bool analytic = false;
  Interval slope = SlopeOn(t, value, analytic);
  if (SignOf(value) != 0) {
    stretches_.push_back({t, SignOf(value)});
    return true;
  }
  if (slope.lo < 0 && slope.hi > 0 && slope.finite())
    slope = Intersect(slope, CentredSlope(inputs_));
  if (slope.lo >= 0 || slope.hi <= 0) {
    const int direction = slope.lo >= 0 ? 1 : -1;
    const Interval first = ValueOn(Interval::Point(t.lo)), last = ValueOn(Interval::Point(t.hi));
    // An analytic function that is monotone and not constant has no flat stretch.
    const int sign = SignOf(Hull(first, last));
    if (sign != 0 || SignOf(slope) != 0 || (analytic && SignOf(last - first) != 0)) {
      stretches_.push_back({t, sign, direction});
      return true;
    }
  }
  // The probe avoids the round numbers at which an equation is often singular.
  const double middle = t.mid(), probe = std::lerp(t.lo, t.hi, std::numbers::inv_pi);
  if (middle == t.lo || middle == t.hi) return false;
  const bool too_wide =
      SlopeOn(Interval::Point(probe), value, analytic).Contains(0) && value.Contains(0);
  int sign = slope.finite() ? SignOf(ValueOn(Interval::Point(middle)) + slope * (t - middle)) : 0;
  if (sign == 0 && too_wide) {
    inputs_[0] = t;
    sign = SignByParts(0);
  }
  if (sign != 0) stretches_.push_back({t, sign});
  if (sign != 0 || too_wide) return sign != 0;
  const bool left = Survey({t.lo, middle});
  return Survey({middle, t.hi}) && left;
}

// g is strictly monotone on t, so a place where it has a sign for the whole box bounds the
// solution.
Interval RootFinder::Narrow(Interval t, int direction) {
  const auto visit = [&](double at) {
    const Interval y = direction * ValueOn(Interval::Point(at));
    if (y.hi <= 0) t.lo = at;
    if (y.lo >= 0) t.hi = at;
    return y;
  };
  // The secant method, with bisection where it does not halve its steps, finds a place with no
  // sign.
  double before = t.lo, at = t.hi, step = HUGE_VAL, slope = 0;
  Interval y_before = visit(before), y = t.lo < t.hi ? visit(at) : y_before;
  if (y_before.Contains(0)) std::swap(before, at), std::swap(y_before, y);
  for (int k = 0; k < kMostSteps; ++k) {
    slope = (y.mid() - y_before.mid()) / (at - before);
    if (y.Contains(0) || NextUp(t.lo) >= t.hi) break;
    double next = at - y.mid() / slope;
    if (next == at) next = y.lo > 0 ? NextDown(at) : NextUp(at);
    if (!(next > t.lo && next < t.hi && std::abs(next - at) < step)) next = t.mid();
    step = k % 2 == 0 ? step : std::abs(at - before) / 2;
    before = std::exchange(at, next);
    y_before = std::exchange(y, visit(at));
  }
  if (!y.Contains(0)) return t;
  // From there each side steps out until g has a sign, and then back in.
  for (const int side : {-1, 1}) {
    double& end = side < 0 ? t.lo : t.hi;
    double inner = at;
    double reach = std::abs((side < 0 ? y.hi : y.lo) / slope) * 1.125 + 0x1p-52 * std::abs(at);
    reach = std::max(reach, 0x1p-1000);
    while (side * (end - at) > reach) {
      if (visit(at + side * reach).Contains(0)) inner = at + side * reach;
      reach *= 4;
    }
    for (int k = 0; k < 3 && inner != at; ++k) {
      const double middle = 0.5 * inner + 0.5 * end;
      if (visit(middle).Contains(0)) inner = middle;
    }
  }
  return t;
}

RootFinder::Result RootFinder::FindBetween(Interval lower, Interval upper) {
  const Interval bracket = Hull(lower, upper);
  stretches_.clear();
  budget_ = kMostStretches;
  parts_ = kMostParts;
  const bool complete = Survey(bracket);

  // Each change of sign is a solution, unless g jumps there.
  const Interval first = ValueOn(lower), last = ValueOn(upper);
  int crossings = 0, clusters = 0, direction = 0;
  bool monotone = true;
  Interval cluster = {HUGE_VAL, -HUGE_VAL};
  for (const Stretch& stretch : stretches_) {
    if (stretch.sign != 0) continue;
    clusters += static_cast<int>(stretch.t.lo != cluster.hi);
    monotone &= direction != -stretch.direction;
    direction = stretch.direction;
    cluster = Hull(cluster, stretch.t);
  }
  if (complete && clusters == 1 && monotone && (direction * first).hi <= 0 &&
      (direction * last).lo >= 0) {
    return {{}, Narrow(cluster, direction)};
  }
  if (complete && clusters == 0) return {kNoSolution, bracket};
  double counted = -HUGE_VAL;  // The last solution that was counted at the end of a stretch.
  for (const Stretch& stretch : stretches_) {
    if (stretch.sign != 0 || stretch.t.lo < lower.hi - kEndSlack * lower.magnitude() ||
        stretch.t.hi > upper.lo + kEndSlack * upper.magnitude()) {
      continue;
    }
    const Interval start = stretch.direction * ValueOn(Interval::Point(stretch.t.lo));
    const Interval end = stretch.direction * ValueOn(Interval::Point(stretch.t.hi));
    if (start.hi > 0 || end.lo < 0 || (start.hi == 0 && stretch.t.lo == counted)) continue;
    ++crossings;
    if (end.lo == 0) counted = stretch.t.hi;
  }
  return {crossings > 1 ? kSeveral : kUnproven, bracket};
}

RootFinder::Result RootFinder::Find(std::span<const Interval> box) {
  std::ranges::copy(box, inputs_.begin() + 1);
  const auto [lower, upper] = Outputs<2>(ends_, program_.bracket, inputs_);
  if (lower.lo > upper.hi) return {kNoBracket, Hull(lower, upper)};
  if (!lower.finite() || !upper.finite() || lower.hi > upper.lo)
    return {kUnproven, Hull(lower, upper)};
  const Result exact = FindBetween(lower, upper);
  if (exact.verdict.defined()) return exact;
  // Only an end at which g may be 0 is moved.
  const auto moved = [&](Interval end, double side) {
    const Interval outside = end + side * kEndSlack * end.magnitude();
    return IsRounded(end) && ValueOn(Hull(end, outside)).Contains(0) ? outside : end;
  };
  const Interval below = moved(lower, -1), above = moved(upper, 1);
  return below == lower && above == upper ? exact : FindBetween(below, above);
}

}  // namespace simplexnet
