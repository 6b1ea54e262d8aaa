#pragma once

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/problem/problem.h"
#include "core/proof/map_proof.h"
#include "core/proof/task.h"

namespace simplexnet {

// Moves vertices, values and edges freely to meet the tolerance with few simplices, and never uses
// more than BuildAdaptive. `effort` is from 1 to kMaxEffort, or 0 for kDefaultEffort.
absl::StatusOr<ProvenMap> BuildCompact(const Task& task, int effort, const BuildOptions& options);

// Refuses a task for which BuildAdaptive's mesh, where the search starts, passes a limit.
absl::Status CheckCompactSize(const Task& task, double adaptive_simplices, const Limits& limits);

// What BuildCompact leaves of that mesh on a smooth function. Along kinks it leaves far less.
double TypicalCompactSize(int inputs, double adaptive_simplices);

// Says whether a map will do. `least_drift` is as in MapProof::Prove.
using MapJudge = absl::FunctionRef<absl::StatusOr<MapProof::Outcome>(
    PiecewiseLinear map, std::span<const double> least_drift)>;

// The search alone, which only samples the formula: replaces `best` by any smaller map that passes.
absl::Status Coarsen(const Task& task, int effort, const BuildOptions& options, MapJudge judge,
                     ProvenMap& best);

}  // namespace simplexnet
