#pragma once

// Short texts for people. Numbers are rounded, and what is long is cut off.

#include <span>
#include <string>

#include "core/network/graph.h"
#include "core/proof/expressions.h"

namespace simplexnet::layered {

// In the names of the inputs.
std::string Describe(const Expressions& all, int node, std::span<const std::string> names);

// A unit's function with its arguments, such as "exp(t) at t = u0 - 2*u1".
std::string Describe(const Tape& function, std::span<const Affine> arguments,
                     std::span<const std::string> names);

}  // namespace simplexnet::layered
