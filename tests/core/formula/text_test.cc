#include <utility>

#include "tests/core/formula/parsing.h"

namespace simplexnet {
namespace {

using ::testing::HasSubstr;
using Cases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void ExpectTexts(Cases cases) {
  for (const auto& [written, canonical] : cases) {
    ASSERT_EQ(TextOf(written), canonical) << written;
    EXPECT_EQ(TextOf(canonical), canonical);
    EXPECT_TRUE(SameTape(*ParseXY(written), *ParseXY(canonical))) << written;
  }
}

void ExpectErrors(Cases cases) {
  for (const auto& [written, message] : cases) {
    EXPECT_EQ(ParseXY(written).status().code(), absl::StatusCode::kInvalidArgument) << written;
    EXPECT_THAT(TextOf(written), HasSubstr(std::string(message))) << written;
  }
}

TEST(Text, KeepsOnlyTheParenthesesThatPythonNeeds) {
  ExpectTexts({
      {"-(x^2)", "-x^2"},
      {"(-x)^2", "(-x)^2"},
      {"2^(3^2)", "2^3^2"},
      {"(2^3)^2", "(2^3)^2"},
      {"(2**(-x))*y", "2^-x*y"},
      {"((x-y))-(1)", "x - y - 1"},
      {"x-(y-1)", "x - (y - 1)"},
      {"x/(y*2)+(x/y)*2", "x/(y*2) + x/y*2"},
      {"+x*(-y)", "x*-y"},
      {"[x]", "x"},
      {"if(((x+1)*2<(y)),1,2)", "if((x + 1)*2 < y, 1, 2)"},
      {"if((x+1)*2>=y,1,2)", "if((x + 1)*2 >= y, 1, 2)"},
  });
}

TEST(Text, KeepsTheExactValueOfANumber) {
  ExpectTexts({
      {"0.10+.1+1e-1+00.100+10E-2", "0.1 + 0.1 + 0.1 + 0.1 + 0.1"},
      {"0.1000000000000000055", "0.1000000000000000055"},
      {"[1.,1_000,1e6,12.5e-9,0e99999999999999999999,1e−3]", "[1, 1000, 1e6, 1.25e-8, 0, 0.001]"},
  });
}

TEST(Text, ReadsPastedSpellings) {
  ExpectTexts({
      {"np.sin(x)+numpy.cos(y)*math.pi", "sin(x) + cos(y)*pi"},
      {"Sin(x)+LN(y)+arctan(PI)+Math.E", "sin(x) + log(y) + atan(pi) + exp(1)"},
      {"np.where(x>0,np.maximum(x,y),np.clip(x,0,1))", "if(x > 0, max(x, y), clamp(x, 0, 1))"},
      {"np.power(x+1,2)+np.square(y)+np.exp2(x)", "(x + 1)^2 + y^2 + 2^x"},
      {"np.sinc(x+y)+torch.sinc(x)+sinc(x)", "sinc(pi*(x + y)) + sinc(pi*x) + sinc(x)"},
      {"scipy.special.expit(x)+F.relu(y)+std::fabs(M_PI)", "sigmoid(x) + relu(y) + abs(pi)"},
      {"math.log(x,2)", "log(x)/log(2)"},
      {"e^-x", "exp(-x)"},
      {"\ufeff2×π\u00a0− x²·y⁻¹² ÷ √(x)", "2*pi - x^2*y^-12/sqrt(x)"},
      {"if(x≤y,x.^2,x.*y)", "if(x <= y, x^2, x*y)"},
      {"x²^3", "(x^2)^3"},
      {"θ = x*y; max(θ, 1,);", "θ = x*y; max(θ, 1)"},
      {"z = x*y", "x*y"},
      {"z = [x, y]", "[x, y]"},
  });
}

TEST(Text, ReadsLinesAndComments) {
  ExpectTexts({
      {"# title\r\na = x+1  # one\r\n\r\n// two\r\n(a+1)*2 /* three */;\r\n",
       "a = x + 1; (a + 1)*2"},
      {"x\n+ y\n- 1", "x + y - 1"},
      {"a = x\n- y\na*2", "a = x - y; a*2"},
      {"a = x\n-a*2", "a = x; -a*2"},
      {"a = x \\\n- y", "x - y"},
      {"a\n=\nsin\n(\nx\n)\n;\n-\na", "a = sin(x); -a"},
      {"a = x\n[a,\n y]", "a = x; [a, y]"},
  });
}

TEST(Text, DropsUnusedSteps) {
  ExpectTexts({
      {"a=log(-1); b=a+1; c=x; c*y", "c = x; c*y"},
      {"a=x; a=a*2; a=y+a; a", "a = x; a = a*2; a = y + a; a"},
      {"e=x; e^2+math.e", "e = x; e^2 + exp(1)"},
  });
}

TEST(Conditions, CombineAsInPython) {
  EXPECT_EQ(TextOf("if(x==0 or not y>1 and (x!=y or x<2), 1, 2)"),
            "if(x == 0 or not (y > 1) and (x != y or x < 2), 1, 2)");
  EXPECT_EQ(TextOf("np.where((x>0) & ~((x+y)*2<1) | (if(x<y,x,y))<>2, 1, 2)"),
            "if(x > 0 and not ((x + y)*2 < 1) or if(x < y, x, y) != 2, 1, 2)");
  ExpectErrors({{"if(!x < 1, 1, 2)", "expected a value"}, {"x and y", "joins comparisons"}});
}

TEST(Names, OfTheLaterFunctionsStayFree) {
  for (const char* text :
       {"gamma = 2; root = 3; gamma*root*gamma(gamma)", "k0 = x; j1 = y; k0 + j1",
        "not = x; and = y; if(not - 1 < and and not (not < and), 1, 2)"}) {
    EXPECT_EQ(TextOf(text), text);
  }
  EXPECT_EQ(TextOf("psi = x; a = psi\n(a + 1)*2"), "psi = x; a = psi; (a + 1)*2");
  EXPECT_EQ(TextOf("J1(x)*exp(-x^2) + scipy.special.gammaln(y)"), "j1(x)*exp(-x^2) + lgamma(y)");
  ExpectErrors({{"x*gamma", "gamma has no range"}});
}

TEST(Roots, BindTheirUnknown) {
  EXPECT_EQ(TextOf("g = e^3 - x; root(g, e, 0, y)"), "g = e^3 - x; root(g, e, 0, y)");
  ExpectErrors({
      {"t + root(t - x, t, 0, 1)", "only in its equation"},
      {"root(t - x, t, 0, t)", "only in its equation"},
      {"root(x - y, x, 0, 1)", "is an input"},
      {"t = 1; root(t - x, t, 0, 1)", "a step cannot have that name"},
      {"root(x, 3)", "root takes an equation"},
      {"root(t - x, t, 0)", "root takes an equation"},
      {"root(root(root(a - b, a, 0, 1) - c, b, 0, 1) - x, c, 0, 1)", "not a third"},
  });
}

TEST(Errors, NameTheColumnAndTheCause) {
  ExpectErrors({
      {"2x", "column 2: missing * between \"2\" and \"x\""},
      {"π×2(x)", "column 4: missing *"},
      {"x(y+1)", "column 2: missing *"},
      {"a = x\nb = a +* 2\nb", "line 2, column 8: expected a value"},
      {"sine(x)", "unknown function \"sine\"; did you mean sin?"},
      {"sqtr(x)", "did you mean sqrt?"},
      {"airy(x)", "the functions are"},
      {"tf.sin(x)", "did you mean sin?"},
      {"x+z", "column 3: z has no range"},
      {"X", "did you mean x?"},
      {"xy", "x*y"},
      {"sin x", "is a function"},
      {"sin^2(x)", "sin(x)^2"},
      {"sin(x", "column 4: this \"(\" is never closed"},
      {"x)", "column 2: unexpected \")\""},
      {"x+ ", "column 3: the formula ends"},
      {" # nothing", "empty"},
      {"atan2(x)", "takes 2 arguments, not 1"},
      {"max()", "at least 1 argument"},
      {"if(x,1,2)", "expected <"},
      {"if(x<1,2)", "two values"},
      {"if(0<x<1,1,2)", "a < x and x < b"},
      {"x if x>0 else y", "if(a < b, p, q)"},
      {"1,5*x", "1.5"},
      {"[x+1]*2", "group with ( )"},
      {"f(x) = x", "left side"},
      {"x = 2; x", "is an input"},
      {"pi = 3; x", "is a constant"},
      {"1e309*x", "outside the range"},
      {"1e-400*x", "outside the range"},
      {"x $ y", "column 3: unexpected character \"$\""},
      {std::string_view("x\0", 2), "\\x00"},
      {"|x|", "abs(x)"},
  });
  EXPECT_THAT(TextOf("[" + Repeat("x,", 65) + "]"), HasSubstr("at most 64 outputs"));
  EXPECT_EQ(ParseXY("[" + Repeat("x,", 64) + "]")->outputs(), 64);
  EXPECT_LT(TextOf(Repeat("z", 60'000)).size(), 200);
}

TEST(Errors, RefuseToGuess) {
  ExpectErrors({
      {"LOG(x)", "log10 or ln"},
      {"ATAN2(x,y)", "spreadsheets"},
      {"log(x,2)", "log(x)/log(base)"},
      {"np.log(x,2)", "log(x)/log(base)"},
      {"sp.sinc(x)", "sinc(pi*x)"},
      {"np.max(x,0)", "axis"},
      {"torch.max(x,0)", "axis"},
      {"x//2", "floor(a/b)"},
      {"E*x", "E has no range"},
      {"√x²", "inside the root"},
      {"a = x\n- y", "may continue the step"},
      {"u = x+y; v = x-y", "[u, v]"},
      {"x\ny", "several outputs"},
  });
}

TEST(Errors, ShowHowToWriteEachMeaning) {
  ExpectErrors({
      {"[cos(x) -sin(y)]", "column 9: in MATLAB this sign starts another output; write [a, -b]"},
      {"[x +y, 1]", "[(a + b)] for one"},
      {"[π −x]", "[a, -b]"},
      {"[x\n - y]", "[a, -b]"},
      {"[1, x\n-y, 2]", "[a, -b]"},
      {"2.^x.^2", "(a^b)^c or a^(b^c)"},
      {"x.^2.^3", "MATLAB"},
      {"2.^-sin(x)^2", "MATLAB"},
      {"y.*x^(y+1)^2", "MATLAB"},
      {"EXP(x)^2^y", "spreadsheets"},
      {"EXP(-x^2)", "column 5: -a^b negates first in spreadsheets"},
      {"EXP(-(x-1)^2/2)", "(-a)^b or -(a^b)"},
      {"-x^y*SQRT(2)", "(-a)^b or -(a^b)"},
      {"1+-SIN(x)^2", "(-a)^b or -(a^b)"},
      {"x\n%{\n+ y\n%}", "line 2, column 1: \"%{\" starts a block comment"},
      {"x\n#{\n+ y\n#}", "/* ... */"},
      {"x #= note =# + y", "/* ... */"},
      {"x #=\n+ y\n#note =#", "/* ... */"},
      {"torch.max(x,-1)", "axis; write max(a, b)"},
      {"d = 2-1; torch.min(x,d)", "axis"},
      {"torch.max(x,1,y)", "axis"},
      {"np.maximum(x,0,y)", "receives the result"},
      {"np.hypot(x,y,x)", "hypot(a, b, c)"},
      {"y.*sinc(x)", "sin(pi*x)/(pi*x) or sin(x)/x"},
      {"y.*square(x)", "square wave"},
      {"max(x,1,000)", "1000"},
      {"[0,05*x]", "0.05"},
      {"010*x", "octal"},
      {"0.5_8*x", "write 0.5 or 0.58"},
  });
}

TEST(Text, KeepsWhatHasOneMeaning) {
  ExpectTexts({
      {"[x - y, x-y, x- y, -x, (x -y), sin(x -y), x* -y]",
       "[x - y, x - y, x - y, -x, x - y, sin(x - y), x*-y]"},
      {"a = x -y; [a,\n x\n + y]", "a = x - y; [a, x + y]"},
      {"(2.^x).^2+2.^(x.^2)-x.^2", "(2^x)^2 + 2^x^2 - x^2"},
      {"2.**x**2", "2^x^2"},
      {"EXP(-(x^2))+EXP((-x)^2)", "exp(-x^2) + exp((-x)^2)"},
      {"EXP(-x**2)-x^2+(-x^3)", "exp(-x^2) - x^2 + -x^3"},
      {"Exp(-x^2)", "exp(-x^2)"},
      {"#== title ==#\nx #= note", "x"},
      {"a = 2*y; torch.max(x,-a)", "a = 2*y; max(x, -a)"},
      {"0.5+1e-05+3.141_592_8", "0.5 + 1e-5 + 3.1415928"},
  });
}

TEST(Variables, AreValidated) {
  const auto check = [](const std::vector<std::string>& names) {
    return std::string(CheckVariableNames(names).message());
  };
  EXPECT_EQ(check({"x", "X", "e", "_q1", "θ2", "Δμ"}), "");
  EXPECT_THAT(check({"x", "x"}), HasSubstr("twice"));
  EXPECT_THAT(check(std::vector<std::string>(257, "x")), HasSubstr("at most 256"));
  for (const char* name : {"", "2x", "a b", "a.b", "x\n", "pi", "π", "sin", "if", "x*/"}) {
    EXPECT_THAT(check({name}), HasSubstr("bad variable name")) << name;
  }
}

}  // namespace
}  // namespace simplexnet
