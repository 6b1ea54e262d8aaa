#include "core/methods/sampled/coarsen.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "core/enclosure/restriction.h"
#include "core/enclosure/sampled_call.h"
#include "core/mesh/tiling.h"
#include "core/methods/compact/compact.h"
#include "core/proof/sample_proof.h"
#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

struct GuideOutput : SampledCallee {
  GuideOutput(const Evaluator& evaluator, size_t index) : guide(evaluator), output(index) {}

  double Sample(std::span<const double> x, std::span<double> gradient) const override {
    const size_t m = guide.map().outputs, n = gradient.size();
    std::array<double, kMaxOutputs> values;
    std::array<double, kMaxOutputs * kMaxCompactInputs> slopes;
    guide.Evaluate(x, std::span(values).first(m), std::span(slopes).first(m * n), Outside::kClamp);
    std::copy_n(&slopes[output * n], n, gradient.begin());
    return values[output];
  }

  const Evaluator& guide;
  size_t output;
};

Formula FormulaOf(const Evaluator& guide, const std::vector<std::string>& variables) {
  Tape tape = {.inputs = static_cast<int>(variables.size())};
  for (int a = 0; a < tape.inputs; ++a) tape.nodes.push_back({.op = Op::kInput, .input = a});
  for (int k = 0; k < guide.map().outputs; ++k) {
    Node call = {.op = Op::kCall, .callee = std::make_shared<GuideOutput>(guide, k)};
    std::iota(call.arguments.begin(), call.arguments.begin() + tape.inputs, 0);
    tape.outputs.push_back(static_cast<int>(tape.nodes.size()));
    tape.nodes.push_back(std::move(call));
  }
  return Formula::OfTape(std::move(tape), variables);
}

}  // namespace

absl::Status CoarsenTowards(const BlackBox& f, const Evaluator& guide, double share,
                            ProvenMap& best) {
  Task task = {.formula = FormulaOf(guide, f.problem().variables),
               .domain = f.scope().chart.mesh,
               .tolerance = Scaled(f.tolerance(), 1 - share),
               .inequalities = f.scope().cut};
  if (f.scope().cut) task.formula = Restrict(task.formula, f.scope().cut, f.only_relative());
  const auto judge = [&](PiecewiseLinear map, auto) -> absl::StatusOr<MapProof::Outcome> {
    const absl::Status flaw = CheckTiling(task.domain, map.mesh, f.options().interrupt).status();
    SN_RETURN_IF_ERROR(f.options().Interrupted());
    if (!flaw.ok()) return MapProof::Outcome{.flaw = flaw};
    SN_ASSIGN_OR_RETURN(ProvenMap estimated, SampleProof::Estimate(f.function(), std::move(map),
                                                                   f.tolerance(), f.options()));
    return MapProof::Outcome{.proven = std::move(estimated)};
  };
  return Coarsen(task, f.problem().effort, f.options(), judge, best);
}

}  // namespace simplexnet::sampled
