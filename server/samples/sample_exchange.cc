#include "server/samples/sample_exchange.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "core/build/sampled/sampled.h"
#include "core/domain/space.h"
#include "core/mesh/dimensions.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {

SampleExchange::SampleExchange(const Problem& problem, const InterviewLimits& limits,
                               Respondent& caller)
    : problem_(problem),
      n_(problem.variables.size()),
      max_calls_(limits.max_calls > 0 ? limits.max_calls : std::numeric_limits<int64_t>::max()),
      pace_(limits.batch_size, limits.patience),
      caller_(caller) {}

absl::Status SampleExchange::CapReached(size_t stored) const {
  return absl::ResourceExhaustedError(
      absl::StrCat("the build stopped at its cap of ", max_calls_, " calls (--max-calls). Its ",
                   stored, " samples are kept, and the same request carries on"));
}

absl::StatusOr<std::vector<double>> SampleExchange::Evaluate(SampleStore::Series& series,
                                                             std::span<const double> points,
                                                             const Progress& progress) {
  const SampleSet& samples = series.samples();
  std::vector<double> unknown;
  for (size_t i = 0; i < points.size(); i += n_) {
    if (!samples.Find(points.subspan(i, n_)))
      unknown.insert(unknown.end(), &points[i], &points[i] + n_);
  }
  const auto store = [&](auto some, auto values) { return series.Append(some, values); };
  for (std::span<const double> left = unknown; !left.empty();) {
    if (calls_left() == 0) return CapReached(samples.size());
    // Equal batches, so that the last is not too small to share out.
    const int64_t count = left.size() / n_, batches = (count - 1) / pace_.batch_size() + 1;
    const size_t size = std::min((count + batches - 1) / batches, calls_left());
    SN_RETURN_IF_ERROR(series.CheckRoom(size));
    SN_RETURN_IF_ERROR(AskBatch(left.first(size * n_), samples.outputs(), progress, store));
    left = left.subspan(size * n_);
  }
  std::vector<double> values;
  for (size_t i = 0; i < points.size(); i += n_) {
    const std::span<const double> value =
        samples.value(samples.Find(points.subspan(i, n_)).value());
    values.insert(values.end(), value.begin(), value.end());
  }
  return values;
}

absl::Status SampleExchange::AskBatch(std::span<const double> points, size_t outputs,
                                      const Progress& progress, Sink sink) {
  const int64_t count = points.size() / n_;
  const double start = SteadySeconds();
  calls_ += count;
  SN_RETURN_IF_ERROR(caller_.Ask(points, progress));
  while (!points.empty()) {
    SN_ASSIGN_OR_RETURN(const Respondent::Answer answer, caller_.Listen());
    const size_t open = points.size() / n_, numbers = answer.values.size();
    const size_t m = answer.outputs != 0 ? answer.outputs : numbers / open;
    if (m < 1 || m > kMaxOutputs || numbers == 0 || numbers % m != 0 || numbers / m > open) {
      return Invalid("the function gave ", numbers, " numbers for ", open, " points; it must give ",
                     "a row of 1 to ", kMaxOutputs, " numbers for each");
    }
    if (outputs != 0 && m != outputs) {
      return Invalid("the function gave ", m, " numbers for a point, but ", outputs, " before");
    }
    outputs = m;

    // One bad row ends the build, but the others have been paid for.
    absl::Status refusal;
    std::vector<double> sound_points, sound_values;
    for (size_t i = 0; i < numbers; i += m, points = points.subspan(n_)) {
      const std::span<const double> point = points.first(n_), value(&answer.values[i], m);
      const absl::Status status = CheckSample(problem_, point, value);
      refusal.Update(status);
      if (!status.ok()) continue;
      sound_points.insert(sound_points.end(), point.begin(), point.end());
      sound_values.insert(sound_values.end(), value.begin(), value.end());
    }
    SN_RETURN_IF_ERROR(sink(sound_points, sound_values));
    SN_RETURN_IF_ERROR(refusal);
  }
  pace_.Answered(count, SteadySeconds() - start);
  return absl::OkStatus();
}

}  // namespace simplexnet
