#pragma once

// Sharing the tolerance out among the units.

#include <vector>

#include "core/methods/layered/fit.h"

namespace simplexnet::layered {

// Each unit's demand at other shares.
std::vector<double> Demands(const Fit& fit, const std::vector<double>& shares);

// How much of the tolerance units that reach the outputs as in `fit` would take.
double LoadOf(const Fit& fit, const std::vector<double>& shares, bool euclidean);

// The shares with a load of 1 and the least demand. `burdens` multiply the units' own demands by
// what their shares cost others.
std::vector<double> BestShares(const Fit& fit, const std::vector<double>& burdens, bool euclidean);

std::vector<double> Scaled(std::vector<double> shares, double factor);

}  // namespace simplexnet::layered
