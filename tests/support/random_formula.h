#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/mesh/box.h"
#include "tests/support/expression.h"

namespace simplexnet::test {

// A function that is defined and bounded on its box, with jumps well below its tolerances.
struct RandomFormula {
  std::vector<std::string> variables;
  Box box;
  std::vector<Expression> outputs;
  std::vector<double> tolerances;              // One per output; it should give a small network.
  std::vector<std::vector<double>> witnesses;  // Points on features that sampling would miss.

  std::string text() const { return FormulaText(outputs); }
};

// Draws from every operation of the language: smooth functions, kinks, conditions, arguments that
// touch the edge of a domain, needles, and boxes that are tiny, huge or far from the origin.
// `inputs` = 0 draws 1 to 6, mostly few. With `special`, it also draws special functions, roots,
// and quotients that pass through 0/0, a pole or an overflow.
RandomFormula MakeRandomFormula(uint64_t seed, int inputs = 0, bool special = false);

// The same for the layered method: 1 to 20 inputs, more products and sums, and finer tolerances.
RandomFormula MakeWideFormula(uint64_t seed);

}  // namespace simplexnet::test
