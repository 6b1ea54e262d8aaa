#pragma once

#include <span>

#include "core/enclosure/call.h"
#include "core/formula/grid.h"

// Extremes of a table's interpolant T. It is affine along each axis between two nodes, and so are
// its derivatives and T less any affine function. On a box, then, each takes its extremes where
// every coordinate is a node or an end of the box. All boxes lie within the grid.

namespace simplexnet {

// At least the number of places that a scan of the box visits.
double ScanCost(const Grid& grid, std::span<const Interval> box);

// Holds T on the box. It is exact at a node.
Interval ScanRange(const Grid& grid, std::span<const Interval> box);

// Holds the derivative of T along one axis or two, a bit each in `axes`, in every cell that shares
// more than a node with the box's side on those axes. Where a side is one node, either cell serves.
Interval ScanDerivative(const Grid& grid, std::span<const Interval> box, unsigned axes);

// Holds T(x) - tilt . (x - origin) on the part of the box that is in the convex hull of any points
// taken from `corners`, one from each.
Interval ScanHull(const Grid& grid, std::span<const Interval> box,
                  std::span<const ArgumentBox> corners, std::span<const double> tilt,
                  std::span<const double> origin);

}  // namespace simplexnet
