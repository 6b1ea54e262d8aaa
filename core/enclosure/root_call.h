#pragma once

#include <memory>

#include "core/enclosure/call.h"
#include "core/formula/root.h"

namespace simplexnet {

std::unique_ptr<const Call> MakeRootCall(const Root& root);

}  // namespace simplexnet
