#include "core/enclosure/limit_ranges.h"

#include <algorithm>
#include <array>

namespace simplexnet {
namespace {

// A limit at a point comes from a box of this share of the domain. The first is the most accurate,
// and the last keeps a twentieth power from underflowing.
constexpr std::array kTinyShares = {0x1p-400, 0x1p-100, 0x1p-44};
constexpr Interval kZero = {0, 0};

// The part of `bounds` that is next to x, with x.
Interval Widened(Interval x, Interval bounds, double share) {
  const double reach = std::max(share * bounds.width(), 0x1p-52 * x.magnitude());
  if (x.width() >= reach) return x;
  return Hull(x, Clamp(x + Interval{-reach, reach}, bounds));
}

}  // namespace

// Goes down to what makes the slot vanish.
void LimitRanges::FindSmall(int slot, bool through_sums) {
  for (std::vector<int> pending = {slot}; !pending.empty();) {
    slot = pending.back();
    pending.pop_back();
    const Instruction& in = program_.code[slot];
    if (seen_[slot] || !ranges_[slot].Contains(0) || in.kind == Kind::kConstant) continue;
    seen_[slot] = true;
    const bool one_sign = (ranges_[in.a] * ranges_[in.b]).lo >= 0;
    const bool through =
        in.kind == Kind::kMultiply || in.kind == Kind::kDivide || in.kind == Kind::kScale ||
        in.kind == Kind::kDivideBy || in.kind == Kind::kPow ||
        (in.kind == Kind::kAdd && through_sums && one_sign) ||
        (in.kind == Kind::kUnary && ranges_[in.a].Contains(0) && Apply(in, kZero, kZero) == kZero);
    if (through) {
      pending.push_back(in.a);
      if (in.kind != Kind::kPow) pending.push_back(in.b);
    } else if (ranges_[slot].finite()) {
      small_.push_back(slot);
    }
  }
}

// `covers_poles` is cleared if a branch that is taken only where a quantity is 0 is left out.
std::optional<Growth> LimitRanges::Step(const Instruction& in, bool& covers_poles) const {
  const std::optional<Growth>&a = growths_[in.a], &b = growths_[in.b];
  if (in.kind == Kind::kIf) {
    const std::optional<Growth>& condition = growths_[in.condition];
    if (!condition) return std::nullopt;
    const Interval range = condition->range();
    if (in.strict ? range.lo > 0 : range.lo >= 0) return a;
    if (in.strict ? range.hi <= 0 : range.hi < 0) return b;
    if (a && b) return Hull(*a, *b);
    if (condition->factor.Contains(0)) return std::nullopt;
    const std::optional<Growth>& taken = condition->factor.lo > 0 ? a : b;
    covers_poles &= !taken;
    return taken;
  }
  if (in.site == nullptr) return a && b ? Apply(in, *a, *b) : std::nullopt;
  const CallSite& site = *in.site;
  if (!std::ranges::all_of(site.slots, [&](int slot) { return growths_[slot].has_value(); }))
    return std::nullopt;
  const ArgumentBox box = site.Gather([&](int slot) { return growths_[slot]->range(); });
  const Interval range = site.call->Range(site.Used(box));
  return IsDefinedOn(site, box, range) ? std::optional(Growth{range}) : std::nullopt;
}

bool LimitRanges::RunCase(std::span<const Small> smalls, bool& covers_poles) {
  // A quantity that may be 0 on an open set gives no limit there. It must give a value by the
  // arithmetic of infinity alone, as exp(-1/0) does.
  const bool plain =
      std::ranges::any_of(smalls, [&](const Small& small) { return !facts_[small.slot].thin; });
  for (int slot = 0; slot < program_.size(); ++slot) {
    const Instruction& in = program_.code[slot];
    std::optional<Growth>& growth = growths_[slot];
    const bool leaf = in.kind == Kind::kInput || in.kind == Kind::kConstant;
    growth = leaf ? Growth{ranges_[slot]} : Step(in, covers_poles);
    if (growth && plain && !leaf && in.kind != Kind::kIf && in.site == nullptr &&
        MayBeIndeterminate(in, growths_[in.a]->range(), growths_[in.b]->range())) {
      growth.reset();
    }
    const auto small = std::ranges::find(smalls, slot, &Small::slot);
    if (!growth || small == smalls.end()) continue;
    growth = {Interval::Point(small->reach)};
    std::fill_n(growth->exponents.begin(), small - smalls.begin() + 1, Interval{1, 1});
  }
  return std::ranges::all_of(program_.outputs, [&](int slot) {
    return growths_[slot] && growths_[slot]->range().finite();
  });
}

bool LimitRanges::EncloseOnce(bool through_sums, double tiny, std::vector<Interval>& values) {
  const std::vector<int> tried = std::exchange(small_, {});
  seen_.assign(program_.size(), false);
  for (const Instruction& in : program_.code) {
    if (const int argument = PoleArgument(in); argument >= 0) FindSmall(argument, through_sums);
  }
  std::ranges::sort(small_);
  const int count = static_cast<int>(small_.size());
  if (count == 0 || count > Growth::kQuantities || small_ == tried) return false;
  for (const int slot : small_) {
    const Interval all = facts_[slot].range;
    // The sign of 1/0 must be known where a value stays at 0.
    if (!facts_[slot].thin && all.lo < 0 && all.hi > 0) return false;
    if (ranges_[slot] == kZero) ranges_[slot] = Clamp({-tiny, tiny}, all);
    if (ranges_[slot] == kZero) return false;
  }
  values.assign(program_.outputs.size(), {HUGE_VAL, -HUGE_VAL});
  int cases = 0, covering = 0;
  do {
    for (int signs = 0; signs < 1 << count; ++signs) {
      std::array<Small, Growth::kQuantities> storage;
      const std::span<Small> smalls = std::span(storage).first(count);
      for (int j = 0; j < count; ++j) {
        const Interval range = ranges_[small_[j]];
        smalls[j] = {small_[j], (signs >> j & 1) != 0 ? range.lo : range.hi};
      }
      if (std::ranges::count(smalls, 0, &Small::reach) > 0) continue;
      bool covers_poles = true;
      if (!RunCase(smalls, covers_poles)) return false;
      ++cases;
      covering += static_cast<int>(covers_poles);
      for (size_t k = 0; k < values.size(); ++k)
        values[k] = Hull(values[k], growths_[program_.outputs[k]]->range());
    }
  } while (std::ranges::next_permutation(small_).found);
  return covering >= (count == 1 ? 1 : cases);
}

bool LimitRanges::Enclose(std::span<const Interval> box, std::span<Interval> values) {
  std::vector<Interval> widened, last, found, best(program_.outputs.size(), Interval::Whole());
  for (const double share : kTinyShares) {
    last.swap(widened);
    widened.clear();
    for (size_t a = 0; a < box.size(); ++a) widened.push_back(Widened(box[a], bounds_[a], share));
    if (widened == last) continue;
    FillRanges(program_, widened, ranges_);
    small_.clear();
    for (const bool through_sums : {false, true}) {
      if (EncloseOnce(through_sums, share, found))
        std::ranges::transform(best, found, best.begin(), Intersect);
    }
    if (!best[0].finite()) continue;
    if (std::ranges::any_of(best, &Interval::empty)) return false;
    std::ranges::copy(best, values.begin());
    return true;
  }
  return false;
}

}  // namespace simplexnet
