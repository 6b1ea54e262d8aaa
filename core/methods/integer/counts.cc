#include "core/methods/integer/counts.h"

#include <algorithm>
#include <cmath>

#include "core/domain/chart.h"
#include "core/proof/shape.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::integer {
namespace {

constexpr size_t kSurveyPoints = 1024;
// Widths of a band, in counts. Rounding takes 1. The first leaves a little for the table, and the
// second as much again.
constexpr double kLeastWidth = 1.05, kGoodWidth = 2;
// Of a value and of its limit: more than the enclosure at a point usually adds.
constexpr double kOfValue = 0x1p-46, kOfLimit = 0x1p-24;

}  // namespace

Counts::Counts(const IntegerRequest& request, bool exhaustive, const BuildOptions& options)
    : request_(request),
      options_(options),
      exhaustive_(exhaustive),
      n_(request.task.formula.inputs()),
      m_(request.task.formula.outputs()),
      sampler_(request.task.formula),
      allowance_(request.task.tolerance, static_cast<int>(m_)),
      ranges_(m_, {HUGE_VAL, -HUGE_VAL}) {}

absl::StatusOr<Counts> Counts::Survey(const IntegerRequest& request, bool exhaustive,
                                      const BuildOptions& options) {
  Counts counts(request, exhaustive, options);
  const Box& box = std::get<Box>(request.task.domain);
  std::vector<double> points = SamplePoints(box, kSurveyPoints);
  for (double& x : points) x = std::round(x) + 0.0;
  points.insert(points.begin(), box.upper.begin(), box.upper.end());
  points.insert(points.begin(), box.lower.begin(), box.lower.end());
  std::vector<Interval> bands(points.size() / counts.n_ * counts.m_);
  SN_RETURN_IF_ERROR(counts.Bands(points, bands));
  return counts;
}

absl::Status Counts::Bands(std::span<const double> points, std::span<Interval> bands) {
  SN_RETURN_IF_ERROR(options_.Interrupted());
  SN_RETURN_IF_ERROR(Find(points, bands));
  return Judge(points, bands);
}

absl::Status Counts::Find(std::span<const double> points, std::span<Interval> bands) {
  values_.resize(bands.size());
  sampler_.Sample(points, values_);
  // The outputs of a group share its limit equally.
  const double part = request_.scale * (1 - kOfLimit) / std::sqrt(allowance_.group_size());
  std::array<double, kMaxOutputs> limits;
  for (size_t i = 0; i < bands.size() / m_; ++i) {
    const std::span<Interval> row = bands.subspan(i * m_, m_);
    for (size_t k = 0; k < m_; ++k) {
      row[k] = Interval::Point(values_[i * m_ + k]);
      if (!row[k].finite()) {
        return Invalid("the formula is undefined or overflows at ", Place(points.subspan(i * n_)));
      }
    }
    allowance_.Limits(row, limits);
    for (size_t k = 0; k < m_; ++k) {
      const double y = row[k].lo * request_.scale, slack = kOfValue * std::abs(y);
      const double limit = part * limits[k / allowance_.group_size()];
      row[k] = {y - (allowance_.side() == Side::kAbove ? 0 : limit) + slack,
                y + (allowance_.side() == Side::kBelow ? 0 : limit) - slack};
      if (request_.keep_shape && !ranges_[k].Contains(y))
        extremes_.insert(extremes_.end(), &points[i * n_], &points[i * n_] + n_);
      ranges_[k] = Hull(ranges_[k], Interval::Point(y));
      narrowest_ = std::min(narrowest_, row[k].hi - row[k].lo);
    }
  }
  return absl::OkStatus();
}

absl::Status Counts::Judge(std::span<const double> points, std::span<const Interval> bands) const {
  for (size_t i = 0; i < bands.size(); ++i) {
    const auto [lo, hi] = bands[i];
    const char* fault = nullptr;
    if (!(lo < INT32_MAX && hi > INT32_MIN && bands[i].finite())) {
      fault = "the value does not fit int32_t";
    } else if (exhaustive_ ? std::ceil(lo) > hi : hi - lo < kLeastWidth) {
      fault = "rounding to whole counts leaves no room in the tolerance";
    }
    if (fault == nullptr) continue;
    return Invalid("with a scale of ", FormatNumber(request_.scale), ", ", fault, " at ",
                   Place(points.subspan(i / m_ * n_)), Advice());
  }
  return absl::OkStatus();
}

absl::StatusOr<IntegerRange> Counts::WholeRange(int output) const {
  SN_ASSIGN_OR_RETURN(const std::vector<Interval> ranges,
                      Shape::RangesAt(request_.task, extremes_, options_));
  const Interval least = Interval::Point(ranges[output].lo) * request_.scale;
  const Interval greatest = Interval::Point(ranges[output].hi) * request_.scale;
  const double lo = std::max<double>(std::ceil(least.hi), INT32_MIN);
  const double hi = std::min<double>(std::floor(greatest.lo), INT32_MAX);
  if (lo > hi) {
    return Invalid("with a scale of ", FormatNumber(request_.scale),
                   ", no whole count lies in the ",
                   "function's range, so its shape cannot be kept");
  }
  return IntegerRange{std::llround(lo), std::llround(hi)};
}

absl::Status Counts::Refusal(std::span<const double> point) const {
  return Invalid("no integer table could be proven", point.empty() ? "" : " near " + Place(point),
                 narrowest_ < kGoodWidth * (1 - 2 * kOfLimit)
                     ? Advice()
                     : "; the formula may jump or lose its digits there");
}

std::string Counts::Place(std::span<const double> point) const {
  return FormatPoint(request_.task.formula.variables(), point.first(n_));
}

std::string Counts::Advice() const {
  const Tolerance& tolerance = request_.task.tolerance;
  double largest = 0, width = narrowest_ / request_.scale;
  for (size_t k = 0; k < m_; ++k) {
    largest = std::max(largest, ranges_[k].magnitude() / request_.scale);
    if (!ranges_[k].Contains(0.0)) continue;
    // Between the points so far, a relative tolerance may have nothing left.
    const double limit = tolerance.absolute[k / allowance_.group_size()];
    width = std::min(width, (tolerance.side == Side::kBoth ? 2 : 1) * limit /
                                std::sqrt(allowance_.group_size()));
  }
  const auto power_below = [](double x) { return std::ldexp(1, std::ilogb(x)); };
  constexpr double kUnseenPeak = 1.05;
  const double least = 2 * power_below(kGoodWidth * (1 - 4 * kOfLimit) / width);
  const double most = power_below(INT32_MAX / (kUnseenPeak * largest + width));
  if (!(width > 0 && least <= most)) {
    return absl::StrCat("; no scale would do in 32 bits, so choose a larger ",
                        tolerance.relative > 0 ? "absolute " : "", "tolerance");
  }
  return absl::StrCat("; --scale ", FormatNumber(std::clamp(request_.scale, least, most)),
                      " would do");
}

}  // namespace simplexnet::integer
