#include "core/methods/compact/workspace.h"

#include <algorithm>

namespace simplexnet::compact {

void Workspace::Sample(std::span<double> points, std::span<double> values,
                       std::span<double> gradients) {
  for (int k = 0; k < inputs_; ++k) {
    const double lower = walls.bounds().lower[k], upper = walls.bounds().upper[k];
    for (size_t i = k; i < points.size(); i += inputs_) {
      points[i] = std::min(std::max(points[i], lower), upper);
    }
  }
  const size_t n = inputs_, m = residual.outputs(), total = points.size() / n;
  for (size_t first = 0; first < total && !stopped_; first += poll_interval_) {
    const size_t count = std::min(poll_interval_, total - first);
    sampler_.Sample(
        points.subspan(first * n, count * n), values.subspan(first * m, count * m),
        gradients.empty() ? gradients : gradients.subspan(first * m * n, count * m * n));
    work_ += count;
    if (work_ < next_poll_) continue;
    next_poll_ = work_ + poll_interval_;
    stopped_ = !options_.Interrupted().ok();
  }
}

void Workspace::BlankOutside(std::span<const double> points, std::span<double> values) {
  if (!cut_) return;
  const size_t m = residual.outputs();
  const std::vector<int> failures = cut_->Failures(points);
  for (size_t row = 0; row < failures.size(); ++row) {
    if (failures[row] >= 0) std::ranges::fill(values.subspan(row * m, m), NAN);
  }
}

}  // namespace simplexnet::compact
