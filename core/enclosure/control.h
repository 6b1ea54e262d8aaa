#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/enclosure/encloser.h"
#include "core/enclosure/rounding_edge.h"
#include "core/enclosure/run.h"

namespace simplexnet {

// Decides a Machine's branches, checks its domains, and keeps the verdict. An undecided condition
// ends the run and queues one new run for each outcome, with that outcome assumed.
//
// Every Check and Choose returns false to end the run.
class Control {
 public:
  // With `smooth_only`, whatever is undecided ends the run, and no other follows.
  Control(const Program& program, const Narrower& narrower, int scratch_slots, bool smooth_only);

  void Start(const Region& region) {
    run_.region = region;
    verdict_ = {};
    started_ = false;
    branches_ = 0;
  }

  // False once the runs so far cover the region, or one has raised a doubt about it.
  bool NextRun() {
    if (started_) return !queue_.empty() && StartQueuedRun();
    started_ = true;
    run_.narrowed = guessing_ = false;
    budget_ = kMaxBranches;
    queue_.clear();
    edge_.Reset();
    return true;
  }

  // Call this when a run reaches the outputs.
  void CountBranch() {
    if (++branches_ > 1) Raise(Doubt::kJump, forked_at_);
  }

  Verdict verdict() const { return verdict_; }
  const Region& region() const { return run_.region; }
  std::span<Interval> ranges() { return run_.ranges; }
  Bounds bounds(int slot) const { return run_.bounds(slot); }
  int source(int slot) const { return run_.source[slot]; }
  bool narrowed() const { return run_.narrowed; }
  void set_executed(std::span<const int> slots) { run_.executed = slots; }

  // Cuts a slot that was just filled to `tight` and to the assumptions. False if nothing is left.
  bool Narrow(int slot, Interval tight);

  bool CheckDomain(const Function& function, int argument);
  bool CheckPow(int slot);
  bool CheckXlogy(int slot);
  bool CheckCall(const CallSite& site);

  // These set source(slot), and `value` unless that is kUndecided.
  bool ChooseBranch(int slot);
  bool ChooseSideOfCut(int slot);
  bool ChooseFloor(int slot, double& value);
  bool ChooseSign(int slot, double& value);

 private:
  static constexpr int kMaxBranches = 16;

  struct QueuedRun {
    Assumptions assumptions;
    int budget = 0;  // How many runs it may fork into.
  };

  bool StartQueuedRun();
  bool Raise(Doubt doubt, std::string_view operation);
  bool Fork(int slot, int argument, std::span<const Bounds> outcomes, std::string_view operation);
  bool LeaveUndecided(int slot, std::string_view operation);
  Doubt DomainDoubt(const Function& function, int argument);

  const Program& program_;
  const Narrower& narrower_;
  const bool smooth_only_;
  RoundingEdge edge_;
  Run run_;
  Verdict verdict_;
  bool started_ = false;
  bool guessing_ = false;  // This run computes both branches of some `if`.
  int budget_ = 0, branches_ = 0;
  std::string_view forked_at_;
  Assumptions assumptions_;
  std::vector<QueuedRun> queue_;
};

}  // namespace simplexnet
