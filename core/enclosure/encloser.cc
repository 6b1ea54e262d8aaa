#include "core/enclosure/encloser.h"

#include <optional>
#include <utility>
#include <vector>

#include "core/enclosure/forms.h"
#include "core/enclosure/jets.h"
#include "core/enclosure/machine.h"
#include "core/enclosure/quick_forms.h"
#include "core/enclosure/quick_values.h"

namespace simplexnet {
namespace {

// What the copies of an Encloser share.
struct Compiled {
  explicit Compiled(const Tape& tape) : program(tape), narrower(program), quick(program) {}

  Program program;
  Narrower narrower;
  QuickProgram quick;
};

}  // namespace

struct Encloser::State {
  explicit State(std::shared_ptr<const Compiled> shared)
      : compiled(std::move(shared)), quick_values(compiled->quick) {}

  // A machine takes its memory when it is first used.
  template <typename Model>
  Machine<Model>& Get(std::optional<Machine<Model>>& machine) {
    if (!machine) machine.emplace(compiled->program, compiled->narrower);
    return *machine;
  }

  // Copies each output's `entries` derivatives from the place that `part` gives.
  bool ReadJets(std::span<const Interval> box, std::span<Interval> values,
                const Rough* (Jets::*part)(int) const, int entries,
                std::span<Interval> derivatives) {
    const std::vector<int>& outputs = compiled->program.outputs;
    Machine<Jets>& machine = Get(jets);
    bool smooth = false;
    machine.Explore({box}, [&] {
      smooth = true;
      for (size_t k = 0; k < outputs.size(); ++k) {
        values[k] = machine.range(outputs[k]);
        const Rough* row = (machine.model().*part)(outputs[k]);
        for (int e = 0; e < entries; ++e) {
          derivatives[k * entries + e] = row[e].interval();
          smooth &= derivatives[k * entries + e].finite();
        }
      }
    });
    return smooth;
  }

  std::shared_ptr<const Compiled> compiled;
  std::optional<Machine<RangesOnly>> ranges;
  std::optional<Machine<Jets>> jets;
  std::optional<Machine<SimplexForms>> forms;
  QuickValues quick_values;
  std::unique_ptr<QuickForms> quick_forms;
  std::vector<SimplexForm> output_forms;
  std::optional<Cut> cut;
};

Encloser::Encloser(const Formula& formula)
    : state_(std::make_unique<State>(std::make_shared<const Compiled>(formula.tape()))) {}

Encloser::Encloser(const Encloser& other)
    : state_(std::make_unique<State>(other.state_->compiled)) {}

Encloser::~Encloser() = default;

Verdict Encloser::Values(std::span<const Interval> box, std::span<Interval> values) {
  if (state_->quick_values.Run(box, values)) return {};
  const std::vector<int>& outputs = state_->compiled->program.outputs;
  Machine<RangesOnly>& machine = state_->Get(state_->ranges);
  bool first = true;
  const Verdict verdict = machine.Explore({box}, [&] {
    for (size_t k = 0; k < outputs.size(); ++k) {
      const Interval range = machine.range(outputs[k]);
      values[k] = first ? range : Hull(values[k], range);
    }
    first = false;
  });
  if (!verdict.defined()) std::fill_n(values.begin(), outputs.size(), Interval::Whole());
  return verdict;
}

bool Encloser::Hessians(std::span<const Interval> box, std::span<Interval> values,
                        std::span<Interval> hessians) {
  const int entries = EdgeCount(state_->compiled->program.inputs);
  return state_->ReadJets(box, values, &Jets::hessian, entries, hessians);
}

bool Encloser::Gradients(std::span<const Interval> box, std::span<Interval> values,
                         std::span<Interval> gradients) {
  return state_->ReadJets(box, values, &Jets::gradient, state_->compiled->program.inputs,
                          gradients);
}

Verdict Encloser::Forms(std::span<const Interval> vertices,
                        absl::FunctionRef<void(std::span<const SimplexForm>)> visit) {
  const std::vector<int>& outputs = state_->compiled->program.outputs;
  std::vector<SimplexForm>& forms = state_->output_forms;
  if (!state_->quick_forms) {
    state_->quick_forms = QuickForms::Create(state_->compiled->quick);
    forms.resize(outputs.size());
  }
  state_->cut.reset();
  if (state_->quick_forms->Run(vertices, forms)) {
    visit(forms);
    return {};
  }
  Machine<SimplexForms>& machine = state_->Get(state_->forms);
  const Verdict verdict = machine.Explore({vertices, false}, [&] {
    for (size_t k = 0; k < outputs.size(); ++k) machine.model().Read(outputs[k], forms[k]);
    visit(forms);
  });
  state_->cut = machine.model().TakeCut();
  return verdict;
}

std::optional<Cut> Encloser::cut() const { return state_->cut; }

}  // namespace simplexnet
