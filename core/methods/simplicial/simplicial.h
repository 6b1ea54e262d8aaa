#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/mesh/barycentric.h"
#include "core/methods/target.h"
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
  ProvenMap approximation;  // Into L. Its bound is in the real target space.
  VertexMap vertex_map;
  // With a homeomorphism of the target: how much further N's value may be off within that bound.
  double value_slack = 0;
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

// The coordinates of each vertex's image, [vertex_count, m].
std::vector<double> ValuesOf(const VertexMap& map);

// Theorem 4: the network of a vertex map between two valid complexes, if the map is simplicial.
absl::StatusOr<SimplicialMap> FromVertexMap(const Complex& domain, const Complex& target,
                                            std::span<const VertexId> images);

}  // namespace simplexnet
