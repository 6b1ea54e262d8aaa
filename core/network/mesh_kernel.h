#pragma once

// The usual call on a mesh, in vectors: one output, no Jacobians, and points well inside a simplex.
// Each lane does what Weights and MeshEvaluator do for one point, so the bits are the same.

#include <cstddef>
#include <cstdint>

#include "core/network/mesh_index.h"

namespace simplexnet {

inline constexpr int kMostKernelInputs = 3;
inline constexpr size_t kMeshBlock = 256;  // Points: a multiple of any vector's lanes.

// Evaluates kMeshBlock points. `rises` is [simplex_count, n + 1]: the value at corner 0, and how
// far the others are above it. Returns how many points it left undone, and lists them in `undone`.
size_t EvaluateMeshBlock(const MeshIndex& index, const double* rises, const double* points,
                         double* values, uint32_t* undone);

}  // namespace simplexnet
