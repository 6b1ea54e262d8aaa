#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/build/network.h"
#include "core/proof/exports/forward_bound.h"

namespace simplexnet::exports {

using Description = std::vector<std::pair<std::string, std::string>>;

// What every format says of itself, as keys and values. `outside` is what the file does outside
// the domain. Values hold the user's text as it is.
Description Describe(const Network& network, const ForwardBounds& bounds,
                     const std::string& outside);

// The same as short lines of printable ASCII, each after `margin`, in which nothing can end or
// continue a comment of C or of an LP file.
std::string AsComment(const Description& description, const std::string& margin);

}  // namespace simplexnet::exports
