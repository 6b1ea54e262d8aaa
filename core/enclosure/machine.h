#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "core/enclosure/control.h"
#include "core/enclosure/operations.h"

namespace simplexnet {

// Runs a program on a region, once for each combination of undecided branches. The model, which
// is RangesOnly, Jets or SimplexForms, says what is kept beside each slot's range.
template <typename Model>
class Machine {
 public:
  Machine(const Program& program, const Narrower& narrower)
      : program_(program),
        control_(program, narrower, Operations<Model>::kScratchSlots, Model::kNeedsSmooth),
        operations_(program, control_.ranges()) {
    for (int slot = 0; slot < program.size(); ++slot) {
      if (program.IsConstant(slot)) operations_.Constant(slot, program.code[slot].constant);
    }
  }

  Model& model() { return operations_.model(); }
  Interval range(int slot) { return control_.ranges()[slot]; }

  // Calls `visit` after each run that reaches the outputs. A model that needs a smooth formula
  // gets one run, or none.
  template <typename Visit>
  Verdict Explore(const Region& region, Visit visit) {
    control_.Start(region);
    while (control_.NextRun()) {
      if (!(program_.has_branches ? RunOnDemand() : RunInOrder())) continue;
      control_.CountBranch();
      visit();
    }
    return control_.verdict();
  }

 private:
  bool RunInOrder() {
    const std::span<const int> steps = program_.steps;
    for (size_t k = 0; k < steps.size(); ++k) {
      control_.set_executed(steps.first(k));
      if (!Step(steps[k])) return false;
    }
    return true;
  }

  // Skips the branches that are not taken. A formula can be too deep for recursion.
  bool RunOnDemand() {
    filled_.assign(program_.size(), 0);
    order_.clear();
    wanted_.assign(program_.outputs.rbegin(), program_.outputs.rend());
    const auto have = [&](int slot) {
      if (filled_[slot] || program_.IsConstant(slot)) return true;
      wanted_.push_back(slot);
      return false;
    };
    while (!wanted_.empty()) {
      const int slot = wanted_.back();
      const Instruction& in = program_.code[slot];
      if (filled_[slot] || in.kind == Kind::kConstant) {
        wanted_.pop_back();
        continue;
      }
      int source = Run::kComputed;
      if (in.kind == Kind::kIf) {
        if (!have(in.condition)) continue;
        if (!control_.ChooseBranch(slot)) return false;
        source = control_.source(slot);
      }
      if (source >= 0 ? !have(source) : in.kind != Kind::kInput && !(have(in.a) && have(in.b))) {
        continue;
      }
      if (in.site != nullptr && !std::ranges::all_of(in.site->slots, have)) continue;
      control_.set_executed(order_);
      if (!Step(slot)) return false;
      filled_[slot] = 1;
      order_.push_back(slot);
    }
    return true;
  }

  // False ends the run: it forked, raised a doubt, or its assumptions hold nowhere.
  bool Step(int slot) {
    const Instruction& in = program_.code[slot];
    if (!Execute(slot, in)) return false;
    if (control_.narrowed()) {
      // An open end belongs to the range as computed: s > -1 and s >= 0 do not give s > 0.
      const Interval tight = operations_.TightRange(slot);
      return control_.Narrow(slot, in.not_negative ? Intersect(tight, kNotNegative) : tight);
    }
    if (in.not_negative) control_.ranges()[slot] = Clamp(range(slot), kNotNegative);
    if (Model::kHasCorners && in.tighten) control_.ranges()[slot] = operations_.TightRange(slot);
    return true;
  }

  template <Kind kKind>
  bool Compute(int slot, const Instruction& in) {
    return operations_.template Compute<kKind>(slot, in);
  }

  // Fills a slot that is known to be constant, or else to lie in a range.
  template <Kind kKind>
  bool Piecewise(int slot, const Instruction& in, double value) {
    if (control_.source(slot) == Run::kUndecided) {
      return operations_.template ComputeRange<kKind>(slot, in);
    }
    operations_.Constant(slot, Interval::Point(value));
    return true;
  }

  bool Execute(int slot, const Instruction& in) {
    double value = 0;
    switch (in.kind) {
      case Kind::kInput:
        operations_.Input(slot, in.axis, control_.region());
        return true;
      case Kind::kConstant:
        return true;
      case Kind::kAdd:
        return Compute<Kind::kAdd>(slot, in);
      case Kind::kSubtract:
        return Compute<Kind::kSubtract>(slot, in);
      case Kind::kMultiply:
        return Compute<Kind::kMultiply>(slot, in);
      case Kind::kScale:
        return Compute<Kind::kScale>(slot, in);
      case Kind::kDivideBy:
        return Compute<Kind::kDivideBy>(slot, in);
      case Kind::kMax:
        return Compute<Kind::kMax>(slot, in);
      case Kind::kDivide:
        return control_.CheckDomain(kReciprocalFunction, in.b) && Compute<Kind::kDivide>(slot, in);
      case Kind::kUnary:
        return (in.function->total() || control_.CheckDomain(*in.function, in.a)) &&
               Compute<Kind::kUnary>(slot, in);
      case Kind::kPow:
        return control_.CheckPow(slot) && Compute<Kind::kPow>(slot, in);
      case Kind::kXlogy:
        return control_.CheckXlogy(slot) && Compute<Kind::kXlogy>(slot, in);
      case Kind::kAtan2:
        if (!control_.ChooseSideOfCut(slot)) return false;
        if (control_.source(slot) == Run::kUndecided) return Piecewise<Kind::kAtan2>(slot, in, 0);
        return operations_.Angle(slot, in, control_.bounds(in.a).negative());
      case Kind::kFloor:
        return control_.ChooseFloor(slot, value) && Piecewise<Kind::kFloor>(slot, in, value);
      case Kind::kSign:
        return control_.ChooseSign(slot, value) && Piecewise<Kind::kSign>(slot, in, value);
      case Kind::kIf:
        if (control_.source(slot) == Run::kUndecided) return Piecewise<Kind::kIf>(slot, in, 0);
        operations_.Copy(slot, control_.source(slot));
        return true;
      case Kind::kCall:
        return control_.CheckCall(*in.site) && operations_.Call(slot, *in.site);
    }
    return false;
  }

  const Program& program_;
  Control control_;
  Operations<Model> operations_;
  std::vector<char> filled_;
  std::vector<int> order_, wanted_;
};

}  // namespace simplexnet
