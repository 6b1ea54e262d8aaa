#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/mesh/barycentric.h"
#include "core/methods/target.h"
#include "core/network/vertex_map.h"
#include "core/options.h"
#include "core/problem/problem.h"
#include "core/proof/task.h"

namespace simplexnet {

// The paper's construction. The task's formula goes to the real target space, and its tolerance is
// one absolute number, or empty if `rounds` is given.
struct SimplicialTask {
  const Task& task;
  Subdivision subdivision;
  std::optional<Rounds> rounds;
  const Target* target;  // Null for a box around the range.
  // L is subdivided until its mesh is at most this. It is the caller's tolerance, of which the
  // task's own may leave a little for the rounding of maps.
  double target_mesh;
};

struct SimplicialMap {
  ProvenMap proven;  // Into L. Its bound is in the real target space.
  VertexMap vertex_map;
};

// Subdivides L, and then K until the open-star condition is proven at every vertex.
absl::StatusOr<SimplicialMap> BuildSimplicial(const SimplicialTask& job,
                                              const BuildOptions& options);

struct SimplicialSize {
  ComplexCounts domain;
  double target_simplices = 0;
  Rounds rounds;
  bool exact = false;
};

absl::StatusOr<SimplicialSize> EstimateSimplicial(const SimplicialTask& job,
                                                  const BuildOptions& options);

// About how many vertices a bisected mesh has, with its simplices.
ComplexCounts CountsOfBisected(double simplices, int n);

// Refuses complexes of these sizes if one passes a limit.
absl::Status CheckSimplicialSize(const SimplicialTask& job, double domain_simplices,
                                 double target_simplices, const Limits& limits);

}  // namespace simplexnet
