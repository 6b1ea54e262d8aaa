#pragma once

#include <memory>

#include "core/enclosure/call.h"

namespace simplexnet {

// Null unless the callee is a Tail.
std::unique_ptr<const Call> MakeTailCall(const Callee& callee);

}  // namespace simplexnet
