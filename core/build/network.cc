#include "core/build/network.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "core/domain/cut.h"
#include "core/numeric/float_environment.h"
#include "core/numeric/interrupt_scope.h"
#include "core/problem/tables.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

// What a network takes beside its arrays. Stored files record it, so it is no sizeof.
constexpr size_t kFixedBytes = 1040;
// An inequality may be as slow as any formula, and each point outside has it enclosed.
constexpr size_t kRowsPerCutPoll = 128;

absl::Status BadPoint(const Network& network, int64_t row, std::span<const double> point) {
  const Problem& problem = network.problem;
  std::vector<std::string> names = problem.variables;
  while (names.size() < point.size()) names.push_back(absl::StrCat("x", names.size() + 1));
  const std::string where = absl::StrCat("row ", row, " (", FormatPoint(names, point), ")");
  if (std::ranges::any_of(point, [](double x) { return std::isnan(x); })) {
    return absl::InvalidArgumentError(absl::StrCat(where, " has a NaN"));
  }
  std::string message = absl::StrCat(where, " is outside the domain");
  if (const Box* box = std::get_if<Box>(&problem.domain)) {
    for (size_t a = 0; a < std::min(point.size(), box->lower.size()); ++a) {
      if (point[a] >= box->lower[a] && point[a] <= box->upper[a]) continue;
      absl::StrAppend(&message, ", where ", names[a], " runs from ", FormatNumber(box->lower[a]),
                      " to ", FormatNumber(box->upper[a]));
      return absl::OutOfRangeError(message);
    }
  }
  if (const Inequalities* cut = network.inequalities.get()) {
    const int failed = Membership(*cut).Failures(point)[0];
    if (failed >= 0) absl::StrAppend(&message, ", where ", cut->texts[cut->margins[failed].text]);
  }
  if (problem.scale != 0) message += ", which with a scale has only integer points";
  return absl::OutOfRangeError(message);
}

// Makes each point that fails an inequality NaN or, with kClamp, moves it inside.
void ApplyCut(const Box& box, Membership& membership, bool clamp, std::span<double> points) {
  const size_t n = box.dimension();
  for (size_t i = 0; i < points.size() && clamp; ++i)
    points[i] = std::clamp(points[i], box.lower[i % n], box.upper[i % n]);
  const std::vector<int> failures = membership.Failures(points);
  for (size_t row = 0; row < failures.size(); ++row) {
    if (failures[row] < 0) continue;
    const std::span<double> point = points.subspan(row * n, n);
    const bool is_number = std::ranges::none_of(point, [](double x) { return std::isnan(x); });
    if (!clamp || !is_number || !membership.MoveInside(point)) std::ranges::fill(point, NAN);
  }
}

// Takes back the rounding that carried a value past those of the vertices. A NaN stays.
void KeepInRanges(const Network& network, std::span<double> values) {
  if (network.wiring || network.integer) return;
  const std::vector<Interval>& ranges = network.evaluator().ranges();
  for (size_t j = 0; j < ranges.size(); ++j) {
    const auto [least, greatest] = ranges[j];
    for (size_t at = j; at < values.size(); at += ranges.size())
      values[at] = std::clamp(values[at], least, greatest);
  }
}

// Evaluates the rows from `first` up to `last` on this thread, `grain` of them between polls.
absl::Status EvaluateRows(const Network& network, size_t first, size_t last, size_t grain,
                          std::span<const double> points, std::span<double> values,
                          std::span<double> jacobians, const EvaluateOptions& options) {
  const FloatEnvironment environment;
  const size_t n = network.inputs(), m = network.outputs(), slopes = jacobians.empty() ? 0 : m * n;
  std::vector<double> admitted;
  const Inequalities* const cut = network.inequalities.get();
  if (cut != nullptr) grain = kRowsPerCutPoll;
  for (; first < last; first += grain) {
    const size_t size = std::min(grain, last - first);
    std::span<const double> block = points.subspan(first * n, size * n);
    if (cut != nullptr) {
      admitted.assign(block.begin(), block.end());
      SN_RETURN_IF_ERROR(InterruptScope::Run(options.interrupt, [&] {
        cut->WithMembership([&](Membership& membership) {
          ApplyCut(cut->box, membership, options.outside == Outside::kClamp, admitted);
        });
        return absl::OkStatus();
      }));
      block = admitted;
    }
    const size_t row =
        first + EvaluateGraph(network, network.spaces(), block, values.subspan(first * m, size * m),
                              jacobians.subspan(first * slopes, size * slopes), options.outside,
                              options.interrupt);
    if (network.problem.keep_shape)
      KeepInRanges(network, values.subspan(first * m, (row - first) * m));
    SN_RETURN_IF_ERROR(Poll(options.interrupt));
    if (row < first + size)
      return BadPoint(network, options.first_row + row, points.subspan(row * n, n));
  }
  return absl::OkStatus();
}

}  // namespace

std::shared_ptr<const Inequalities> InequalitiesOf(const Problem& problem) {
  if (problem.where.empty()) return nullptr;
  return RestoreCut(problem.domain, problem.where, problem.variables, problem.tables)
      .value_or(nullptr);
}

size_t Network::memory_bytes() const {
  return kFixedBytes + array_bytes() + problem.formula.size() + TableBytes(problem.tables) +
         Bytes(problem.domain) + std::span(problem.vertex_map).size_bytes() +
         (problem.target ? Bytes(*problem.target) : 0);
}

absl::Status Network::Evaluate(std::span<const double> points, std::span<double> values,
                               std::span<double> jacobians, const EvaluateOptions& options) const {
  const size_t n = inputs(), m = outputs(), count = points.size() / n;
  if (count * n != points.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "each point has ", n, " coordinates, but there are ", points.size(), " in all"));
  }
  if (values.size() != count * m || (!jacobians.empty() && jacobians.size() != count * m * n)) {
    return absl::InvalidArgumentError(absl::StrCat(count, " points need room for exactly ",
                                                   count * m, " values, and for ", count * m * n,
                                                   " Jacobian entries or none"));
  }
  if (!problem.where.empty() && !inequalities)
    return absl::InternalError("the network lacks the inequalities of its request");
  if (integer && !jacobians.empty()) {
    return absl::FailedPreconditionError(
        "a network with a scale has integer inputs, and so no Jacobian: build it without one");
  }
  const size_t grain = std::max<size_t>(1024, 32768 / (n + m));
  if (!options.parallel || count < 4 * grain) {
    return EvaluateRows(*this, 0, count, grain, points, values, jacobians, options);
  }

  std::mutex mutex;
  size_t failed_at = count;
  absl::Status failure;
  const auto run = [&](const tbb::blocked_range<size_t>& range) {
    const size_t first = range.begin();
    absl::Status status =
        EvaluateRows(*this, first, range.end(), grain, points, values, jacobians, options);
    if (status.ok()) return;
    const std::scoped_lock lock(mutex);
    if (first > failed_at) return;
    failed_at = first;
    failure = std::move(status);
  };
  // While it waits, this thread must not take up some build's long task.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(tbb::blocked_range<size_t>(0, count, grain), run); });
  return failure;
}

}  // namespace simplexnet
