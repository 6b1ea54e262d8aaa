#pragma once

#include <string_view>

#include "core/formula/tape.h"
#include "core/numeric/elementary.h"

namespace simplexnet {

enum class Poles {
  kNone,
  kAtZero,
  kAtEnds,          // The finite ends of the domain.
  kAtWholeNumbers,  // Those that are not positive.
  kWhereUnbounded   // Wherever the range is not finite.
};

// All that is known about a function of one argument. `p` is the exponent of a power, and y the
// function's value on x or u. Arguments lie in the domain.
struct Function {
  std::string_view name;
  double (*sample)(double x) = nullptr;  // These two prove nothing. Powers do not have them.
  double (*slope)(double x, double y) = nullptr;
  Interval (*range)(Interval u, Interval p) = nullptr;
  Derivatives (*derivatives)(Interval u, Interval y, Interval p) = nullptr;
  Interval domain = Interval::Whole();
  Poles poles = Poles::kNone;

  bool total() const { return poles == Poles::kNone && domain == Interval::Whole(); }

  // Whether u, on which the range is y, may hold a pole.
  bool MayHavePole(Interval u, Interval y) const;
};

// The function of an operation with one argument, other than kNegate, kFloor and kSign.
const Function& FunctionOf(Op op);

// u^p for a constant p that is 0 or does not hold 0.
const Function& PowerFunction(Interval p);

extern const Function kAbsFunction, kSquareFunction, kSqrtFunction, kReciprocalFunction,
    kXlogXFunction;

}  // namespace simplexnet
