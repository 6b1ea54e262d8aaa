#include "core/enclosure/encloser.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/enclosure/forms.h"
#include "core/enclosure/jets.h"
#include "core/enclosure/limit_ranges.h"
#include "core/enclosure/machine.h"
#include "core/enclosure/quick_forms.h"
#include "core/enclosure/quick_values.h"
#include "core/enclosure/restriction.h"

namespace simplexnet {
namespace {

// What the copies of an Encloser share.
struct Compiled {
  explicit Compiled(const Tape& tape)
      : program(tape), narrower(program), quick(program), bounds(tape.bounds) {
    const auto has_pole = [](const Instruction& in) { return PoleArgument(in) >= 0; };
    if (bounds.empty() || std::ranges::none_of(program.code, has_pole)) return;
    facts = FindFacts(program, bounds);
    may_reach_pole = std::ranges::any_of(program.code, [&](const Instruction& in) {
      return has_pole(in) && facts[PoleArgument(in)].range.Contains(0);
    });
  }

  Program program;
  Narrower narrower;
  QuickProgram quick;
  std::vector<Interval> bounds;
  std::vector<SlotFacts> facts;
  bool may_reach_pole = false;
};

constexpr Verdict kLimit = {Doubt::kJump, "a pole", true};

// The form that knows only a range.
SimplexForm FormOfRange(Interval range) {
  SimplexForm form = {.edges = {}, .rest = range - range.mid(), .range = range};
  form.corners.fill(Interval::Point(range.mid()));
  return form;
}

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

  // Whether limits give finite `values` on a box where a machine found a pole, or no finite range.
  bool TakeLimits(Verdict verdict, bool finite, std::span<const Interval> box,
                  std::span<Interval> values) {
    if (!compiled->may_reach_pole || (verdict.defined() ? finite : verdict.doubt != Doubt::kPole))
      return false;
    if (!limits) limits.emplace(compiled->program, compiled->bounds, compiled->facts);
    return limits->Enclose(box, values);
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
  std::optional<LimitRanges> limits;
  QuickValues quick_values;
  std::unique_ptr<QuickForms> quick_forms;
  std::vector<SimplexForm> output_forms;
  std::optional<Cut> cut;
  std::optional<RestrictedEncloser> restricted;  // If there is one, it does all the work.
};

Encloser::Encloser(const Formula& formula)
    : state_(std::make_unique<State>(std::make_shared<const Compiled>(formula.tape()))) {
  if (formula.tape().restriction) state_->restricted.emplace(formula.tape().restriction);
}

Encloser::Encloser(const Encloser& other)
    : state_(std::make_unique<State>(other.state_->compiled)) {
  if (other.state_->restricted) state_->restricted.emplace(*other.state_->restricted);
}

Encloser::~Encloser() = default;

Verdict Encloser::Values(std::span<const Interval> box, std::span<Interval> values) {
  if (state_->restricted) return state_->restricted->Values(box, values);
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
  const bool finite = std::ranges::all_of(values.first(outputs.size()), &Interval::finite);
  if (state_->TakeLimits(verdict, finite, box, values)) return kLimit;
  if (!verdict.defined()) std::fill_n(values.begin(), outputs.size(), Interval::Whole());
  return verdict;
}

bool Encloser::Hessians(std::span<const Interval> box, std::span<Interval> values,
                        std::span<Interval> hessians) {
  const int entries = EdgeCount(state_->compiled->program.inputs);
  if (auto& restricted = state_->restricted)
    return restricted->Derivatives(&Encloser::Hessians, entries, box, values, hessians);
  return state_->ReadJets(box, values, &Jets::hessian, entries, hessians);
}

bool Encloser::Gradients(std::span<const Interval> box, std::span<Interval> values,
                         std::span<Interval> gradients) {
  if (auto& restricted = state_->restricted)
    return restricted->Derivatives(&Encloser::Gradients, box.size(), box, values, gradients);
  return state_->ReadJets(box, values, &Jets::gradient, state_->compiled->program.inputs,
                          gradients);
}

Verdict Encloser::Forms(std::span<const Interval> vertices,
                        absl::FunctionRef<void(std::span<const SimplexForm>)> visit) {
  if (state_->restricted) return state_->restricted->Forms(vertices, visit);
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
  const bool may_reach_pole = state_->compiled->may_reach_pole;
  bool finite = true;
  const Verdict verdict = machine.Explore({vertices, false}, [&] {
    for (size_t k = 0; k < outputs.size(); ++k) {
      machine.model().Read(outputs[k], forms[k]);
      finite &= !may_reach_pole || forms[k].range.finite();
    }
    if (finite) visit(forms);
  });
  state_->cut = machine.model().TakeCut();
  if (!may_reach_pole || (finite && verdict.defined())) return verdict;

  const size_t n = state_->compiled->program.inputs;
  std::vector<Interval> box(vertices.begin(), vertices.begin() + n);
  for (size_t k = n; k < vertices.size(); ++k) box[k % n] = Hull(box[k % n], vertices[k]);
  std::vector<Interval> values(outputs.size(), Interval::Whole());
  const bool limit = state_->TakeLimits(verdict, finite, box, values);
  std::ranges::transform(values, forms.begin(), FormOfRange);
  if (limit || verdict.defined()) visit(forms);
  return limit ? kLimit : verdict;
}

std::optional<Cut> Encloser::cut() const {
  return state_->restricted ? state_->restricted->cut() : state_->cut;
}

}  // namespace simplexnet
