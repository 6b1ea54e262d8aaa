#pragma once

// Under a relative tolerance the limit may double across one simplex, and so may the error. Their
// ratio hardly changes, so the proof loses far less if it encloses that.

#include <span>
#include <vector>

#include "core/enclosure/prover.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

// A share is a multiple of W, the affine function that has I's weights at a simplex's vertices.
enum class ErrorUnit { kAbsolute, kShare };

// Shares need a relative tolerance that holds for each output alone.
inline ErrorUnit UsableUnit(const Allowance& allowance, ErrorUnit wanted) {
  return allowance.relative() && allowance.group_size() == 1 ? wanted : ErrorUnit::kAbsolute;
}

// The weight of a value of output k: the limit, were f equal to it.
inline Interval WeightOf(const Tolerance& tolerance, size_t k, Interval value) {
  return tolerance.absolute[k] + Abs(value) * tolerance.relative;
}

// Turns the pieces of a walk into shares. One per thread.
class Shares {
 public:
  Shares(Tolerance tolerance, int inputs);

  // Takes the pieces in the walk's order, with their `limits`, which it converts in place. The
  // result has `error` and `seen` in shares, and lasts until the next call.
  const Piece& Convert(const Piece& piece, std::span<double> limits);

 private:
  Tolerance tolerance_;
  int n_, m_;
  // Per output, on the whole simplex: the ranges of I and of W.
  std::vector<Interval> heights_, weights_;
  std::vector<Interval> error_, seen_;
  Piece piece_;
};

}  // namespace simplexnet
