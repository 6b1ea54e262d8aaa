#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formula/functions.h"
#include "core/formula/table.h"

namespace simplexnet {

// A formula as it was written, with aliases resolved and parentheses gone. Each step and each
// output is a tree of terms, and a term comes after its arguments. Nothing that walks it recurses,
// because a sum of n terms is a tree of depth n.
struct Syntax {
  enum class Kind {
    kNumber,    // `text` is its canonical decimal.
    kPi,        //
    kVariable,  // Input number `index`.
    kStep,      // The value of steps[index].
    kNegate,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kPower,
    kCall,     // `function` of the arguments.
    kTable,    // `table` of the arguments; `text` is its name.
    kRoot,     // Arguments g, t, lo, hi.
    kUnknown,  // unknowns[index], for which some root solves.
    kIf,       // A condition and two values.
    // Conditions.
    kCompare,  // `text` is the comparison.
    kNot,
    kAnd,  // Of two or more, like the next.
    kOr,
  };

  struct Term {
    Kind kind = Kind::kNumber;
    std::vector<int> arguments;
    std::string text;
    int index = -1;
    const Builtin* function = nullptr;
    const Table* table = nullptr;  // One of those that the parser was given.
  };

  struct Step {
    std::string name;
    int term = -1;
  };

  int Add(Term term);
  int Apply(Kind kind, std::initializer_list<int> arguments) { return Add({kind, arguments}); }
  int Number(std::string canonical) { return Add({.text = std::move(canonical)}); }
  int Call(std::string_view function, std::vector<int> arguments);
  // e^u is written exp(u).
  int Power(int base, int exponent);

  // For each term, whether an output depends on it.
  std::vector<bool> LiveTerms() const;

  // The canonical text: live steps in order, then the outputs, with the fewest parentheses.
  std::string Print(std::span<const std::string> variables) const;

  std::vector<Term> terms;
  std::vector<Step> steps;
  std::vector<std::string> unknowns;
  std::vector<int> outputs;
};

}  // namespace simplexnet
