#pragma once

#include <cstdint>

#include "core/methods/compact/mesh.h"
#include "core/methods/compact/remesher.h"

namespace simplexnet::compact {

// Takes a small mesh whose errors are within `goal`, and looks for smaller such meshes until it has
// spent `work` samples. It removes a vertex, and then anneals the connections at that size until
// the error is back within the goal. The mesh is left as the smallest that was.
void Search(Remesher& remesher, Mesh& mesh, double goal, int64_t work);

}  // namespace simplexnet::compact
