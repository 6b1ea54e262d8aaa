#pragma once

// Fits the knots of a lattice to a function from its values alone, one axis at a time. A cell keeps
// its shape under bisection, so knots that vary give each region the shape that it needs.

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/mesh/geometry.h"
#include "core/mesh/lattice.h"
#include "core/methods/budget.h"
#include "core/methods/cell_model.h"
#include "core/methods/spacing.h"

namespace simplexnet {

// A slab is the cells that share their place on one axis. This is how the function bends in some
// cells of a run of slabs, which are all about as wide.
struct Slabs {
  uint32_t first = 0, count = 1;
  struct Cell {
    std::vector<double> hessians;  // As CellModel takes them, with the cell as the unit cube.
    // By what share the limit changes along each axis. Errors take more of it if so.
    Coordinates variation = {};
  };
  std::vector<Cell> cells;
};

// `points` is [count, n], and `values` [count, m]. A value may be NaN.
using SampleFunction =
    absl::FunctionRef<absl::Status(std::span<const double> points, std::span<double> values)>;

// Measures the cells along at most `lines` lines that cross the lattice on `axis`, by differences:
// 2 n^2 + 2 n + 1 points a cell, in one call.
absl::StatusOr<std::vector<Slabs>> MeasureSlabs(const Lattice& lattice, int axis, int lines,
                                                const Allowance& allowance, SampleFunction sample);

// The spacing along `axis` from which bisection is predicted to need the fewest simplices, if the
// other axes stay. The slabs cover the axis in order. A width changes by a bounded factor, so the
// knots take a few rounds to settle.
Spacing BestSpacing(const Lattice& lattice, int axis, std::span<const Slabs> slabs,
                    const CellModel& model);

// At a kink, or at a root on a face, the error falls slowly as a cell shrinks, and bisection would
// shrink it along every axis. These are the knots of a graded axis, and one more in each slab that
// wants division far more than the others do.
std::vector<double> KnotsAtOutliers(const Lattice& lattice, int axis, std::span<const Slabs> slabs,
                                    const CellModel& model);

// Gives an axis of a lattice these knots.
void SetKnots(Lattice& lattice, int axis, std::vector<double> knots);

// Of the Hessians of all outputs, [m, entries], those that curve most, each divided by its limit
// and scaled up to stand for the others in their norm.
std::vector<double> LeadingHessians(std::span<const double> hessians,
                                    std::span<const double> limits, const Allowance& allowance);

}  // namespace simplexnet
