#include "core/enclosure/slot_facts.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numbers>

namespace simplexnet {
namespace {

// Inputs share a bit if there are more of them, which proves less.
using Inputs = std::bitset<256>;

bool IsArithmetic(Kind kind) {
  return kind == Kind::kAdd || kind == Kind::kSubtract || kind == Kind::kMultiply ||
         kind == Kind::kDivide;
}

// Whether an instruction is defined on these ranges, apart from the zeros of its PoleArgument.
bool InDomain(const Instruction& in, Interval a, Interval b, Interval result) {
  switch (in.kind) {
    case Kind::kUnary:
      return in.function->domain.Contains(a) &&
             (PoleArgument(in) >= 0 || !in.function->MayHavePole(a, result));
    case Kind::kPow:
      return a.lo >= 0;
    case Kind::kXlogy:
      return b.lo >= 0;
    default:
      return true;
  }
}

// Whether it is also analytic there, or a quotient of such functions.
bool IsMeromorphic(const Instruction& in, Interval a, Interval b) {
  // A pole of the base is a branch point, and one of the exponent an essential singularity.
  if (in.kind == Kind::kPow) return a.lo > 0 && a.finite() && b.finite();
  if (in.kind != Kind::kUnary)
    return IsArithmetic(in.kind) || in.kind == Kind::kScale || in.kind == Kind::kDivideBy;
  if (in.function == &kAbsFunction || in.function == &FunctionOf(Op::kCbrt)) return !a.Contains(0);
  return a.finite() && a.lo > in.function->domain.lo && a.hi < in.function->domain.hi;
}

// A point of the box that is unlikely to be special.
std::vector<Interval> PointOf(std::span<const Interval> box, double seed) {
  std::vector<Interval> point;
  for (const Interval side : box) {
    seed = std::fmod(seed + std::numbers::phi, 1);
    point.push_back(Clamp(Interval::Point(std::lerp(side.lo, side.hi, seed)), side));
  }
  return point;
}

}  // namespace

int PoleArgument(const Instruction& in) {
  if (in.kind == Kind::kDivide || in.kind == Kind::kXlogy) return in.b;
  if (in.kind == Kind::kPow) return in.a;
  if (in.kind != Kind::kUnary) return -1;
  const bool at_end = in.function->poles == Poles::kAtEnds && in.function->domain == kNotNegative;
  return at_end || in.function->poles == Poles::kAtZero ? in.a : -1;
}

bool IsDefinedOn(const CallSite& site, const ArgumentBox& box, Interval range) {
  for (int k = 0; k < site.call->arguments(); ++k) {
    const Function* function = site.call->Domain(k);
    if (function != nullptr &&
        (!function->domain.Contains(box[k]) || function->MayHavePole(box[k], range))) {
      return false;
    }
  }
  return site.call->Check(site.Used(box)).defined();
}

void FillRanges(const Program& program, std::span<const Interval> box,
                std::vector<Interval>& ranges) {
  ranges.resize(program.size());
  for (int slot = 0; slot < program.size(); ++slot) {
    const Instruction& in = program.code[slot];
    ranges[slot] = in.kind == Kind::kInput ? box[in.axis]
                   : in.site != nullptr    ? in.site->Range([&](int a) { return ranges[a]; })
                                           : Apply(in, ranges[in.a], ranges[in.b]);
    if (in.not_negative) ranges[slot] = Clamp(ranges[slot], kNotNegative);
  }
}

std::vector<SlotFacts> FindFacts(const Program& program, std::span<const Interval> box) {
  std::vector<Interval> ranges, here, there;
  FillRanges(program, box, ranges);
  FillRanges(program, PointOf(box, std::numbers::inv_pi), here);
  FillRanges(program, PointOf(box, std::numbers::ln2), there);
  std::vector<SlotFacts> facts(program.size());
  std::vector<Inputs> inputs(program.size());
  std::vector<bool> meromorphic(program.size(), true);
  for (int slot = 0; slot < program.size(); ++slot) {
    const Instruction& in = program.code[slot];
    SlotFacts& own = facts[slot] = {ranges[slot], true, true, in.kind == Kind::kInput};
    if (in.kind == Kind::kInput) inputs[slot].set(in.axis % Inputs().size());
    if (in.kind == Kind::kInput || in.kind == Kind::kConstant) continue;
    const SlotFacts &a = facts[in.a], &b = facts[in.b];
    const int third = in.kind == Kind::kIf ? in.condition : in.a, pole = PoleArgument(in);
    const bool inside =
        in.site == nullptr
            ? InDomain(in, a.range, b.range, own.range)
            : std::ranges::all_of(in.site->slots, [&](int k) { return facts[k].regular; }) &&
                  IsDefinedOn(*in.site, in.site->Gather([&](int k) { return ranges[k]; }),
                              own.range);
    const bool may_have_pole = pole >= 0 && ranges[pole].Contains(0);
    own.regular = inside && a.regular && b.regular && facts[third].regular && !may_have_pole;
    own.dense =
        inside && a.dense && b.dense && facts[third].dense && (!may_have_pole || facts[pole].thin);
    inputs[slot] = inputs[in.a] | inputs[in.b] | inputs[third];
    if (in.site != nullptr) inputs[slot].set();
    meromorphic[slot] =
        own.dense && meromorphic[in.a] && meromorphic[in.b] && IsMeromorphic(in, a.range, b.range);

    // A meromorphic function that is constant on an open set is so everywhere.
    own.thin = meromorphic[slot] && Intersect(here[slot], there[slot]).empty();
    if (in.kind == Kind::kUnary) {
      // Every function but u^0 has isolated level points, unless its argument is clamped.
      const bool is_one = in.function == &PowerFunction({0, 0}) && in.constant == Interval{0, 0};
      own.thin |= a.thin && inside && !is_one;
    } else if (in.kind == Kind::kScale || in.kind == Kind::kDivideBy) {
      own.thin |= a.thin && !in.constant.Contains(0);
    } else if (IsArithmetic(in.kind) && (inputs[in.a] & inputs[in.b]).none()) {
      // One argument moves while the other stands still.
      const bool sum = in.kind == Kind::kAdd || in.kind == Kind::kSubtract;
      own.thin |= (a.thin && (sum || b.thin || !b.range.Contains(0))) ||
                  (b.thin && (sum || !a.range.Contains(0)));
    }
  }
  return facts;
}

bool PolesAreThin(const Program& program, std::span<const Interval> box) {
  const std::vector<SlotFacts> facts = FindFacts(program, box);
  return std::ranges::all_of(program.code, [&](const Instruction& in) {
    const int pole = PoleArgument(in);
    return pole < 0 || facts[pole].thin || !facts[pole].range.Contains(0);
  });
}

}  // namespace simplexnet
