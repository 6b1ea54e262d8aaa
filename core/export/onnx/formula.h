#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/export/onnx/graph.h"
#include "core/formula/formula.h"

namespace simplexnet::exports {

// Adds the nodes that apply `formula`, if there is one, to each row of `rows`, and returns the
// result. Refuses a function that ONNX Runtime cannot compute in float64.
absl::StatusOr<std::string> ApplyInOnnx(const std::optional<Formula>& formula,
                                        const std::string& rows, OnnxGraph& graph);

}  // namespace simplexnet::exports
