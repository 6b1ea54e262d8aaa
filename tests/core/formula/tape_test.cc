#include <array>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "core/enclosure/sampler.h"
#include "tests/core/formula/parsing.h"
#include "tests/support/random.h"
#include "tests/support/random_formula.h"

namespace simplexnet {
namespace {

using test::Real;
using ::testing::HasSubstr;

double ValueAt(const Formula& formula, double x, double y) {
  double value = 0;
  Sampler(formula).Sample(std::array{x, y}, {&value, 1});
  return value;
}

double ValueAt(std::string_view text, double x, double y) {
  return ValueAt(ParseXY(text).value(), x, y);
}

TEST(Tape, SharesEqualSubexpressions) {
  EXPECT_EQ(ParseXY("sin(x+y)*sin(y+x)")->tape().nodes.size(), 5);
  EXPECT_EQ(ParseXY("a=log(y); x")->tape().nodes.size(), 1);
  // These two numbers lie between the same two doubles.
  EXPECT_EQ(ParseXY("0.1-0.10000000000000000001")->tape().nodes.size(), 3);
}

TEST(Tape, EnclosesANumberInTheDoublesAroundIt) {
  test::Random random(1);
  std::vector<std::string> numbers = {
      "0",      "0.5",
      "0.1",    "9007199254740993",
      "5e-324", "1.7976931348623157e308",
      "1e22",   "1e23",
      "pi",     "0.1000000000000000055511151231257827021181583404541015625"};
  for (int i = 0; i < 2000; ++i) {
    const double value = i % 2 == 0 ? random.LogUniform(1e-154, 1e154) : random.Below(9999) / 64.0;
    numbers.push_back(
        absl::StrFormat("%.*e", random.Below(25), i % 4 == 0 ? value * value : value));
  }
  for (const std::string& text : numbers) {
    const Node node = ParseXY(text).value().tape().nodes.at(0);
    const Real exact = text == "pi" ? Real::Pi() : Real::Decimal(text);
    const auto nearest = static_cast<double>(exact);
    EXPECT_EQ(node.nearest, nearest) << text;
    EXPECT_EQ(node.lower, exact < nearest ? std::nextafter(nearest, 0.0) : nearest) << text;
    EXPECT_EQ(node.upper, exact > nearest ? std::nextafter(nearest, HUGE_VAL) : nearest) << text;
  }
}

TEST(Tape, AgreesWithTheOracleAndWithItsOwnText) {
  std::set<Op> seen;
  for (int seed = 0; seed < 1000; ++seed) {
    const test::RandomFormula drawn = test::MakeRandomFormula(seed);
    SCOPED_TRACE(drawn.text());
    const Formula formula = Formula::Parse(drawn.text(), drawn.variables).value();
    const Formula again = Formula::Restore(formula.text(), drawn.variables).value();
    ASSERT_EQ(again.text(), formula.text());
    ASSERT_TRUE(SameTape(again, formula));
    for (const Node& node : formula.tape().nodes) seen.insert(node.op);

    test::Random random(seed);
    std::vector<double> point(formula.inputs()), values(formula.outputs());
    for (int i = 0; i < formula.inputs(); ++i)
      point[i] = random.Uniform(drawn.box.lower[i], drawn.box.upper[i]);
    Sampler(formula).Sample(point, values);
    for (int i = 0; i < formula.outputs(); ++i) {
      ASSERT_NEAR(values[i], static_cast<double>(drawn.outputs[i].Exact(point)),
                  1e-3 * drawn.tolerances[i]);
    }
  }
  EXPECT_EQ(seen.size(), static_cast<int>(Op::kExprel) + 1) << "the generator misses an operation";
}

TEST(Removable, TakesTheLimitAtZeroAndKeepsTheFunctionElsewhere) {
  const double x = 0.7, y = 3;
  const struct {
    std::string_view text;
    double limit, elsewhere;
  } cases[] = {
      {"y*sin(x)/x", 3, y * std::sin(x) / x},
      {"sin(3*x)/x", 3, std::sin(3 * x) / x},
      {"sin(-x)/(2*x)", -0.5, -std::sin(x) / (2 * x)},
      {"sin(pi*x)/(pi*x)", 1, std::sin(M_PI * x) / (M_PI * x)},
      {"sin(x/y)/(x/y)", 1, std::sin(x / y) / (x / y)},
      {"sin(x/y)/x", 1 / y, std::sin(x / y) / x},
      {"sin(x/2)^2/x^2", 0.25, std::pow(std::sin(x / 2) / x, 2)},
      {"1/x*sin(x*y)", 3, std::sin(x * y) / x},
      {"sin(x)*x^-1", 1, std::sin(x) / x},
      {"x/sin(x/y)", 3, x / std::sin(x / y)},
      {"s=sin(x); r=2*x; s/r", 0.5, std::sin(x) / (2 * x)},
      {"-x*log2(x)", 0, -x * std::log2(x)},
      {"log10(2*x)*y*x", 0, std::log10(2 * x) * y * x},
      {"x^2*log(x)", 0, x * x * std::log(x)},
      {"x*log(x/y)", 0, x * std::log(x / y)},
      {"(-x)^2*log(x)^2", 0, std::pow(x * std::log(x), 2)},
      {"x*math.log(x,y)", 0, x * std::log(x) / std::log(y)},
      {"x*log(abs(x))", 0, x * std::log(x)},
      {"x^2*log2(abs(-x/y))", 0, x * x * std::log2(x / y)},
      {"(e^x-1)/x", 1, std::expm1(x) / x},
      {"expm1(x*y)/x", 3, std::expm1(x * y) / x},
      {"x/(exp(x)-1)", 1, x / std::expm1(x)},
      {"x^3/(-1+exp(x))", 0, x * x * x / std::expm1(x)},
      {"0.1*x/(1-exp(-x/10))", 1, -0.1 * x / std::expm1(-x / 10)},
  };
  for (const auto& [text, limit, elsewhere] : cases) {
    EXPECT_NEAR(ValueAt(text, 0, y), limit, 1e-14) << text;
    EXPECT_NEAR(ValueAt(text, x, y), elsewhere, 1e-14) << text;
  }
  EXPECT_EQ(ValueAt("sin(x-y)/(y-x)", y, y), -1);
  EXPECT_NEAR(ValueAt("(x-y)*log(y-x)", x, y), (x - y) * std::log(y - x), 1e-14);
  EXPECT_NEAR(ValueAt("x*log(abs(x))", -x, y), -x * std::log(x), 1e-14);
  EXPECT_EQ(ValueAt(Repeat("y*", 200) + "sin(x)/x", 0, 1), 1);
}

bool IsUndefinedAt(std::string_view text, double x, double y) {
  return !std::isfinite(ValueAt(text, x, y));
}

TEST(Removable, HidesNoOtherSingularity) {
  for (const char* text :
       {"sin(x)/x^2", "sin(x)/x/x", "x/x*sin(y)/y", "sin(x)/(x/0)", "log(x)/x", "x*log(x)/x",
        "1/(x*log(x))", "sin(y)/(y/x)", "sin(y/x)/(y/x)", "x*sin(y/x)/y", "sin(y)/(y*x^-1)",
        "(exp(x)-2)/x", "y*log(x)", "x*log(abs(x*y*x))"}) {
    EXPECT_TRUE(IsUndefinedAt(text, 0, 1)) << text;
  }
  for (const char* text : {"x*log(x)", "x^2*log(x)", "sin(sqrt(x))/sqrt(x)", "y*log(x*y)"}) {
    EXPECT_TRUE(IsUndefinedAt(text, -1, 1)) << text;
  }
}

TEST(Compose, SubstitutesTheInnerOutputs) {
  const Formula outer =
      Formula::Parse("y = a*b; y + sin(a)/a", std::vector<std::string>{"a", "b"}).value();
  const Formula inner =
      Formula::Parse("a = t1 - y; [2*a, y]", std::vector<std::string>{"t1", "y"}).value();
  const Formula both = Formula::Compose(outer, inner);
  EXPECT_DOUBLE_EQ(ValueAt(both, 5, 3), 12 + std::sin(4) / 4);
  EXPECT_EQ(ValueAt(both, 3, 3), 1);
  EXPECT_TRUE(SameTape(both, Formula::Restore(both.text(), both.variables()).value()));
}

TEST(Limits, NameTheirFlag) {
  EXPECT_THAT(TextOf(Repeat("x+", 40'000) + "x"), HasSubstr("--max-formula-bytes"));
  EXPECT_EQ(TextOf(Repeat("(", 200) + "x" + Repeat(")", 200)), "x");
  for (const char* level : {"(", "-", "+", "2^", "sin(", "√", "if(x<"}) {
    const absl::Status status =
        ParseXY(Repeat(level, 10'000) + "x", {.max_formula_nesting = 1'000'000}).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted);
    EXPECT_THAT(std::string(status.message()), HasSubstr("--max-formula-nesting"));
  }
}

TEST(Limits, LongChainsNeedNoStack) {
  for (const char* link : {"x+", "sin(x)/x*"}) {
    const Formula formula =
        ParseXY(Repeat(link, 50'000) + "y", {.max_formula_bytes = 1 << 20}).value();
    EXPECT_TRUE(SameTape(formula, Formula::Restore(formula.text(), formula.variables()).value()));
  }
}

TEST(Limits, StepsDoNotBlowUp) {
  const std::string text = "a = sin(x); " + Repeat("a = a*a/x; ", 5000) + "a";
  const Formula formula = ParseXY(text).value();
  EXPECT_LT(formula.text().size(), 2 * text.size());
  EXPECT_LT(formula.tape().nodes.size(), text.size());
}

TEST(Parser, AnswersAnyTextAndReadsBackWhatItAccepts) {
  test::Random random(2);
  int accepted = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string text;
    for (int count = random.Below(8); count >= 0; --count) {
      text += random.Pick({"x",    "y",    "a",     "e",    "1",    ".",        "0.5",  "+",
                           "-",    "*",    "/",     "^",    "(",    ")",        "[",    "]",
                           ",",    ";",    "\n",    "a=",   "a=x;", "<",        "if(",  "if(x<y,",
                           "sin(", "max(", "np.",   "²",    "⁻",    "√",        "\xce", "#",
                           "/*",   "_",    " and ", "not ", "==",   "root(t,t,"});
    }
    const absl::StatusOr<Formula> formula = ParseXY(text);
    if (!formula.ok()) continue;
    ++accepted;
    ASSERT_EQ(TextOf(formula->text()), formula->text()) << text;
    ASSERT_TRUE(SameTape(*formula, *ParseXY(formula->text()))) << text;
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace simplexnet
