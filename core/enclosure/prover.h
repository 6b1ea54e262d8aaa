#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/enclosure/encloser.h"

namespace simplexnet {

// A part of the simplex under proof. The spans hold one entry per output unless noted, and last
// until the visitor returns.
struct Piece {
  int depth = 0;                       // 0 for the whole simplex.
  std::span<const Interval> vertices;  // [n + 1, n]
  std::span<const Interval> network;   // N at the vertices, [n + 1, m].
  Verdict verdict;                     // Unless defined(), `error` and `value` are infinite.
  std::span<const Interval> error;     // Encloses f - N on the piece.
  std::span<const Interval> value;     // Encloses f on the piece.
  // Somewhere on the piece f - N <= lo, and somewhere f - N >= hi; lo may exceed hi. No proof
  // can do better, so this tells when to give up.
  std::span<const Interval> seen;
  std::span<const SimplexForm> forms;  // Of the last branch, if defined().
  // A split would be at a Cut. A simplex has finitely many, and its enclosure is loose until then.
  bool cuts = false;
  int branches = 0;  // If there are several, `forms` only guide.
};

enum class Step { kKeep, kSplit, kStop };

// Bounds f - N on one simplex, where N is affine, by subdividing the proof and not the mesh. The
// bounds do not depend on the simplex's shape, so thin ones lose nothing. One per thread.
class Prover {
 public:
  explicit Prover(const Formula& formula);

  // Visits pieces depth first, from the whole simplex down. Returns true if no visit said kStop:
  // the pieces that were kept then cover the simplex. `vertices` is [n + 1, n]. `values`,
  // [n + 1, m], gives N at the vertices; if it is empty, N takes the exact values of f there.
  bool Walk(std::span<const Interval> vertices, std::span<const double> values,
            absl::FunctionRef<Step(const Piece&)> visit);

  Encloser& encloser() { return encloser_; }

 private:
  using Visitor = absl::FunctionRef<Step(const Piece&)>;

  bool WalkFrom(int depth, Visitor visit);
  Verdict Enclose(std::span<const Interval> vertices, std::span<const Interval> network);
  template <int N>
  void AddBranch(std::span<const Interval> network);
  Cut EdgeToSplit(std::span<const Interval> vertices, Verdict verdict,
                  std::optional<Cut> cut) const;

  Encloser encloser_;
  int n_, m_;
  std::vector<Interval> frames_;  // Per depth: the vertices, then N at them.
  std::vector<Interval> error_, value_, seen_;
  std::span<const SimplexForm> forms_;
  int branches_ = 0;
};

}  // namespace simplexnet
