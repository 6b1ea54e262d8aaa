#pragma once

#include <gmpxx.h>

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "core/formula/graph.h"
#include "core/formula/maclaurin.h"

namespace simplexnet {

// Exact arithmetic on the nodes of a tape. It reads each as a quotient of polynomials with rational
// coefficients, in inputs and function values. What it proves holds wherever the node is defined.
class Algebra {
 public:
  explicit Algebra(TapeBuilder& graph) : graph_(graph) {}

  TapeBuilder& graph() { return graph_; }

  // The node's value, if it is proven to be one rational number.
  std::optional<mpq_class> Rational(int node);
  bool Is(int node, int value) { return Rational(node) == mpq_class(value); }
  std::optional<int> Whole(int node);  // If it is also a small whole number.

  // These make nodes that are equal to the operation wherever that is defined. They leave out what
  // cancels, so they may be defined elsewhere too.
  int Number(const mpq_class& value);
  int Simplify(int node);
  int Apply(Op op, int a, int b = -1) { return Simplify(graph_.Apply(op, a, b)); }
  int Add(int a, int b) { return Apply(Op::kAdd, a, b); }
  int Subtract(int a, int b) { return Apply(Op::kSubtract, a, b); }
  int Multiply(int a, int b) { return Apply(Op::kMultiply, a, b); }
  int Divide(int a, int b) { return Apply(Op::kDivide, a, b); }
  int Negate(int a) { return Simplify(graph_.Negate(a)); }
  int Half(int a) { return Divide(a, Number(2)); }
  int Power(int a, int exponent) { return Apply(Op::kPow, a, Number(exponent)); }
  int TailAt(Op op, int order, int u);

 private:
  using Monomial = std::map<int, int>;  // The exponent of each node, which may be negative.
  using Polynomial = std::map<Monomial, mpq_class>;
  // The denominator is 1, or has several terms of which the first has the coefficient 1.
  using Fraction = std::pair<Polynomial, Polynomial>;

  const Fraction& FractionOf(int node);
  std::optional<Fraction> Compute(const Node& node);
  std::optional<mpq_class> KnownValue(const Node& node);

  TapeBuilder& graph_;
  std::map<int, Fraction> fractions_;
  // The first node that applies each function to each list of values.
  std::map<std::tuple<Op, const Callee*, std::vector<Fraction>>, int> atoms_;
  std::map<std::pair<Op, int>, std::shared_ptr<const Tail>> tails_;
};

}  // namespace simplexnet
