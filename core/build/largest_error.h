#pragma once

#include <optional>

#include "core/build/network.h"

namespace simplexnet {

// Samples the error of what the network serves against `formula`. `onto_domain` takes the points of
// the mesh there, unless they are already.
void FindLargestError(const Formula& formula, const std::optional<Formula>& onto_domain,
                      Network& network);

}  // namespace simplexnet
