#include <gmock/gmock.h>

#include <numbers>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/core/soundness/trial.h"
#include "tests/support/random.h"

namespace simplexnet::test {
namespace {

struct Case {
  std::string formula;
  double lower, upper;
  double tolerance = 0.06;

  Problem problem(Method method = Method::kAdaptive) const {
    return {.formula = formula,
            .variables = {"x"},
            .domain = Box{{lower}, {upper}},
            .tolerance = {{tolerance}},
            .method = method};
  }
};

absl::Status StatusOf(const Problem& problem) {
  return Build(problem, {.limits = {.max_simplices = 20'000}, .threads = 1}).status();
}

TEST(Edges, AWideEnclosureExcusesNothing) {
  const std::vector<Case> cases = {
      {"x+sqrt(sin(1e15*x)-2)", 1, 2},
      {"acos(3+cos(1e15*x))", 1, 2},
      {"sqrt(x+1e16-1e16-5)", 0, 1},
      {"x+1e-3*min(1,sqrt(x+1e16-1e16-0.5+1e30*max(x-0.101,0)))", 0.1, 0.4},
      {"sqrt(x^0.001-0.99)", 0, 1},
      {"sqrt(x^0.001-0.4)", 0, 1, 2},
      {"sqrt(sin(1e15*x)-0.5)", 1, 2, 5},
      {"sqrt(1e-20*(sin(1e15*x)-0.5))", 1, 2},
      {"x+1e-12*sqrt(x+1e30-1e30-5)", 0, 1},
      {"x+1e-3*sqrt(-x+1e16*x-1e16*x)", 1, 2},
      {"x+1e-3*sqrt(cosh(x)^2-sinh(x)^2-2)", 19, 20},
      {"x+1e-3*sqrt(1e16+1-1e16-1.5)", 0, 1},
      {"x+sqrt(1e-9*(1e16+1-1e16-1.5))", 0, 1},
      {"x+sqrt(1e-20*(sin(1e15)-0.9))", 0, 1},
      {"sqrt(x+1e9-1e9-1e-8)", 0, 1},
      {"sqrt(x+1-1-1e-17)", 0, 1},
      {"sqrt(exp(x)-1-1e-16)", 0, 1},
      {"sqrt(min(1e15*(1-x), (x-0.3)^2-0.01))", 0, 1, 5},
      {"if(x>0, 1e-3*sqrt(x+1e16-1e16-0.5), 0)", -1, 1},
      {"1e-3*(x+1e16-1e16-0.5)^(1+x)", 0, 1},
  };
  for (const Case& c : cases) {
    for (const Method method : {Method::kAdaptive, Method::kCompact}) {
      EXPECT_THAT(StatusOf(c.problem(method)).message(), testing::HasSubstr("undefined"))
          << Command(c.problem(method));
    }
  }
}

TEST(Edges, DigitsThatALongSumHasLostExcuseNothing) {
  const Problem problem = {.formula = "sqrt(abs(a+b+c+d+f+g+h+1e15)-1e15-0.5)",
                           .variables = {"a", "b", "c", "d", "f", "g", "h"},
                           .domain = Box{std::vector(7, 0.0), std::vector(7, 1.0)},
                           .tolerance = {{1}}};
  EXPECT_FALSE(StatusOf(problem).ok());
}

TEST(Edges, TheRoundingOfLiteralsAndEndsIsExcused) {
  using std::numbers::pi;
  const std::vector<Case> cases = {
      {"sqrt(x-0.3)", 0.3, 1},
      {"sqrt(x-0.1)", 1 - 0.9, 1},
      {"sqrt(x-1000000.3)", 1000000.3, 1000001},
      {"1e15*sqrt(x-3e-31)", 3e-31, 1e-30},
      {"sqrt(0.09-(x-1e6)^2)", 1e6 - 0.3, 1e6 + 0.3},
      {"sqrt(x+273.15-273.45)", 0.3, 1},
      {"sqrt(x+273.15-273.151)", 0.001, 1},
      {"sqrt(cos(x)-cos(0.001))", -0.001, 0.001, 1e-5},
      {"sqrt(exp(x)-exp(1e-6))", 1e-6, 1},
      {"sqrt(max(x,2000000.1)-2000000.1)", 0, 4e6, 1},
      {"sqrt(-sin(x))", pi, 2 * pi},
      {"sqrt(sqrt(x+2)-sqrt(2))", 0, 1},
      {"sqrt(log(x+100)-log(101))", 1, 2},
      {"sqrt(exp(x)-1-x)", 0, 1},
      {"asin(2*x/(1+x^2))", 0, 1},
      {"sqrt(max(x,0.3)-0.3)", 0, 1},
      {"if(abs(x)<0.3, sqrt(0.09-x^2), 0)", -1, 1},
      {"sqrt(0.3-0.1*3)+x", 0, 1},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(StatusOf(c.problem()), absl::OkStatus()) << Command(c.problem());
  }
}

// An argument that is negative on part of the domain, plus a term that is 0, or at most 0, but has
// a wide enclosure. The tolerance is so large that only the check of the domain can refuse it.
TEST(RandomFormulas, UndefinedOnesBehindLostDigits) {
  Random random(0);
  for (int draw = 0; draw < 150; ++draw) {
    const double lower = random.Pick({0.0, 1.0, random.Uniform(-3, 3)});
    const double root = lower + random.LogUniform(1e-6, 2);
    const std::string hidden = absl::Substitute(
        random.Pick({"($0 + $1 - $1)", "($0 + $1*x - $1*x)", "($0 + $1*pi - $1*pi)",
                     "($0 + $1*(sin(x)^2 + cos(x)^2 - 1))", "($0 + sin(1e15*(x + $1)) - 1)",
                     "($0 + (x + $1)^2 - $1^2 - 2*$1*x - x^2)"}),
        absl::StrCat("x - ", FormatNumber(root)), absl::StrCat("1e", 8 + random.Below(30)));
    const std::string formula =
        absl::Substitute(random.Pick({"sqrt($0)", "$0^1.5", "acosh(1 + $0)", "asin(min(0, $0) - 1)",
                                      "xlogy($0, $0)", "sqrt(1e-20*$0)", "sqrt(1e20*$0)"}),
                         hidden);
    const Problem problem = Case{formula, lower, lower + 1, 1e200}.problem();
    EXPECT_FALSE(StatusOf(problem).ok()) << Command(problem);
  }
}

}  // namespace
}  // namespace simplexnet::test
