#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/mesh/box.h"
#include "core/mesh/complex.h"
#include "core/mesh/lattice.h"

namespace simplexnet {

// What a mesh covers: a box, or the union of a valid complex's simplices.
using Region = std::variant<Box, Complex>;

// The least box around it.
Box BoundsOf(const Region& region);
Box BoundsOf(const Complex& complex);

// For a box, its grid of `cells`, or of one cube if that is empty. An axis with knots has the cells
// between those instead.
std::optional<Lattice> LatticeOf(const Region& region, const std::vector<uint32_t>& cells,
                                 const Knots& knots = {});

// Where refinement starts: the complex itself, or that grid in real coordinates.
Complex RootOf(const Region& region, const std::vector<uint32_t>& cells);

// A mesh in lattice coordinates, in real ones.
Complex ToReal(Complex mesh, const Lattice& lattice);

// The shortest step along an axis of a box that bisection takes.
double Resolution(const Box& box, int axis);

// The same within the first `share` of the axis. It is finer if the axis starts near 0.
double Resolution(const Box& box, int axis, double share);

// The same in lattice coordinates, for the places up to t in the cell that holds or ends at t.
double Resolution(const Lattice& lattice, int axis, double t);

}  // namespace simplexnet
