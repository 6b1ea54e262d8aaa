#include "core/methods/surface/tabulate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/enclosure/sampler.h"
#include "core/methods/table_nodes.h"
#include "core/status_macros.h"

namespace simplexnet::surface {
namespace {

// The surface may miss the function by this share of the band along each axis, which costs about
// as large a share of the triangles.
constexpr double kLargestMiss = 0.005;
// A miss between the places that were sampled is at most about this much larger.
constexpr double kUnseenMiss = 1.5;
constexpr double kMostAddedNodes = 2e6;
constexpr size_t kSamplesPerPoll = 4096;

using Axes = std::array<std::vector<double>, 2>;

Band BandOf(const Tolerance& tolerance) {
  if (tolerance.side == Side::kBoth) return {tolerance.absolute[0], tolerance.relative, 0};
  return {tolerance.absolute[0] / 2, tolerance.relative / 2,
          tolerance.side == Side::kBelow ? 1.0 : -1.0};
}

absl::StatusOr<std::vector<double>> SampleGrid(Sampler& sampler, const Axes& axes,
                                               const BuildOptions& options) {
  const size_t stride = axes[1].size();
  std::vector<double> values(axes[0].size() * stride), points;
  for (size_t start = 0; start < values.size(); start += kSamplesPerPoll) {
    SN_RETURN_IF_ERROR(options.Interrupted());
    const size_t end = std::min(start + kSamplesPerPoll, values.size());
    points.clear();
    for (size_t k = start; k < end; ++k)
      points.insert(points.end(), {axes[0][k / stride], axes[1][k % stride]});
    sampler.Sample(points, std::span(values).subspan(start, end - start));
  }
  return values;
}

// For each cell of one axis, the largest share of the band by which the surface misses its middle.
absl::StatusOr<std::vector<double>> Misses(Sampler& sampler, Axes axes, int axis,
                                           const std::vector<double>& values, const Band& band,
                                           const BuildOptions& options) {
  const size_t stride = axes[1].size();
  std::vector<double>& middles = axes[axis];
  for (size_t i = 0; i + 1 < middles.size(); ++i)
    middles[i] = std::midpoint(middles[i], middles[i + 1]);
  middles.pop_back();
  SN_ASSIGN_OR_RETURN(const std::vector<double> between, SampleGrid(sampler, axes, options));
  std::vector<double> misses(middles.size());
  for (size_t k = 0; k < between.size(); ++k) {
    const size_t i = k / axes[1].size(), j = k % axes[1].size(), at = i * stride + j;
    const double chord = (values[at] + values[at + (axis == 0 ? stride : 1)]) / 2;
    const double miss = std::abs(between[k] - chord) / band.Radius(chord);
    double& most = misses[axis == 0 ? i : j];
    most = std::isnan(miss) ? HUGE_VAL : std::max(most, miss);
  }
  return misses;
}

}  // namespace

absl::StatusOr<std::optional<Surface>> Tabulate(const Task& task, double share,
                                                const BuildOptions& options) {
  const Box* const box = std::get_if<Box>(&task.domain);
  if (box == nullptr || box->dimension() != 2 || task.formula.outputs() != 1) return std::nullopt;
  const Knots knots = TableNodes(task);
  if (knots == Knots()) return std::nullopt;
  Axes axes;
  for (int a = 0; a < 2; ++a)
    axes[a] = knots[a].empty() ? std::vector{box->lower[a], box->upper[a]} : knots[a];
  const auto nodes = [&] { return static_cast<double>(axes[0].size() * axes[1].size()); };
  const double most_nodes =
      std::min(nodes(), static_cast<double>(options.limits.max_table_nodes)) + kMostAddedNodes;

  Sampler sampler(task.formula);
  Band band = BandOf(task.tolerance);
  while (nodes() <= most_nodes) {
    SN_ASSIGN_OR_RETURN(std::vector<double> values, SampleGrid(sampler, axes, options));
    Axes finer;
    double missed = 0;
    for (int a = 0; a < 2; ++a) {
      SN_ASSIGN_OR_RETURN(const std::vector<double> misses,
                          Misses(sampler, axes, a, values, band, options));
      missed += std::ranges::max(misses);
      finer[a] = {axes[a].front()};
      for (size_t i = 0; i < misses.size(); ++i) {
        if (misses[i] > kLargestMiss) finer[a].push_back(std::midpoint(axes[a][i], axes[a][i + 1]));
        finer[a].push_back(axes[a][i + 1]);
      }
      if (std::ranges::adjacent_find(finer[a]) != finer[a].end()) return std::nullopt;
    }
    if (finer == axes) {
      band.share = share - kUnseenMiss * missed;
      return Surface(std::move(axes[0]), std::move(axes[1]), std::move(values), band);
    }
    axes = std::move(finer);
  }
  return std::nullopt;
}

}  // namespace simplexnet::surface
