#include "tests/support/operations.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>

#include "tests/support/both_precisions.h"
#include "tests/support/special.h"

namespace simplexnet::test {
namespace {

constexpr double kAny = HUGE_VAL;

constexpr auto kOperations = std::to_array<Operation>({
    {"+", SN_MEANS(a + b), -kAny, kAny, "($0 + $1)"},
    {"-", SN_MEANS(a - b), -kAny, kAny, "($0 - $1)"},
    {"*", SN_MEANS(a * b), -kAny, kAny, "($0*$1)"},
    {"/", SN_MEANS(a / b), -kAny, kAny, "($0/$1)"},
    {"^", SN_MEANS(pow(a, b)), 0, kAny, "($0^$1)"},
    {"negate", SN_MEANS(-a), -kAny, kAny, "(-$0)"},
    {"if<", SN_MEANS(a < b), -kAny, kAny, "if($0 < $1, $2, $3)"},
    {"if<=", SN_MEANS(a <= b), -kAny, kAny, "if($0 <= $1, $2, $3)"},
    {"if>", SN_MEANS(a > b), -kAny, kAny, "if($0 > $1, $2, $3)"},
    {"if>=", SN_MEANS(a >= b), -kAny, kAny, "if($0 >= $1, $2, $3)"},
    {"if==", SN_MEANS(a == b), -kAny, kAny, "if($0 == $1, $2, $3)"},
    {"if outside", SN_MEANS(fabs(a) >= b), -kAny, kAny, "if(not ($0 < $1 and $0 > -$1), $2, $3)"},
    {"sin", SN_MEANS(sin(a))},
    {"cos", SN_MEANS(cos(a))},
    {"tan", SN_MEANS(tan(a))},
    {"atan", SN_MEANS(atan(a))},
    {"sinh", SN_MEANS(sinh(a))},
    {"cosh", SN_MEANS(cosh(a))},
    {"tanh", SN_MEANS(tanh(a))},
    {"asinh", SN_MEANS(asinh(a))},
    {"atanh", SN_MEANS(atanh(a))},
    {"exp", SN_MEANS(exp(a))},
    {"expm1", SN_MEANS(expm1(a))},
    {"log", SN_MEANS(log(a))},
    {"log1p", SN_MEANS(log1p(a))},
    {"log2", SN_MEANS(log2(a))},
    {"log10", SN_MEANS(log10(a))},
    {"cbrt", SN_MEANS(cbrt(a))},
    {"erf", SN_MEANS(erf(a))},
    {"erfc", SN_MEANS(erfc(a))},
    {"floor", SN_MEANS(floor(a))},
    {"ceil", SN_MEANS(ceil(a))},
    {"asin", SN_MEANS(asin(a)), -1, 1},
    {"acos", SN_MEANS(acos(a)), -1, 1},
    {"acosh", SN_MEANS(acosh(a)), 1},
    {"sqrt", SN_MEANS(sqrt(a)), 0},
    {"abs", SN_MEANS(fabs(a))},
    {"sign", SN_MEANS((a > 0) - (a < 0))},
    {"atan2", SN_MEANS(atan2(a + 0, b + 0))},  // -0 + 0 = +0: real numbers have one zero.
    {"hypot", SN_MEANS(hypot(a, b))},
    {"min", SN_MEANS(std::min(a, b))},
    {"max", SN_MEANS(std::max(a, b))},
    {"clamp", SN_MEANS(std::max(a, b))},  // Applied to each end in turn.
    {"relu", SN_MEANS(a > 0 ? a : 0)},
    {"sigmoid", SN_MEANS(1 / (1 + exp(-a)))},
    {"softplus", SN_MEANS(a > 0 ? a + log1p(exp(-a)) : log1p(exp(a)))},
    {"sinc", SN_MEANS(a == 0 ? 1 : sin(a) / a)},
    {"exprel", SN_MEANS(a == 0 ? 1 : expm1(a) / a)},
    {"xlogy", SN_MEANS(a == 0 && b >= 0 ? 0 : a * log(b))},
    {"sin(u)/u", SN_MEANS(a == 0 ? 1 : sin(a) / a), -kAny, kAny, "(sin($0)/$0)"},
    {"(exp(u)-1)/u", SN_MEANS(a == 0 ? 1 : expm1(a) / a), -kAny, kAny, "((exp($0) - 1)/$0)"},
    {"u*log(u)", SN_MEANS(a == 0 ? 0 : a * log(a)), 0, kAny, "($0*log($0))"},
    {"u*log2(u)", SN_MEANS(a == 0 ? 0 : a * log2(a)), 0, kAny, "($0*log2($0))"},
});

}  // namespace

const Operation& FindOperation(std::string_view name) {
  if (const Operation* special = FindSpecialOperation(name)) return *special;
  const auto found = std::ranges::find(kOperations, name, &Operation::name);
  if (found == kOperations.end()) {
    std::cerr << "the oracle has no operation " << name << '\n';
    std::abort();
  }
  return *found;
}

}  // namespace simplexnet::test
