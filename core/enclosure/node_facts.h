#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/enclosure/slot_facts.h"
#include "core/formula/graph.h"

namespace simplexnet {

// The SlotFacts of the nodes of a tape under construction.
class NodeFacts {
 public:
  // Both must outlive this object.
  NodeFacts(const TapeBuilder& graph, std::span<const Interval> box) : graph_(graph), box_(box) {}

  SlotFacts operator[](int node) {
    if (!facts_.contains(node)) Learn({&node, 1});
    return facts_[node];
  }

  // One pass for many nodes is far quicker than one for each.
  void Learn(std::span<const int> nodes) {
    const Program program(graph_.Extract(nodes));
    const std::vector<SlotFacts> facts = FindFacts(program, box_);
    for (size_t k = 0; k < nodes.size(); ++k) facts_[nodes[k]] = facts[program.outputs[k]];
  }

 private:
  const TapeBuilder& graph_;
  std::span<const Interval> box_;
  std::map<int, SlotFacts> facts_;
};

}  // namespace simplexnet
