#include "core/enclosure/limits.h"

#include <cmath>

#include "core/enclosure/cancellation.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/hidden_poles.h"
#include "core/enclosure/overflow.h"

namespace simplexnet {
namespace {

// Rewriting a longer tape could take more than the time between two polls of an interrupt.
constexpr size_t kLongestTape = 2000;
constexpr int kComparedPoints = 16;

// False if the formulas are proven to differ at one of some points that are spread over the box.
// The rewriting rules are many, so a fault in one should cost a refusal and not a bound.
bool MayBeEqual(const Formula& f, const Formula& g, const Box& box) {
  Encloser of_f(f), of_g(g);
  std::vector<Interval> point(box.dimension()), u(f.tape().outputs.size()), v(u.size());
  for (int k = 1; k <= kComparedPoints; ++k) {
    for (int a = 0; a < box.dimension(); ++a) {
      const double share = std::fmod(k * std::sqrt(a * (a + 1) + 2.0), 1);
      point[a] = Interval::Point(std::lerp(box.lower[a], box.upper[a], share));
    }
    if (!of_f.Values(point, u).defined() || !of_g.Values(point, v).defined()) continue;
    for (size_t j = 0; j < u.size(); ++j) {
      if (u[j].hi < v[j].lo || v[j].hi < u[j].lo) return false;
    }
  }
  return true;
}

}  // namespace

Formula WithLimits(const Formula& formula, const Box& box) {
  Tape tape = formula.tape();
  std::vector<Interval> bounds(box.dimension());
  for (int a = 0; a < box.dimension(); ++a) bounds[a] = {box.lower[a], box.upper[a]};
  if (tape.nodes.size() <= kLongestTape) {
    TapeBuilder graph(tape.inputs);
    const std::vector<int> place = graph.Copy(tape);
    std::vector<int> outputs;
    outputs.reserve(tape.outputs.size());
    for (const int output : tape.outputs) outputs.push_back(place[output]);
    Algebra algebra(graph);
    NodeFacts facts(graph, bounds);
    facts.Learn(place);
    const std::vector<int> exposed = ExposePoles(algebra, facts, outputs);
    if (exposed != outputs) facts.Learn(graph.Sources(exposed));
    const std::vector<int> cancelled = CancelZeros(algebra, facts, exposed);
    const std::vector<int> rewritten =
        AvoidOverflow(algebra, facts, cancelled == exposed ? outputs : cancelled);
    if (rewritten != outputs) {
      const Formula changed = formula.WithTape(graph.Extract(rewritten));
      if (MayBeEqual(formula, changed, box)) tape = changed.tape();
    }
  }
  tape.bounds = bounds;
  return formula.WithTape(std::move(tape));
}

}  // namespace simplexnet
