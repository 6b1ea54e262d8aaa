#pragma once

#include <optional>
#include <span>

#include "absl/status/status.h"
#include "core/domain/chart.h"
#include "core/mesh/stars.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// The space that a task's values must stay in. Threads may share it.
class Target {
 public:
  // The task must outlive this object.
  Target(const Task& task, Chart chart);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  const Chart& chart() const { return chart_; }

  // Refuses the task if its function is seen to leave the space at one of `points`, which are in
  // the task's domain.
  absl::Status CheckFunction(std::span<const double> points, const BuildOptions& options) const;

  // The same at points spread over the domain.
  absl::Status CheckFunction(const BuildOptions& options) const;

  // Checks that a map that interpolates the function stays in the space, to rounding. The space has
  // no declared homeomorphism.
  absl::Status CheckInterpolant(const PiecewiseLinear& map, const BuildOptions& options) const;

 private:
  class Tester;

  bool Reaches(const Sides& box) const;  // In the coordinates of the mesh.
  absl::Status CheckValues(const PiecewiseLinear& map, const BuildOptions& options) const;

  const Task& task_;
  Chart chart_;
  std::optional<Stars> stars_;  // Unless the mesh is a box.
};

// A point of a task's domain in the caller's coordinates, for messages.
std::string DescribePoint(const Task& task, std::span<const double> point);

}  // namespace simplexnet
