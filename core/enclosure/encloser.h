#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/formula/formula.h"
#include "core/mesh/dimensions.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// What an enclosure could not prove about a region, from least to most serious.
enum class Doubt {
  kNone,       // Defined on all of it.
  kJump,       // Defined on all of it, but it may jump.
  kEdge,       // An argument may pass the edge of its function's domain by more than rounding.
  kPole,       // An argument may reach a pole.
  kUndefined,  // Proven undefined at some point of it.
};

struct Verdict {
  Doubt doubt = Doubt::kNone;
  std::string_view operation;  // What raised the doubt, for messages: "sqrt", "division".
  bool limit = false;          // A jump may be a point where the formula has no limit.

  // Enclosures mean something only if this holds. They may still be infinite, after an overflow.
  bool defined() const { return doubt <= Doubt::kJump; }
};

// A function g on a simplex with vertices v_i. At barycentric coordinates l,
//   g(sum l_i v_i)  is in  sum l_i corners[i] + sum_{i<j} l_i l_j edges[EdgeIndex(i, j)] + rest,
// and also in `range`.
struct SimplexForm {
  std::array<Interval, kMaxCorners> corners;
  std::array<Interval, kMaxEdges> edges;
  Interval rest;
  Interval range;
};

// Where a flat kink, such as a table's, crosses an edge of a simplex. It only guides: forms are
// tight once the simplex has been split at all such places.
struct Cut {
  int from = 0, to = 0;  // Two vertices.
  double share = 0.5;    // Of the way between them.
  int rank = 0;          // Of several, the highest comes first.
};

// Encloses a formula's exact values. It holds scratch space, so each thread needs its own; copies
// are cheap. Results depend on the arguments alone, never on earlier calls or on the CPU.
class Encloser {
 public:
  explicit Encloser(const Formula& formula);
  Encloser(const Encloser& other);
  ~Encloser();

  // The range of each output on a box, which may be a point.
  Verdict Values(std::span<const Interval> box, std::span<Interval> values);

  // True if every output is proven defined and twice differentiable on the box, and then gives
  // its range and its Hessian there: [outputs, EdgeCount(n)], packed by SymmetricIndex.
  bool Hessians(std::span<const Interval> box, std::span<Interval> values,
                std::span<Interval> hessians);

  // The same for the gradients, [outputs, n].
  bool Gradients(std::span<const Interval> box, std::span<Interval> values,
                 std::span<Interval> gradients);

  // Forms of the outputs on any simplex whose vertices lie in `vertices`, [n + 1, n]. Where a
  // condition or a step is undecided, `visit` is called once per branch, and at every point the
  // formula equals one of the branches.
  Verdict Forms(std::span<const Interval> vertices,
                absl::FunctionRef<void(std::span<const SimplexForm>)> visit);

  // What the last Forms found.
  std::optional<Cut> cut() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace simplexnet
