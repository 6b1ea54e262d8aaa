#include "tests/core/enclosure/soundness.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "core/numeric/rough.h"
#include "tests/support/random_formula.h"

namespace simplexnet::test {
namespace {

const Expression x = Expression::Variable(0, "x");
const Expression y = Expression::Variable(1, "y");

Expression F(std::string_view name, std::vector<Expression> arguments) {
  return Expression::Call(name, std::move(arguments));
}

// SIMPLEXNET_TEST_EFFORT=100 runs a hundred times as many draws.
int Draws(int count) {
  const char* effort = std::getenv("SIMPLEXNET_TEST_EFFORT");
  return count * (effort == nullptr ? 1 : static_cast<int>(std::strtol(effort, nullptr, 10)));
}

// Ends at the edges of domains, at turning points, at SLEEF's limits and at float64's.
Interval AwkwardInterval(Random& random) {
  const auto end = [&] {
    return random.Pick({1, 1, -1}) * random.Pick({0.0,
                                                  0.0,
                                                  1.0,
                                                  1.0,
                                                  0.5,
                                                  2.0,
                                                  1.5707963267948966,
                                                  3.141592653589793,
                                                  26.3,
                                                  709.5,
                                                  711.0,
                                                  745.0,
                                                  1e14,
                                                  2e154,
                                                  4e307,
                                                  1e-308,
                                                  1e-320,
                                                  random.Uniform(),
                                                  random.Uniform(),
                                                  random.Uniform(0, 10),
                                                  random.LogUniform(1e-20, 1e20),
                                                  random.LogUniform(1e-150, 1e150)});
  };
  const double a = end();
  const double b =
      random.Chance(0.6) ? end() : a * (1 + random.Pick({1, -1}) * random.LogUniform(1e-12, 1));
  return {std::min(a, b), std::max(a, b)};
}

void CheckOnAwkwardRegions(const Expression& f, int n, int draws) {
  SoundnessCheck check(n == 1 ? std::vector<std::string>{"x"} : std::vector<std::string>{"x", "y"},
                       {f});
  Random random(1);
  for (int draw = 0; draw < Draws(draws); ++draw) {
    std::vector<Interval> bounds = {AwkwardInterval(random), AwkwardInterval(random)};
    bounds.resize(n);
    ASSERT_TRUE(check.Within(bounds, random));
  }
  EXPECT_GT(check.defined(), draws / 10) << FormulaText({&f, 1});
  EXPECT_GT(check.smooth(), draws / 20) << FormulaText({&f, 1});
}

void CheckOnSquare(const Expression& f, int draws) {
  SoundnessCheck check({"x", "y"}, {f});
  Random random(2);
  for (int draw = 0; draw < Draws(draws); ++draw) {
    const auto side = [&] { return random.Pick<Interval>({{-2, 2}, {0, 1}, {-1, 0}, {0.25, 2}}); };
    ASSERT_TRUE(check.Within({side(), side()}, random));
  }
  EXPECT_GT(check.defined(), 0) << FormulaText({&f, 1});
}

constexpr std::array kUnary = {"negate",  "abs",      "floor", "ceil",   "sign",    "relu", "sqrt",
                               "cbrt",    "exp",      "expm1", "log",    "log1p",   "log2", "log10",
                               "sin",     "cos",      "tan",   "asin",   "acos",    "atan", "sinh",
                               "cosh",    "tanh",     "asinh", "acosh",  "atanh",   "erf",  "erfc",
                               "sigmoid", "softplus", "sinc",  "exprel", "u*log(u)"};

TEST(Soundness, ArithmeticAtEveryMagnitude) {
  Random random(3);
  const auto draw = [&] {
    Interval a = AwkwardInterval(random);
    if (random.Chance(0.2)) a.hi = a.lo;
    if (random.Chance(0.05)) a.hi = HUGE_VAL;
    return random.Chance(0.5) ? a : -a;
  };
  const auto member = [&](Interval a) {
    return std::clamp(random.Pick({a.lo, a.hi, a.mid()}), -0x1.fp1023, 0x1.fp1023);
  };
  for (int k = 0; k < Draws(20'000); ++k) {
    const Interval a = draw(), b = draw();
    const Real u = member(a), v = member(b);
    const auto check = [&](const char* name, Interval result, const Real& value) {
      ASSERT_TRUE(value >= result.lo && value <= result.hi && result.lo < HUGE_VAL &&
                  result.hi > -HUGE_VAL)
          << name << " of " << a.lo << ":" << a.hi << " and " << b.lo << ":" << b.hi;
    };
    check("sum", a + b, u + v);
    check("difference", a - b, u - v);
    check("product", a * b, u * v);
    check("square", Square(a), u * u);
    if (v != 0) check("quotient", a / b, u / v);
    if (u >= 0) check("root", Sqrt(a), Real::Of(mpfr_sqrt, u));
    check("rough difference", (Rough(a) - Rough(b)).interval(), u - v);
    check("rough product", (Rough(a) * Rough(b)).interval(), u * v);
    check("rough square", Square(Rough(a)).interval(), u * u);
    if (HasFailure()) return;
  }
}

TEST(Soundness, UnaryFunctionsAtEveryMagnitude) {
  for (const char* name : kUnary) CheckOnAwkwardRegions(F(name, {x}), 1, 250);
}

TEST(Soundness, PowersAtEveryMagnitude) {
  for (const double p :
       {0.0, 1.0, 2.0, 3.0, 4.0, 101.0, -1.0, -2.0, -3.0, 0.5, 0.3, 1.5, 2.5, -0.7}) {
    CheckOnAwkwardRegions(F("^", {x, p}), 1, 250);
  }
}

TEST(Soundness, BinaryFunctionsAtEveryMagnitude) {
  for (const char* name : {"+", "-", "*", "/", "max", "min", "hypot", "atan2", "xlogy"}) {
    CheckOnAwkwardRegions(F(name, {x, y}), 2, 400);
  }
}

TEST(Soundness, UnaryFunctionsOfCurvedAndKinkedArguments) {
  for (const char* name : kUnary) {
    CheckOnSquare(F(name, {x * y + 0.25 * x * x}), 40);
    CheckOnSquare(y * F(name, {F("abs", {x - 0.5 * y})}), 40);
  }
}

TEST(Soundness, BinaryFunctionsOfCurvedArguments) {
  for (const char* name : {"*", "/", "^", "max", "atan2", "xlogy"}) {
    CheckOnSquare(F(name, {x, y}), 200);
    CheckOnSquare(F(name, {x, x}), 100);
    CheckOnSquare(F(name, {x * x + y, F("sin", {x * y}) - 0.25}), 200);
  }
  for (const Expression& f :
       {F("xlogy", {x, x / (y + 3)}), F("xlogy", {x, 3 * x}), F("xlogy", {-2 * x, x}),
        F("xlogy", {x * x, x}), F("^", {x, x / 3}), F("^", {2 * x, x}),
        F("sqrt", {x * x / 3 - 2 * F("^", {x, 5})}), F("^", {F("^", {x, 4}) - F("^", {x, 3}), 0.3}),
        F("sqrt", {x * x - 1.9 * x * y + y * y}), F("sqrt", {x * (x + y) + 0.2 * y * y - x + 1})}) {
    CheckOnSquare(f, 100);
  }
}

// Rounding is all that the quick passes can get wrong here, and cancellation magnifies it.
TEST(Soundness, CancellingSumsAndProducts) {
  for (const Expression& f : {0.1 * x + 0.7 * y - 0.3, (x + 100.1) * (y - 0.3) - 100 * y,
                              1e3 * (x * x) - 999.9 * (x * x + 1e-3 * y), F("exp", {30.1 * x - 30}),
                              F("sin", {1e6 * x + y}), 1 / (x * y + 0.1)})
    CheckOnSquare(f, 200);
}

TEST(Soundness, Branches) {
  const Expression disc = x * x + y * y;
  for (const Expression& f : {
           F("if<", {x, y, x * y, 1 - x}),
           F("if>=", {x, 0, 1, -1}) + F("if>", {x, 0, y, 2}),
           F("if>", {x, 0, F("sqrt", {x}), y}),
           F("if>", {x, 0, y * F("exp", {-1 / x}), 0}) + x,
           F("if>", {x * y, 0, F("atan", {F("log", {x * y})}), 0}),
           F("if<", {disc, 1, F("sqrt", {1 - x * x - y * y}), 0}),
           F("if<", {F("hypot", {x, y}), 0.7, F("sqrt", {0.49 - disc}), x}),
           F("if<", {F("abs", {x}), 1, F("exp", {-1 / (1 - x * x)}), y}),
           F("if>", {F("abs", {x - y}), 0.5, 1 / (x - y), x * y}),
           F("if<=", {F("max", {x, y}), 0.5, F("asin", {0.25 * (x + y)}), F("floor", {3 * x})}),
           F("if<", {x / -3 + y, 0.1, F("if<", {x, 2 * y, x, disc}), F("sign", {x + y})}),
           F("floor", {2 * x}) * F("floor", {x + y}) + F("sign", {x}) * F("ceil", {y}),
           F("hypot", {x, y}) * F("cos", {3 * F("atan2", {y, x})}),
       }) {
    CheckOnSquare(f, 300);
  }
}

// Checks f on a box in which it has limits, and returns the share of regions that were proven.
double CheckWithLimits(const Expression& f, const std::vector<Interval>& bounds, int draws) {
  std::vector<std::string> names = {"x", "y"};
  names.resize(bounds.size());
  Box box;
  for (const Interval side : bounds) box.lower.push_back(side.lo), box.upper.push_back(side.hi);
  SoundnessCheck check(names, {f}, box);
  Random random(4);
  for (int draw = 0; draw < Draws(draws) && !testing::Test::HasFailure(); ++draw)
    EXPECT_TRUE(check.Within(bounds, random));
  return static_cast<double>(check.defined()) / Draws(draws);
}

TEST(Soundness, SpecialFunctions) {
  const std::pair<const char*, Interval> cases[] = {
      {"gamma", {-4, 8}},  {"lgamma", {-4, 8}}, {"digamma", {-4, 8}}, {"j0", {-32, 32}},
      {"j1", {-32, 32}},   {"y0", {0, 32}},     {"y1", {0, 32}},      {"i0", {-8, 8}},
      {"i1", {-8, 8}},     {"k0", {0, 6}},      {"k1", {0, 6}},       {"erfcx", {-8, 64}},
      {"ndtr", {-8, 8}},   {"erfinv", {-1, 1}}, {"ndtri", {0, 1}},    {"lambertw", {-0.5, 8}},
      {"ellipk", {-8, 1}}, {"ellipe", {-8, 1}}, {"sec", {-4, 4}},     {"csc", {-4, 4}},
      {"cot", {-4, 4}}};
  for (const auto& [name, range] : cases)
    EXPECT_GT(CheckWithLimits(F(name, {x}), {range}, 60), 0.25) << name;
}

TEST(Soundness, Roots) {
  for (const Expression& f :
       {F("Kepler's root", {3 * x, 0.45 * y}), F("kinked root", {x * y, y}),
        F("branched root", {x + y * y}), F("square root", {x * y + x}),
        F("cancelling root", {x * y}), F("cubic root", {F("Kepler's root", {x, 0.4 * y}) * y})}) {
    EXPECT_GT(CheckWithLimits(f, {{-2, 2}, {-2, 2}}, 150), 0.2) << FormulaText({&f, 1});
  }
}

TEST(Soundness, Limits) {
  for (const Expression& f :
       {F("(1-cos(u))/u^2", {4 * x}), F("coth(u)-1/u", {x * y}), F("asin(u)/tan(u)", {x}),
        F("j1(u)/erf(u)", {3 * x - y}), F("annuity", {0.5 * x, 3 * y}), F("grating", {8 * x}),
        F("logarithmic mean", {x + 1, y + 1}), F("exp(-1/u)", {x}), F("u*log(1/u)", {x}) * y,
        F("u*v/(u+v)", {x, y}), F("Planck", {x}), F("log(cosh(u))", {900 * (x - y)}),
        F("(1+u)^(1/u)", {x - 0.5 * y}), F("(1+1/u)^u", {x}), F("lognormal", {x, y}),
        F("tan(u)*cos(u)", {5 * x}), F("gamma(u)*u*(u+1)", {3 * x - 1.5}),
        F("softmax", {800 * x, 800 * y}), F("if>", {x, 0, F("u*log(1/u)", {x}), 1})}) {
    EXPECT_GT(CheckWithLimits(f, {{0, 1}, {0, 1}}, 150), 0.7) << FormulaText({&f, 1});
  }
}

TEST(Soundness, RandomFormulas) {
  int defined = 0;
  for (int seed = 0; seed < Draws(150); ++seed) {
    const RandomFormula formula = MakeRandomFormula(seed, 0, /*special=*/seed % 5 == 4);
    SoundnessCheck check(formula.variables, formula.outputs, formula.box);
    std::vector<Interval> bounds(formula.variables.size());
    for (size_t axis = 0; axis < formula.variables.size(); ++axis) {
      bounds[axis] = {formula.box.lower[axis], formula.box.upper[axis]};
    }
    Random random(seed);
    for (int draw = 0; draw < 8; ++draw) ASSERT_TRUE(check.Within(bounds, random)) << seed;
    defined += check.defined();
  }
  EXPECT_GT(defined, Draws(150) * 6);
}

}  // namespace
}  // namespace simplexnet::test
