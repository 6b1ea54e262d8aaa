#pragma once

#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/interrupt.h"
#include "core/mesh/box.h"
#include "core/mesh/complex.h"

namespace simplexnet {

// Checks that `mesh`, which may hold anything, is a conforming triangulation of a valid domain, up
// to the rounding of its vertices on slanted facets. Returns the drift, [vertex_count, n]: with
// each coordinate moved by at most that, the mesh covers the domain exactly. It is 0 at every
// vertex that is inside the domain or exactly on its facets.
//
// A gap, an overlap, a flat simplex, or a hanging or doubled vertex gives InvalidArgument with a
// place, which also goes to `place`. The time is nearly linear in the size of the mesh.
absl::StatusOr<std::vector<double>> CheckTiling(const std::variant<Box, Complex>& domain,
                                                const Complex& mesh,
                                                const Interrupt& interrupt = {},
                                                std::vector<double>* place = nullptr);

}  // namespace simplexnet
