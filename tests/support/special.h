#pragma once

#include <string_view>

#include "tests/support/operations.h"

namespace simplexnet::test {

// The special functions for moderate arguments, some roots, and quotients with limits. They rest on
// MPFR and on textbook series, and share nothing with Arb. Null for an unknown name.
const Operation* FindSpecialOperation(std::string_view name);

}  // namespace simplexnet::test
