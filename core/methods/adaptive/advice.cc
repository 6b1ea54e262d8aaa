#include "core/methods/adaptive/advice.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_format.h"
#include "core/methods/refinement.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// The search ends when a tolerance that fits is within this factor of one that does not.
constexpr double kPrecision = 1.15;
constexpr int kMostTrials = 24;  // Enough to halve any bracket of doubles to that.
// These trials follow the law for smooth functions. Of the later ones, every other halves the
// bracket.
constexpr int kTrustingTrials = 3;
constexpr double kMostOverrun = 1e12;  // Stands for a size that is not known.
// A relative tolerance must be below 1, and an absolute one must be finite.
constexpr double kMostRelative = 0.9, kMostAbsolute = 1e300;

double RoundedUpToTwoDigits(double x) {
  const double unit = std::pow(10, std::floor(std::log10(x)) - 1);
  return std::ceil(x / unit) * unit;
}

Task Loosened(Task task, double factor) {
  for (double& absolute : task.tolerance.absolute) absolute *= factor;
  task.tolerance.relative *= factor;
  return task;
}

// The least factor found at which `overrun_at` is at most 1. At a factor of 1 it is `overrun`.
// `unit` times the result has two digits, so the advice that is printed is one that was tried.
std::optional<double> FittingFactor(const Task& task, double overrun, double unit,
                                    absl::FunctionRef<double(double)> overrun_at,
                                    const BuildOptions& options) {
  const double largest =
      task.tolerance.relative > 0 ? kMostRelative / task.tolerance.relative : kMostAbsolute / unit;
  const double least_step = std::sqrt(kPrecision);
  double fails = 1, fits = HUGE_VAL, factor = 1;
  for (int trial = 0; trial < kMostTrials && fits > kPrecision * fails; ++trial) {
    // The count goes as tolerance^(-n/2) where the function is smooth.
    const double step = std::pow(std::min(overrun, kMostOverrun), 2.0 / task.formula.inputs());
    factor *= overrun > 1 ? std::max(step, least_step) : std::min(step, 1 / least_step);
    const bool halve = trial >= kTrustingTrials && trial % 2 == 1;
    if (fits < HUGE_VAL && (halve || factor <= fails || factor >= fits))
      factor = std::sqrt(fails) * std::sqrt(fits);
    factor = RoundedUpToTwoDigits(std::min(factor, largest) * unit) / unit;
    if (factor <= fails || factor >= fits || !options.Interrupted().ok()) break;
    overrun = overrun_at(factor);
    (overrun > 1 ? fails : fits) = factor;
  }
  return fits < HUGE_VAL ? std::optional(fits) : std::nullopt;
}

}  // namespace

absl::Status RefuseSize(const Task& task, double simplices,
                        absl::FunctionRef<double(const Task&)> size_of,
                        const BuildOptions& options) {
  const int n = task.formula.inputs(), m = task.formula.outputs();
  const double most = MostSimplices(n, m, options.limits), needed = std::max(simplices, most + 1);
  const bool plain = task.tolerance.absolute.size() == 1 && task.tolerance.relative == 0;
  const double unit = plain ? task.tolerance.absolute[0] : 1;
  const std::optional<double> factor = FittingFactor(
      task, needed / most, unit, [&](double by) { return size_of(Loosened(task, by)) / most; },
      options);
  SN_RETURN_IF_ERROR(options.Interrupted());
  return absl::ResourceExhaustedError(absl::StrFormat(
      "this tolerance needs %s simplices, and %s; %s",
      simplices > most ? absl::StrFormat("about %.2g", simplices)
                       : absl::StrFormat("more than %.0f", most),
      CheckSize(needed, n, m, options.limits).message(),
      !factor ? "it is not known what tolerance would fit"
      : plain ? absl::StrFormat("a tolerance of about %.2g would fit", unit * *factor)
              : absl::StrFormat("a tolerance about %.2g times as large would fit", *factor)));
}

}  // namespace simplexnet
