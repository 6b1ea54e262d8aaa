#pragma once

#include <memory>

#include "core/enclosure/call.h"
#include "core/formula/grid.h"

namespace simplexnet {

// The multilinear interpolant of a grid.
std::unique_ptr<const Call> MakeTableCall(std::shared_ptr<const Grid> grid);

}  // namespace simplexnet
