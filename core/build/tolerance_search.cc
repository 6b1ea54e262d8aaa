#include "core/build/tolerance_search.h"

#include <algorithm>
#include <cmath>

#include "core/numeric/elementary.h"

namespace simplexnet {
namespace {

constexpr int kMostTrials = 64;  // Bisection crosses all of float64 in a quarter of these.
// While all trials fall on one side, the shortest step grows by this factor each time.
constexpr double kStepGrowth = 3;
// A secant is believed within this factor of the expected exponent.
constexpr double kExponentRange = 2;
// A guess leans this share of the precision towards fitting, so that the next trial can end the
// search.
constexpr double kLean = 0.4;
constexpr double kLargestLog = 690;  // Of about 1e300.

// The same on every machine, unlike libm's.
double LogOf(double x) { return std::isinf(x) ? x : Log(Interval::Point(x)).lo; }
double ExpOf(double x) { return Exp(Interval::Point(x)).lo; }

}  // namespace

ToleranceSearch::ToleranceSearch(const Settings& settings)
    : settings_(settings), next_(LogOf(std::max(settings.start, settings.floor))) {}

std::optional<double> ToleranceSearch::Next() const {
  return next_ ? std::optional(ExpOf(*next_)) : std::nullopt;
}

void ToleranceSearch::Note(double load, double error) {
  if (!next_) return;
  Trial trial = {*next_, LogOf(load)};
  if (load > 1) {
    miss_ = trial;
  } else {
    // The same network meets any tolerance down to its error.
    trial.x = std::min(trial.x, LogOf(std::max(error, settings_.floor)));
    fit_ = trial;
    if (miss_ && miss_->x >= trial.x + settings_.precision) miss_.reset();
  }
  streak_ = last_ && (last_->y > 0) == (trial.y > 0) ? streak_ + 1 : 1;
  next_ = fit_ && miss_ ? Between(*miss_, *fit_) : Beyond(trial, last_);
  last_ = trial;
  if (++trials_ == kMostTrials) next_.reset();
}

std::optional<double> ToleranceSearch::Between(const Trial& miss, const Trial& fit) const {
  const double gap = fit.x - miss.x, near = 0.99 * settings_.precision;
  if (gap <= settings_.precision) return std::nullopt;
  if (gap <= 2 * near || streak_ > 1 || std::isinf(miss.y)) return miss.x + gap / 2;
  const double root = miss.x + gap * miss.y / (miss.y - fit.y);
  return std::clamp(root + kLean * near, miss.x + near, fit.x - near);
}

std::optional<double> ToleranceSearch::Beyond(const Trial& trial,
                                              const std::optional<Trial>& before) const {
  const double floor = LogOf(settings_.floor), near = 0.99 * settings_.precision;
  double exponent = settings_.exponent, least = near;
  const bool falls = !before || (before->y - trial.y) / (trial.x - before->x) > 0;
  if (before && std::isfinite(before->y - trial.y) && before->x != trial.x) {
    exponent = std::clamp((before->y - trial.y) / (trial.x - before->x), exponent / kExponentRange,
                          exponent * kExponentRange);
  }
  for (int i = 1; i < streak_; ++i) least *= kStepGrowth;
  if (fit_) {
    if (trial.x <= floor + near) return std::nullopt;
    return std::max(floor, trial.x + std::min(trial.y / exponent + kLean * near, -least));
  }
  if (trial.x >= (falls ? kLargestLog : LogOf(settings_.ceiling))) return std::nullopt;
  // A failure gives no load to go by.
  const double step = std::isinf(trial.y) ? least / near : trial.y / exponent + kLean * near;
  return std::min(kLargestLog, trial.x + std::max(step, least));
}

}  // namespace simplexnet
