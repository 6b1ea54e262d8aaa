#include "core/enclosure/control.h"

#include <array>

namespace simplexnet {
namespace {

constexpr Bounds kPositive = {kNotNegative, true, false};
constexpr Bounds kNegative = {{-kNotNegative.hi, 0}, false, true};
constexpr Bounds kAtLeastZero = {kPositive.range};
constexpr Bounds kAtMostZero = {kNegative.range};
constexpr Bounds kExactlyZero = {{0, 0}};

}  // namespace

Control::Control(const Program& program, const Narrower& narrower, int scratch_slots,
                 bool smooth_only)
    : program_(program), narrower_(narrower), smooth_only_(smooth_only), edge_(program) {
  run_.ranges.resize(program.size() + scratch_slots);
  run_.source.assign(program.size(), Run::kComputed);
}

bool Control::StartQueuedRun() {
  if (!verdict_.defined()) return false;
  assumptions_ = std::move(queue_.back().assumptions);
  budget_ = queue_.back().budget;
  queue_.pop_back();
  run_.assumed.assign(program_.size(), {});
  for (const auto& [slot, bounds] : assumptions_) {
    run_.assumed[slot] = Intersect(run_.assumed[slot], bounds);
  }
  // A constant keeps these bounds, and Narrow fills the rest.
  for (int slot = static_cast<int>(run_.narrowed_bounds.size()); slot < program_.size(); ++slot) {
    run_.narrowed_bounds.push_back({program_.code[slot].constant});
  }
  run_.narrowed = true;
  guessing_ = false;
  edge_.Reset();
  return true;
}

bool Control::Raise(Doubt doubt, std::string_view operation) {
  if (doubt > verdict_.doubt) verdict_ = {doubt, operation};
  return verdict_.defined();
}

bool Control::Narrow(int slot, Interval tight) {
  const Instruction& in = program_.code[slot];
  Bounds result = source(slot) >= 0
                      ? bounds(source(slot))
                      : WithOpenEnds(in, bounds(in.a), bounds(in.b), run_.ranges[slot]);
  result = Intersect(Intersect(result, {tight}), run_.assumed[slot]);
  run_.narrowed_bounds[slot] = result;
  run_.ranges[slot] = result.range;
  return !result.empty();
}

Doubt Control::DomainDoubt(const Function& function, int argument) {
  const Bounds u = bounds(argument);
  const Interval domain = function.domain;
  switch (function.poles) {
    case Poles::kAtZero:
      return u.nonzero() ? Doubt::kNone : Doubt::kPole;
    case Poles::kAtWholeNumbers:
      return u.positive() || !function.MayHavePole(u.range, {}) ? Doubt::kNone : Doubt::kPole;
    case Poles::kWhereUnbounded:
      return function.range(u.range, {}).finite() ? Doubt::kNone : Doubt::kPole;
    case Poles::kAtEnds:
      if (!domain.Contains(u.range)) break;
      return (u.range.lo > domain.lo || u.lo_open || std::isinf(domain.lo)) &&
                     (u.range.hi < domain.hi || u.hi_open || std::isinf(domain.hi))
                 ? Doubt::kNone
                 : Doubt::kPole;
    case Poles::kNone:
      if (domain.Contains(u.range)) return Doubt::kNone;
  }
  if (smooth_only_) return Doubt::kEdge;
  const RoundingEdge::Finding finding = edge_.Judge(run_, argument, domain);
  // The vertex may lie in another branch than this operation.
  if (finding == RoundingEdge::Finding::kOutside && !run_.narrowed && !guessing_) {
    return Doubt::kUndefined;
  }
  if (function.poles != Poles::kNone) return Doubt::kPole;
  return finding == RoundingEdge::Finding::kRounding ? Doubt::kNone : Doubt::kEdge;
}

bool Control::CheckDomain(const Function& function, int argument) {
  return Raise(DomainDoubt(function, argument), function.name);
}

bool Control::CheckPow(int slot) {
  const Instruction& in = program_.code[slot];
  run_.source[slot] = Run::kComputed;
  if (bounds(in.a).positive()) return true;
  if (!Raise(DomainDoubt(kSqrtFunction, in.a), "pow")) return false;
  if (run_.ranges[in.b].lo < 0) return Raise(Doubt::kPole, "pow");
  const bool one_value = bounds(in.b).positive() || run_.ranges[in.b].hi == 0;
  return one_value || LeaveUndecided(slot, "pow");  // 0^0 = 1
}

bool Control::CheckXlogy(int slot) {
  const Instruction& in = program_.code[slot];
  if (run_.ranges[in.a] == kExactlyZero.range) return CheckDomain(kXlogXFunction, in.b);
  return CheckDomain(FunctionOf(Op::kLog), in.b);
}

bool Control::CheckCall(const CallSite& site) {
  for (int k = 0; k < site.call->arguments(); ++k) {
    const Function* domain = site.call->Domain(k);
    if (domain != nullptr && !CheckDomain(*domain, site.slots[k])) return false;
  }
  const Verdict verdict =
      site.call->Check(site.Used(site.Gather([&](int slot) { return run_.ranges[slot]; })));
  // What is undefined on the box of the arguments may be outside this branch.
  const bool certain = verdict.doubt != Doubt::kUndefined || (!run_.narrowed && !guessing_);
  return Raise(certain ? verdict.doubt : Doubt::kEdge, verdict.operation);
}

bool Control::LeaveUndecided(int slot, std::string_view operation) {
  run_.source[slot] = Run::kUndecided;
  return Raise(Doubt::kJump, operation) && !smooth_only_;
}

// The outcomes cover the argument's bounds, and each decides `slot`.
bool Control::Fork(int slot, int argument, std::span<const Bounds> outcomes,
                   std::string_view operation) {
  const auto possible = [&](const Bounds& outcome) {
    return !Intersect(outcome, bounds(argument)).empty();
  };
  const int count = static_cast<int>(std::ranges::count_if(outcomes, possible));
  if (smooth_only_ || count > budget_ || budget_ == 1 || program_.IsConstant(argument)) {
    return LeaveUndecided(slot, operation);
  }
  for (const Bounds& outcome : outcomes) {
    if (!possible(outcome)) continue;
    QueuedRun next = {run_.narrowed ? assumptions_ : Assumptions(), budget_ / std::max(count, 2)};
    narrower_.Assume(argument, outcome, run_.ranges, next.assumptions);
    queue_.push_back(std::move(next));
  }
  forked_at_ = operation;
  return false;
}

bool Control::ChooseBranch(int slot) {
  const Instruction& in = program_.code[slot];
  const Bounds condition = bounds(in.condition);
  const bool holds = in.strict ? condition.positive() : condition.range.lo >= 0;
  if (holds || (in.strict ? condition.range.hi <= 0 : condition.negative())) {
    run_.source[slot] = holds ? in.a : in.b;
    return true;
  }
  guessing_ = true;
  return Fork(slot, in.condition,
              in.strict ? std::array{kPositive, kAtMostZero} : std::array{kAtLeastZero, kNegative},
              "if");
}

bool Control::ChooseSideOfCut(int slot) {
  const Instruction& in = program_.code[slot];
  const Bounds y = bounds(in.a);
  const Interval x = run_.ranges[in.b];
  run_.source[slot] = Run::kComputed;
  if (x.lo > 0 || !y.range.Contains(0)) return true;
  if (x.hi >= 0) return LeaveUndecided(slot, "atan2");
  if (y.range.lo >= 0 || y.negative()) return true;
  return Fork(slot, in.a, std::array{kAtLeastZero, kNegative}, "atan2");
}

bool Control::ChooseFloor(int slot, double& value) {
  const int argument = program_.code[slot].a;
  const Bounds u = bounds(argument);
  run_.source[slot] = Run::kComputed;
  value = std::floor(u.range.lo);
  if (value == std::floor(u.range.hi)) return true;
  std::array<Bounds, 3> steps;
  if (u.range.magnitude() > 0x1p52 || u.range.hi >= value + steps.size()) {
    return LeaveUndecided(slot, "floor");
  }
  if (u.hi_open && u.range.hi == value + 1) return true;
  for (size_t k = 0; k < steps.size(); ++k) steps[k] = {{value + k, value + k + 1}, false, true};
  return Fork(slot, argument, steps, "floor");
}

bool Control::ChooseSign(int slot, double& value) {
  const int argument = program_.code[slot].a;
  const Bounds u = bounds(argument);
  run_.source[slot] = Run::kComputed;
  value = static_cast<int>(u.positive()) - static_cast<int>(u.negative());
  if (u.nonzero() || u.range == kExactlyZero.range) return true;
  return Fork(slot, argument, std::array{kNegative, kExactlyZero, kPositive}, "sign");
}

}  // namespace simplexnet
