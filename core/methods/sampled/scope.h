#pragma once

#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/domain/chart.h"
#include "core/enclosure/inequalities.h"
#include "core/problem/problem.h"

namespace simplexnet::sampled {

// A domain as a build from samples sees it. A ball is a cut of the cube around it.
struct Scope {
  static absl::StatusOr<Scope> Of(const Problem& problem, const BuildOptions& options);

  // From the mesh's coordinates to the caller's. A point inside the cut stays inside the ball.
  void ToReal(std::span<double> point) const;

  Chart chart;
  Box box;                                  // Around the chart's mesh.
  std::shared_ptr<const Inequalities> cut;  // Or null.
  std::optional<Ball> ball;
};

}  // namespace simplexnet::sampled
