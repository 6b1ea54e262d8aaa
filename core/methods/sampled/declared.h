#pragma once

#include "core/methods/sampled/black_box.h"
#include "core/proof/task.h"

namespace simplexnet::sampled {

// Proves the bound from the function's declared slope or curvature. Samples that contradict the
// declaration are refused.
absl::StatusOr<ProvenMap> ApproximateDeclared(BlackBox& f);

// What the function declares, as "its slope is at most 2".
std::string Declaration(const SampledFunction& function);

}  // namespace simplexnet::sampled
