#pragma once

#include <optional>

#include "core/mesh/complex.h"
#include "core/mesh/lattice.h"

namespace simplexnet {

struct RecoveredLattice {
  Lattice lattice;
  Complex mesh;  // The given one, in lattice coordinates, as Evaluator::OnLattice takes it.
};

// A weights file has only real coordinates. If its mesh is a grid, whose vertices come first, and
// bisections of that grid, this finds them, so that it can have look-up tables again. Any mesh
// whose indices are in range is safe to pass: the bisections are made afresh, and must give that
// very mesh.
std::optional<RecoveredLattice> RecoverLattice(const Complex& mesh);

}  // namespace simplexnet
