#pragma once

#include <cstdint>
#include <vector>

#include "core/methods/compact/mesh.h"

namespace simplexnet::compact {

// Cuts a mesh into connected windows of about `size` cells. Vertices on the cuts are frozen, so
// the windows can be changed independently. They grow first around the cells whose error is over
// `urgent`, and then from places that depend on `seed`.
std::vector<Mesh> CutWindows(const Mesh& mesh, int size, double urgent, uint32_t seed);

// Replaces the vertices and cells of the mesh by those of its windows.
void JoinWindows(std::vector<Mesh> windows, Mesh& mesh);

}  // namespace simplexnet::compact
