// Rules whose faults are too small, or too rare, to show through a whole formula.

#include <gtest/gtest.h>

#include <cmath>

#include "core/enclosure/functions.h"
#include "core/enclosure/growth.h"
#include "tests/support/real.h"

namespace simplexnet::test {
namespace {

// The last term of a piece counts most at its right end, and in the second derivative.
TEST(SpecialPieces, HoldTheSecondDerivativeAtTheirEnds) {
  const Function& y0 = FunctionOf(Op::kY0);
  for (int k = 1; k <= 512; ++k) {
    const double x = std::nextafter(k / 32.0, 0);
    const Interval at = Interval::Point(x),
                   second = y0.derivatives(at, y0.range(at, {}), {}).second;
    const Real exact = Real::Of(mpfr_y1, x) / x - Real::Of(mpfr_y0, x);
    EXPECT_TRUE(second.lo <= exact && exact <= second.hi) << x;
  }
}

TEST(Growth, TheExponentialOfALogarithmHoldsItsArgument) {
  const auto apply = [](Op op, const Growth& u) {
    return Apply({.kind = Kind::kUnary, .function = &FunctionOf(op)}, u, u).value();
  };
  for (const double factor : {1e-3, 1.0, 1e3}) {
    for (const double power : {-2.0, 0.5, 1.0}) {
      const Growth u = {Interval::Point(factor), {Interval::Point(power)}};
      const Growth back = apply(Op::kExp, apply(Op::kLog, u));
      for (const double t : {0.5, 1e-3, 1e-30}) {
        const double value = factor * std::pow(t, power);
        EXPECT_LE(back.factor.lo * std::pow(t, back.exponents[0].hi), value * (1 + 1e-12));
        EXPECT_GE(back.factor.hi * std::pow(t, back.exponents[0].lo), value * (1 - 1e-12));
      }
    }
  }
}

}  // namespace
}  // namespace simplexnet::test
