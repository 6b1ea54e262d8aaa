#include "core/enclosure/limits.h"

#include "core/enclosure/cancellation.h"
#include "core/enclosure/overflow.h"

namespace simplexnet {
namespace {

// Rewriting a longer tape could take more than the time between two polls of an interrupt.
constexpr size_t kLongestTape = 2000;

}  // namespace

Formula WithLimits(const Formula& formula, const Box& box) {
  Tape tape = formula.tape();
  std::vector<Interval> bounds;
  for (int a = 0; a < box.dimension(); ++a) bounds.push_back({box.lower[a], box.upper[a]});
  if (tape.nodes.size() <= kLongestTape) {
    TapeBuilder graph(tape.inputs);
    std::vector<int> place, outputs;
    for (const Node& node : tape.nodes)
      place.push_back(graph.Copy(node, [&](int a) { return place[a]; }));
    for (const int output : tape.outputs) outputs.push_back(place[output]);
    Algebra algebra(graph);
    NodeFacts facts(graph, bounds);
    facts.Learn(place);
    const std::vector<int> rewritten =
        AvoidOverflow(algebra, facts, CancelZeros(algebra, facts, outputs));
    if (rewritten != outputs) tape = graph.Extract(rewritten);
  }
  tape.bounds = bounds;
  return formula.WithTape(std::move(tape));
}

}  // namespace simplexnet
