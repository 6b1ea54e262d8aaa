#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/enclosure/growth.h"
#include "core/enclosure/slot_facts.h"

namespace simplexnet {

// Bounds a program on a box in which a step has a pole, as in x log(1/x) or exp(-1/x). It takes the
// values that vanish there as small quantities, and follows the Growth of each slot once for every
// order of their sizes and every choice of their signs. One per thread.
class LimitRanges {
 public:
  // `facts` are those on `bounds`, within which limits are taken. All must outlive this object.
  LimitRanges(const Program& program, std::span<const Interval> bounds,
              std::span<const SlotFacts> facts)
      : program_(program), bounds_(bounds), facts_(facts), growths_(program.size()) {}

  // If every output is proven bounded, fills `values` with ranges that hold all its values and
  // limits on the box.
  bool Enclose(std::span<const Interval> box, std::span<Interval> values);

 private:
  // A slot's value is `reach` times its own small quantity and all before it.
  struct Small {
    int slot;
    double reach;
  };

  void FindSmall(int slot, bool through_sums);
  bool EncloseOnce(bool through_sums, double tiny, std::vector<Interval>& values);
  bool RunCase(std::span<const Small> smalls, bool& covers_poles);
  std::optional<Growth> Step(const Instruction& in, bool& covers_poles) const;

  const Program& program_;
  std::span<const Interval> bounds_;
  std::span<const SlotFacts> facts_;
  std::vector<Interval> ranges_;
  std::vector<int> small_;
  std::vector<bool> seen_;
  std::vector<std::optional<Growth>> growths_;  // By slot. Nothing if it may be undefined.
};

}  // namespace simplexnet
