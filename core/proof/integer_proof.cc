#include "core/proof/integer_proof.h"

#include <memory>

#include "core/proof/integer_cells.h"
#include "core/proof/integer_shadow.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<IntegerProof::Outcome> IntegerProof::Prove(const Task& task, IntegerGraph graph,
                                                          const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const std::vector<IntegerRange> ranges, CheckIntegerGraph(graph));
  const Box* domain = std::get_if<Box>(&task.domain);
  if (domain == nullptr || *domain != graph.domain || task.output_map || task.interpolate ||
      domain->dimension() != task.formula.inputs() ||
      std::ssize(graph.outputs) != task.formula.outputs()) {
    return Invalid("the integer network and the formula differ in their domain or outputs");
  }
  Outcome outcome;
  std::vector<double> bounds;
  if (graph.split) {
    SN_ASSIGN_OR_RETURN(Shadow shadow, ShadowOf(graph, ranges));
    SN_ASSIGN_OR_RETURN(const GraphProof::Outcome real,
                        GraphProof::Prove(task, std::move(shadow.wiring), std::move(shadow.units),
                                          options, shadow.roundings));
    outcome.load = real.load;
    outcome.rounding_load = real.rounding_load;
    if (!real.proven) return outcome;
    bounds = real.proven->error_bounds();
    for (size_t i = 0; i < graph.units.size(); ++i) {
      graph.units[i].summary.error_share = real.proven->graph().wiring->feeds[i].error_share;
    }
  } else {
    SN_ASSIGN_OR_RETURN(bounds, ProveCells(task, graph, options, outcome.failures));
    if (!outcome.failures.empty()) return outcome;
  }
  outcome.proven =
      ProvenGraph(&task, {.integer = std::make_shared<const IntegerGraph>(std::move(graph))},
                  std::move(bounds));
  return outcome;
}

}  // namespace simplexnet
