#pragma once

#include <string>
#include <vector>

#include "core/formula/tape.h"

namespace simplexnet {

// A table's numbers, as a tape calls them.
struct Grid : Callee {
  std::vector<std::vector<double>> axes;  // Each ascends strictly.
  std::vector<double> values;             // Row-major.
  std::string digest;
};

}  // namespace simplexnet
