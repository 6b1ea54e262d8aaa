#pragma once

#include <span>
#include <vector>

#include "core/enclosure/node_facts.h"
#include "core/formula/algebra.h"

namespace simplexnet {

// Some divisor is exactly 0 where the node `w` equals one of `values`. If there are several, they
// are constants and ascend.
struct Zeros {
  int w;
  std::vector<int> values;
};

// Guesses where the divisors of the outputs vanish in the box. No proof rests on it.
std::vector<Zeros> FindZeros(Algebra& algebra, NodeFacts& facts, std::span<const int> outputs);

// What a node divides by, or -1.
int DivisorOf(Algebra& algebra, int node);

}  // namespace simplexnet
