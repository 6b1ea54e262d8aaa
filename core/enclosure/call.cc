#include "core/enclosure/call.h"

#include <algorithm>
#include <cstdlib>

#include "core/enclosure/root_call.h"
#include "core/enclosure/sampled_call.h"
#include "core/enclosure/table_call.h"
#include "core/enclosure/tail_call.h"

namespace simplexnet {

bool Call::Slopes(std::span<const Interval> box, std::span<Interval> gradient) const {
  std::array<Interval, EdgeCount(kMaxArguments)> hessian;
  return Derivatives(box, gradient, hessian);
}

bool Call::Form(const ArgumentForms& u, CallForm& form) const {
  std::array<Interval, EdgeCount(kMaxArguments)> hessian;
  if (!Derivatives(std::span(u.span).first(arguments_), form.slopes, hessian)) return false;
  SetEdges(u, hessian, form);
  return true;
}

// With p_i = u_i - Iu, the gap is -1/2 sum l_i p_i' H p_i, each H at some point of the hull, and
// sum l_i p_i p_i' = sum_{i<j} l_i l_j d d' for d = u_i - u_j. Only a square lets H vary with i, so
// a mixed entry's radius goes to the squares, by 2 |p_a p_b| <= t p_a^2 + p_b^2 / t.
void Call::SetEdges(const ArgumentForms& u, std::span<const Interval> hessian,
                    CallForm& form) const {
  std::array<Rough, EdgeCount(kMaxArguments)> weights;
  for (int b = 0; b < arguments_; ++b) {
    Rough& last = weights[SymmetricIndex(b, b)];
    last = Rough(0.5 * hessian[SymmetricIndex(b, b)]);
    for (int a = 0; a < b; ++a) {
      const Interval entry = hessian[SymmetricIndex(a, b)];
      weights[SymmetricIndex(a, b)] = Rough(Interval::Point(entry.mid()));
      const double width_a = u.hull[a].width(), width_b = u.hull[b].width();
      if (width_a == 0 || width_b == 0) continue;
      const double ratio = width_b / width_a, t = std::isnormal(ratio) ? ratio : 1;
      const double half = MulUp(0.5, (entry - entry.mid()).magnitude());
      const Interval spread = {-half, half};
      weights[SymmetricIndex(a, a)] = weights[SymmetricIndex(a, a)] + Rough(spread * t);
      last = last + Rough(spread / t);
    }
  }
  for (int j = 1; j < u.corner_count; ++j) {
    for (int i = 0; i < j; ++i) {
      std::array<Rough, kMaxArguments> d;
      Rough sum;
      for (int b = 0; b < arguments_; ++b) {
        d[b] = Rough(u.corners[i][b]) - Rough(u.corners[j][b]);
        sum = sum + weights[SymmetricIndex(b, b)] * Square(d[b]);
        for (int a = 0; a < b; ++a) sum = sum + weights[SymmetricIndex(a, b)] * (d[a] * d[b]);
      }
      form.edges[EdgeIndex(i, j)] = -sum;
    }
  }
}

std::unique_ptr<const Call> MakeCall(const Node& node) {
  if (auto grid = std::dynamic_pointer_cast<const Grid>(node.callee)) {
    return MakeTableCall(std::move(grid));
  }
  if (const auto* root = dynamic_cast<const Root*>(node.callee.get())) return MakeRootCall(*root);
  if (std::unique_ptr<const Call> tail = MakeTailCall(*node.callee)) return tail;
  if (auto sampled = std::dynamic_pointer_cast<const SampledCallee>(node.callee)) {
    const auto arguments = std::ranges::find(node.arguments, -1) - node.arguments.begin();
    return MakeSampledCall(std::move(sampled), static_cast<int>(arguments));
  }
  std::abort();  // Every kind of Callee is listed above.
}

}  // namespace simplexnet
