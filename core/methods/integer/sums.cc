#include "core/methods/integer/sums.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/network/influence.h"
#include "core/status_macros.h"

namespace simplexnet::integer {
namespace {

constexpr double kLargestTotal = 0x1p61;

// Halves an axis's arguments, and keeps its cells. False if a block would have too few.
bool Halve(IntegerAxis& axis) {
  IntegerAxis half = {.width = axis.width / 2, .blocks = {}, .searched = axis.searched};
  for (const IntegerAxis::Block& block : axis.blocks) {
    if (2 * block.cells > block.end() - block.start) return false;
    half.Append(block.bits - 1, block.cells);
  }
  axis = std::move(half);
  return true;
}

class Wirer {
 public:
  Wirer(const Graph& real, const Split& split, double scale, double load)
      : wiring_(*real.wiring),
        real_ranges_(ValueRanges(real)),
        graph_{wiring_.domain, scale, {}, {}, wiring_.split} {
    for (const Split::Goal& goal : split.goals()) {
      influences_.emplace_back(real, real_ranges_, influences_.size(), goal.yardstick);
    }
    // Each argument has a floor and weights, each unit a cut and a shift, and each output weights.
    double roundings = 1;
    for (const Feed& feed : wiring_.feeds) roundings += 2.0 * feed.box.dimension() + 2;
    load_each_ = load / roundings / (split.euclidean() ? std::sqrt(influences_.size()) : 1);
    for (int a = 0; a < wiring_.domain.dimension(); ++a) {
      ranges_.push_back(
          {std::llround(wiring_.domain.lower[a]), std::llround(wiring_.domain.upper[a])});
      meanings_.push_back({});
    }
  }

  absl::Status AddUnit(IntegerUnit unit) {
    const int index = static_cast<int>(graph_.units.size());
    const int value = static_cast<int>(ranges_.size());
    const Feed& feed = wiring_.feeds[index];
    unit.summary.meaning = feed.meaning;
    for (int a = 0; a < unit.dimension(); ++a) {
      IntegerAxis& axis = unit.axes[a];
      const double room = Room([&](const Influence& of) { return of.OfArgument(index, a); });
      const auto step = [&] {
        return (feed.box.upper[a] - feed.box.lower[a]) / static_cast<double>(axis.width);
      };
      while (step() <= room && Halve(axis)) continue;
      SN_ASSIGN_OR_RETURN(axis.argument,
                          SumOf(feed.arguments[a], {feed.box.lower[a], step()}, room));
    }

    const IntegerTable& table = unit.tables[0];
    const double room =
        Room([&](const Influence& of) { return of.OfValue(value, real_ranges_[value]); }) /
        table.quantum;
    // Up to a product of 32 bits, a longer fraction costs nothing.
    const int value_bits = std::bit_width<uint64_t>(std::ranges::max(table.entries));
    unit.fraction_bits = std::min(32 - value_bits, unit.precision());
    while (CutError(unit, table) > room) ++unit.fraction_bits;
    const auto step = [&] {
      return std::ldexp(1, static_cast<int>(unit.shift - unit.fraction_bits));
    };
    while (unit.shift < unit.fraction_bits && 2 * step() <= room) ++unit.shift;
    ranges_.push_back(RangeOf(unit, table));
    meanings_.push_back({table.origin, table.quantum * step()});
    graph_.units.push_back(std::move(unit));
    return absl::OkStatus();
  }

  absl::StatusOr<IntegerGraph> Finish() && {
    for (size_t k = 0; k < influences_.size(); ++k) {
      const double room = load_each_ / influences_[k].OfOutput(Interval::Whole()).magnitude();
      SN_ASSIGN_OR_RETURN(graph_.outputs.emplace_back(),
                          SumOf(wiring_.outputs[k], {0, 1 / graph_.scale}, room));
    }
    return std::move(graph_);
  }

 private:
  // An integer i stands for origin + step * i.
  struct Meaning {
    double origin = 0, step = 1;
  };

  // How far one rounding may move something with this slope.
  double Room(absl::FunctionRef<Interval(const Influence&)> slope) const {
    double steepest = 0;
    for (const Influence& of : influences_) steepest = std::max(steepest, slope(of).magnitude());
    return load_each_ / steepest;
  }

  // The sum with the least shift that rounds `affine` to nearest, but for an error of `room`; or
  // the best one that fits.
  absl::StatusOr<IntegerSum> SumOf(const Affine& affine, Meaning result, double room) const {
    std::optional<IntegerSum> best;
    for (int shift = 0; std::ldexp(1, shift) < kLargestTotal; ++shift) {
      const double unit = std::ldexp(1, shift);
      IntegerSum sum = {.shift = shift};
      double real_bias = affine.bias - result.origin, slip = 0, error = 0.5, size = 0;
      for (const auto& [value, weight] : affine.terms) {
        const double exact = unit * weight * meanings_[value].step / result.step;
        const double whole = std::round(exact);
        const Interval range = {static_cast<double>(ranges_[value].lo),
                                static_cast<double>(ranges_[value].hi)};
        real_bias += weight * meanings_[value].origin;
        slip += (exact - whole) * range.mid();
        error += std::abs(exact - whole) * range.width() / 2;
        size += std::abs(whole) * std::max(1.0, range.magnitude());
        if (whole != 0 && size < kLargestTotal) sum.terms.push_back({value, std::llround(whole)});
      }
      const double constant = real_bias / result.step, offset = std::floor(constant);
      if (!(size + std::abs(slip) + std::abs(offset) + unit < kLargestTotal)) break;
      sum.bias = std::llround(unit * (constant - offset) + slip + (unit - 1) / 2);
      // What is shifted must not be negative.
      const int64_t carry = RangeBeforeShift(sum, ranges_).value().lo >> shift;
      sum.bias -= carry << shift;
      sum.offset = std::llround(offset) + carry;
      best = std::move(sum);
      if (error / unit * result.step <= room) break;
    }
    if (!best) return Invalid("a sum in the layered network does not fit 64 bits");
    return *std::move(best);
  }

  const Wiring& wiring_;
  std::vector<Interval> real_ranges_;
  std::vector<Influence> influences_;
  double load_each_ = 0;
  IntegerGraph graph_;
  std::vector<IntegerRange> ranges_;  // By value, as are the meanings.
  std::vector<Meaning> meanings_;
};

}  // namespace

absl::StatusOr<IntegerGraph> WithSums(const Graph& real, const Split& split,
                                      std::vector<IntegerUnit> units, double scale, double load) {
  Wirer wirer(real, split, scale, load);
  for (IntegerUnit& unit : units) SN_RETURN_IF_ERROR(wirer.AddUnit(std::move(unit)));
  return std::move(wirer).Finish();
}

}  // namespace simplexnet::integer
