#include "core/methods/layered/fit.h"

#include <algorithm>
#include <cmath>

#include "core/methods/adaptive/adaptive.h"
#include "core/network/influence.h"
#include "core/status_macros.h"

namespace simplexnet::layered {
namespace {

// A radius is taken once it is this near to the largest that would do.
constexpr double kNearEnough = 0.8, kGuessAbove = 1.1;
constexpr int kRadiusSteps = 6;
// A unit that is constant still has a band of this share of its size.
constexpr double kLeastCap = 1e-9;

// The steps by which a share grows until its band holds the unit's jumps and rounding.
constexpr double kRaise = 1.5, kLeastRaisedShare = 0.02, kLargestRaisedShare = 0.9;

// How far one unit's value may be off.
class Band {
 public:
  Band(std::span<const Influence> influences, int value, Interval range, double share)
      : influences_(influences),
        value_(value),
        share_(share),
        cap_(std::max(range.width(), kLeastCap * (range.magnitude() + kLeastCap))),
        slopes_(influences.size()),
        reaches_(influences.size()) {}

  // The influence must be taken over the band itself: radius * influence(values +- radius) <=
  // share.
  double Radius(Interval values) {
    // The values before were near, so one trial just above their radius mostly settles it.
    const double guess = std::min(cap_, kGuessAbove * last_);
    last_ = std::min(guess, Allowed(values + Interval{-guess, guess}));
    if (last_ == cap_ || (kNearEnough * guess < last_ && last_ < guess)) return last_;
    return last_ = Search(values);
  }

  const std::vector<double>& reaches() const { return reaches_; }

 private:
  double Search(Interval values) {
    double most = std::min(cap_, Allowed(values)), radius = 0, trial = most;
    for (int step = 0; step < kRadiusSteps && radius < kNearEnough * most; ++step) {
      const double allowed = Allowed(values + Interval{-trial, trial});
      radius = std::max(radius, std::min(trial, allowed));
      if (allowed < trial) most = trial;
      trial = radius > 0 ? std::sqrt(radius) * std::sqrt(most) : trial / 16;
    }
    return radius;
  }

  double Allowed(Interval values) {
    for (size_t k = 0; k < slopes_.size(); ++k) {
      slopes_[k] = influences_[k].OfValue(value_, values).magnitude();
    }
    const double steepest = std::ranges::max(slopes_);
    for (size_t k = 0; k < slopes_.size() && std::isnormal(steepest); ++k) {
      reaches_[k] = std::max(reaches_[k], slopes_[k] / steepest);
    }
    return share_ / steepest;
  }

  std::span<const Influence> influences_;
  int value_;
  double share_, cap_, last_ = 0;
  std::vector<double> slopes_, reaches_;
};

absl::StatusOr<UnitFit> FitMesh(const Task& task, double most_simplices, BuildOptions options) {
  options.on_progress = nullptr;
  options.limits.max_simplices = std::max<int64_t>(1, std::llround(most_simplices));
  if (!(task.tolerance.absolute[0] > 0)) return Invalid("needs more digits than float64 has");
  const absl::StatusOr<ProvenMap> proven = BuildAdaptive(task, options);
  if (absl::IsInvalidArgument(proven.status())) {
    return Invalid("has no mesh (with its arguments as x, y and z, ", proven.status().message(),
                   ")");
  }
  SN_RETURN_IF_ERROR(proven.status());
  return UnitFit{proven->map(), static_cast<double>(proven->map().mesh.simplex_count())};
}

std::vector<Interval> ExpectedRanges(const Layout& layout, const std::vector<double>& shares,
                                     const Fit* earlier) {
  std::vector<Interval> ranges = layout.ranges;
  for (size_t i = 0; earlier != nullptr && i < shares.size(); ++i) {
    Interval& range = ranges[layout.wiring.domain.dimension() + i];
    const auto [least, most] = std::ranges::minmax(earlier->units[i].map.values);
    const double scale = std::min(1.0, shares[i] / earlier->shares[i]);
    range = {range.lo - scale * std::max(0.0, range.lo - least),
             range.hi + scale * std::max(0.0, most - range.hi)};
  }
  return ranges;
}

}  // namespace

double Fit::demand() const {
  double sum = 0;
  for (const UnitFit& unit : units) sum += unit.demand;
  return sum;
}

int64_t Fit::simplex_count() const {
  int64_t sum = 0;
  for (const UnitFit& unit : units) sum += static_cast<int64_t>(unit.map.mesh.simplex_count());
  return sum;
}

absl::StatusOr<Fit> FitUnits(const Layout& layout, std::vector<double> shares,
                             const FitOptions& fit_options, const BuildOptions& options) {
  const Wiring& wiring = layout.wiring;
  const std::vector<Interval> ranges = ExpectedRanges(layout, shares, fit_options.earlier);
  std::vector<Influence> influences;
  for (const Split::Goal& goal : layout.split.goals()) {
    influences.emplace_back(wiring, ranges, static_cast<int>(influences.size()), goal.yardstick);
  }
  const int count = static_cast<int>(shares.size());
  Fit fit = {std::vector<UnitFit>(count), std::move(shares),
             std::vector<std::vector<double>>(count), std::vector<double>(count)};
  double left = fit_options.most_simplices;
  for (int i = count - 1; i >= 0; --i) {
    const Box& box = wiring.feeds[i].box;
    const int value = wiring.domain.dimension() + i;
    const auto fit_unit = [&]() -> absl::StatusOr<UnitFit> {
      Band band(influences, value, layout.ranges[value], fit.shares[i]);
      const auto radius = [&](Interval values) { return band.Radius(values); };
      if (box.dimension() > 1) fit.tolerances[i] = radius(ranges[value]);
      absl::StatusOr<UnitFit> unit =
          box.dimension() > 1
              ? FitMesh({layout.functions[i], box, {{fit.tolerances[i]}}}, left, options)
              : FitLine({layout.functions[i],
                         {box.lower[0], box.upper[0]},
                         radius,
                         fit_options.accuracy,
                         left},
                        options);
      if (unit.ok() && fit_options.finish != nullptr) {
        const auto same = [&](Interval values) {
          return box.dimension() > 1 ? fit.tolerances[i] : radius(values);
        };
        SN_ASSIGN_OR_RETURN(
            unit->map, fit_options.finish->Refit({i, layout.functions[i], box, same, unit->map}));
      }
      fit.reaches[i] = band.reaches();
      return unit;
    };
    absl::StatusOr<UnitFit> unit = fit_unit();
    while (absl::IsInvalidArgument(unit.status()) && fit.shares[i] < kLargestRaisedShare) {
      fit.shares[i] =
          std::min(kLargestRaisedShare, std::max(kRaise * fit.shares[i], kLeastRaisedShare));
      unit = fit_unit();
    }
    SN_RETURN_IF_ERROR(options.Interrupted());
    if (!unit.ok()) {
      const bool large = absl::IsResourceExhausted(unit.status());
      return absl::Status(unit.status().code(),
                          absl::StrCat("the part ", wiring.feeds[i].meaning, " ",
                                       large ? "costs too much" : unit.status().message()));
    }
    left -= unit->demand;
    for (Influence& influence : influences) influence.Add(i, unit->map);
    fit.units[i] = *std::move(unit);
  }
  return fit;
}

}  // namespace simplexnet::layered
