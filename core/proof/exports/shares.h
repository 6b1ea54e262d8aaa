#pragma once

// Errors as shares of a tolerance.

#include <span>

#include "core/proof/exports/frame.h"
#include "core/proof/promise.h"

namespace simplexnet::exports {

// Covers the few hundred roundings made in computing a share.
inline constexpr double kShareOutward = 1 + 0x1p-40;

// The outputs that share one entry of the tolerance with output j, among all of them.
std::span<const double> GroupOf(const Tolerance& tolerance, std::span<const double> all, int j);
double AbsoluteOf(const Tolerance& tolerance, int j);
double Norm(std::span<const double> entries);

// Divides each output's error by the least that the tolerance allows at a point where the network
// is within `error` of its values on the simplex.
void DivideByTolerance(const Promise& network, const Frame& frame, PerOutput& error);

// The same for errors that may be anywhere in a layered graph.
std::vector<double> SharesOfLeastTolerance(const Promise& network, std::vector<double> errors);

}  // namespace simplexnet::exports
