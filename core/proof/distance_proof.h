#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/proof/refined_mesh.h"
#include "core/proof/task.h"

namespace simplexnet {

// Bounds the Euclidean distance between a task's formula and a map on a refined mesh, through the
// task's output map if it has one. It serves the simplicial method: the star condition already
// keeps that distance below the mesh of L, but this bound also holds where the function may
// overshoot L, and whatever the target's homeomorphism does.
class DistanceProof {
 public:
  // All three must outlive this object. Before the output map, N's values may be off by `slack`.
  DistanceProof(const Task& task, RefinedMesh& mesh, double slack, const BuildOptions& options)
      : task_(task), mesh_(mesh), slack_(slack), options_(options) {}

  // A bound on each simplex, where N takes `values`, [vertex_count, m]. It subdivides each proof
  // for a while to reach `goal`.
  absl::StatusOr<std::vector<double>> Measure(std::vector<double> values, double goal);

  // Adds the evaluator's rounding to the last Measure, if the mesh has not changed since, and tests
  // the tolerance. The mesh is spent too.
  absl::StatusOr<ProvenMap> Finish() &&;

 private:
  const Task& task_;
  RefinedMesh& mesh_;
  double slack_;
  const BuildOptions& options_;
  std::vector<double> values_;
  size_t measured_ = 0;  // The simplices that the mesh then had.
  double bound_ = 0;
};

}  // namespace simplexnet
