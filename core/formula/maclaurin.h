#pragma once

#include <gmpxx.h>

#include <optional>
#include <vector>

#include "core/formula/tape.h"

namespace simplexnet {

// The series at 0 of an operation, or for kErf of erf(u) sqrt(pi) / 2.
struct Maclaurin {
  static constexpr int kTerms = 80;
  static constexpr double kBound = 11;

  std::vector<mpq_class> coefficients;  // The first kTerms.
  double radius = 1;  // A power of 2. Every coefficient i is at most kBound / radius^i in size.
};

// Null if the operation has none with rational coefficients.
const Maclaurin* MaclaurinOf(Op op);

// What is left of a Maclaurin series without its first terms, over u^order. It is defined wherever
// the operation is: sinc is the tail of sin of order 1.
struct Tail : Callee {
  static constexpr int kHighestOrder = 12;

  Tail(Op of, int terms) : op(of), order(terms) {}

  Op op;
  int order;
};

// The tail that a node computes, which is of order 0 for an operation with a series.
std::optional<Tail> TailOf(const Node& node);

}  // namespace simplexnet
