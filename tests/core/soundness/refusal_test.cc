#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

// Each is undefined, unbounded or broken by a jump where $0 is 0, on a set that sampling misses.
constexpr const char* kFlaws[] = {
    "1e-12/$0",
    "abs($0)^-1e-9",
    "1e-9*tan(pi/2 + $0)",
    "atanh(1 - $0^2/9)",
    "sqrt($0^2 - 1e-10)",
    "($0^2 - 1e-10)^1.5",
    "asin(1 + 1e-8 - $0^2/9)",
    "acosh(1 - 1e-8 + $0^2)",
    "xlogy(1e-9, $0^2)",
    "if(abs($0) < 1e-11, 1, 0)",
    "sign($0 + 1e-11) - sign($0)",
    "sign($0)^2",
    "floor(1 + 1e-12 - $0^2/9)",
    "atan2($0^2 - 1e-12, -1)",
    "0^abs($0)",
    "abs($0)/$0",
    "atan(1/$0)",
    "exp(-1/$0)",
    "($0 + 1e-14)/$0",
    "(1 - cos($0) + 1e-30)/$0^2",
    "(1 - cos($0))/$0^3",
    "if($0 == 0, 2, tan($0)/$0)",
    "if($0^2 > 0, $0*log(1/$0^2), 1)",
    "1e-12*gamma($0)",
    "root(t^2 - $0^2 + 1e-12, t, 0, 2)",
    "root(t*(t^2 + $0^2 - 1e-12), t, -1, 1)",
    "root(if(t < 0, t, t + 1e-9) - $0, t, -2, 2)",
    "root(t + 0.7 + $0/9 + if(t > 0, (-t)^-1 - t^-1, 0), t, -2, 3)",
    "$0^(2 + 0*(1/0))",
    "$0^(sqrt(-1)/sqrt(-1))",
    "d = $0*(1/$0^2)^(0.5 + 0*x) - 1; d/d",
    // These are undefined on a sliver.
    "s = max($0^2 - 1e-12, 0); s/s",
    "s = max($0^2 - 1e-12, 0); s*sin(1/s)",
    "s = max($0^2 - 1e-12, 0); 1e-9*sin(1/s)",
    "s = sqrt($0^2 - 1e-12); (x + s - s)/x",
    "s = sqrt($0^2 - 1e-12); exp(900*x + s)/exp(900*x + s)",
};

TEST(Refusals, AHiddenFlawIsNeverBuilt) {
  Random random(0);
  for (const char* flaw : kFlaws) {
    for (int inputs = 1; inputs <= 2; ++inputs) {
      const std::string zero =
          absl::StrCat(inputs == 1 ? "(x - 0." : "(x - 0.4*y - 0.", 101 + random.Below(400), ")");
      Problem problem = {.formula = absl::Substitute(flaw, zero) + " + sin(x)",
                         .variables = {"x", "y"},
                         .domain = Box{std::vector(inputs, 0.0), std::vector(inputs, 1.0)},
                         .tolerance = {{0.05}}};
      problem.variables.resize(inputs);
      const BuildOptions options = {.limits = {.max_simplices = 100'000}, .threads = 1};
      const absl::Status status = Build(problem, options).status();
      EXPECT_FALSE(status.ok()) << Command(problem);
      problem.method = Method::kLayered;
      EXPECT_FALSE(Build(problem, options).ok()) << Command(problem);
      EXPECT_THAT(std::string(status.message()), testing::Not(testing::StartsWith("formula,")));
    }
  }
}

// Each power holds the term at whose value the divisor vanishes.
TEST(Refusals, ALimitOfPowersIsRightOrRefused) {
  const Expression x = Expression::Variable(0, "x"), y = Expression::Variable(1, "y");
  const auto power = [](const Expression& a, const Expression& b) {
    return Expression::Call("^", {a, b});
  };
  const Expression log = Expression::Call("log", {4 * x + 1}), root = Expression::Call("sqrt", {x});
  for (const Expression& f : {(power(4 * x + 1, log) - (4 * x + 1)) / (log - 1),
                              (power(4 * x + 1, 1 / log) - (4 * x + 1)) / (1 / log - 1),
                              (power(x, 0.5) - power(power(y, 2), 0.5)) / (root - y)}) {
    const RandomFormula function = {.variables = {"x", "y"},
                                    .box = {{0.25, -0.002}, {0.9, 1}},
                                    .outputs = {f},
                                    .tolerances = {1e-3}};
    const Problem problem = ProblemOf(function);
    if (const auto network = Build(problem, {.limits = {.max_simplices = 20'000}}); network.ok()) {
      ExpectSound(problem, *network, function, 1);
    }
  }
}

TEST(Refusals, OnlyAJumpThatWasSeenIsCalledOne) {
  const auto message = [](const char* formula) {
    const Problem problem = {
        .formula = formula, .variables = {"x"}, .domain = Box{{0}, {1}}, .tolerance = {{0.01}}};
    return std::string(Build(problem).status().message());
  };
  EXPECT_THAT(message("x^sin(x)"), testing::HasSubstr("cannot be proven continuous"));
  for (const char* formula : {"0^x", "if(x < 0.3, 0, 1)", "floor(2.5*x)"}) {
    EXPECT_THAT(message(formula), testing::HasSubstr("has a jump")) << formula;
  }
}

// x < 1.5 gives s an open lower end, and algebra shows that s >= 0. Still s is 0 at x = 1.
TEST(Refusals, ASumOfSquaresMayBeZeroUnderAStrictCondition) {
  for (const char* branch : {"if(s > 0, 0, 1) + 0*sqrt(s)", "1e-9*log(s)"}) {
    const Problem problem = {
        .formula = absl::StrCat("s = x^2 - 2*x + 1; if(x < 1.5, ", branch, ", 0)"),
        .variables = {"x"},
        .domain = Box{{0}, {20.1}},
        .tolerance = {{0.01}}};
    EXPECT_FALSE(Build(problem).ok()) << Command(problem);
  }
}

}  // namespace
}  // namespace simplexnet::test
