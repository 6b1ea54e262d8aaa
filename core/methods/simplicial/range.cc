#include "core/methods/simplicial/range.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "core/domain/space.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/validation.h"
#include "core/methods/adaptive/adaptive.h"
#include "core/methods/obstacles.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// The least side of the target, relative to its values: so that it can be subdivided, and for fixed
// rounds so that it can be seen. The latter also stands in for a constant's scale.
constexpr double kLeastSide = 0x1p-30, kVisibleSide = 0x1p-10;
// The coarse network resolves the range in this many parts, by its inputs, and no finer than
// kLeastTolerance of the values, which keeps it clear of rounding.
constexpr double kParts[kMaxDimension] = {256, 256, 32, 4, 4, 4}, kLeastTolerance = 0x1p-20;

constexpr size_t kSamples = 1024;

// The range of each output among some values, [count, m], that are finite.
std::vector<Interval> RangeOf(std::span<const double> values, int m) {
  std::vector<Interval> range(m, {HUGE_VAL, -HUGE_VAL});
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) range[i % m] = Hull(range[i % m], Interval::Point(values[i]));
  }
  for (Interval& side : range) side = side.empty() ? Interval::Point(0) : side;
  return range;
}

// A constant output still needs a side with some length.
Chart BoxChart(const SimplicialTask& job, std::span<const Interval> range) {
  Box box;
  for (const Interval side : range) {
    double least = std::max(kLeastSide * side.magnitude(), job.target_mesh / (2.0 * range.size()));
    if (job.rounds && side.width() <= least) least = kVisibleSide * std::max(side.magnitude(), 1.0);
    const double pad = std::max(0.0, least - side.width()) / 2;
    box.lower.push_back(side.lo - pad);
    box.upper.push_back(side.hi + pad);
  }
  return {box};
}

// Proves a range that is a few percent too wide, with a coarse network of the default method.
absl::StatusOr<std::vector<Interval>> RangeOfCoarseNetwork(const SimplicialTask& job,
                                                           const Complex& root,
                                                           const BuildOptions& options) {
  const int n = root.dimension, m = job.task.formula.outputs();
  std::vector<double> values(kSamples * m);
  Sampler(job.task.formula).Sample(SamplePoints(root, kSamples), values);
  double tolerance = job.target_mesh / 8;
  for (const Interval side : RangeOf(values, m)) {
    tolerance =
        std::max({tolerance, side.width() / kParts[n - 1], kLeastTolerance * side.magnitude()});
  }
  Task coarse = job.task;
  coarse.tolerance = {{tolerance > 0 ? tolerance : kVisibleSide}};
  const BuildOptions quiet = {options.limits, options.threads, {}, options.interrupt};
  SN_ASSIGN_OR_RETURN(const ProvenMap proven, BuildAdaptive(coarse, quiet));
  std::vector<Interval> range = RangeOf(proven.map().values, m);
  const double error = proven.error_bounds()[0];
  for (Interval& side : range) side += {-error, error};
  return range;
}

}  // namespace

absl::StatusOr<Chart> ChooseTarget(const SimplicialTask& job, const BuildOptions& options) {
  const Task& task = job.task;
  if (!job.rounds) {
    Task strict = task;  // A jump of a quarter of L's mesh can already defeat the star condition.
    strict.tolerance = {{job.target_mesh / 8}};
    const absl::Status status = Obstacles(strict, options).SearchDomain();
    if (absl::StrContains(status.message(), "jump")) {
      return Invalid(status.message(),
                     ". The simplicial method takes jumps up to a quarter of the tolerance");
    }
    SN_RETURN_IF_ERROR(status);
  }
  const Complex root = RootOf(task.domain, task.cells);
  std::vector<Interval> range(task.formula.outputs(), Interval::Whole()), enclosed = range;
  if (std::holds_alternative<Box>(task.domain) || CheckBisectable(root).ok()) {
    SN_ASSIGN_OR_RETURN(range, RangeOfCoarseNetwork(job, root, options));
  }
  if (job.target != nullptr) return job.target->chart();

  const Sides bounds = BoxAround(root, root.simplices);
  if (Encloser(task.formula).Values(std::span(bounds).first(root.dimension), enclosed).defined()) {
    std::ranges::transform(range, enclosed, range.begin(), Intersect);
  }
  if (!std::ranges::all_of(range, [](Interval side) { return side.magnitude() <= 1e150; })) {
    return Invalid("the simplicial method needs a target, or a proven range within 1e150");
  }
  return BoxChart(job, range);
}

}  // namespace simplexnet
