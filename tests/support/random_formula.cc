#include "tests/support/random_formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/support/operations.h"
#include "tests/support/random.h"

// C++ leaves the order of a call's arguments open, so a statement here draws at most once.

namespace simplexnet::test {
namespace {

// The double nearest to `value` rounded to a few decimal digits.
double Short(double value, int digits = 2) {
  return std::stod(absl::StrFormat("%.*e", digits - 1, value));
}

Expression Call(std::string_view name, std::vector<Expression> arguments) {
  return Expression::Call(name, std::move(arguments));
}

// A function, and a range on which it is tame.
struct Tame {
  std::string_view name;
  double lower, upper;
};

// clang-format off
constexpr auto kSmooth = std::to_array<Tame>({
    {"sin", -5, 5}, {"cos", -5, 5}, {"tan", -1.3, 1.3}, {"asin", -0.9, 0.9}, {"acos", -0.9, 0.9},
    {"atan", -4, 4}, {"sinh", -2, 2}, {"cosh", -2, 2}, {"tanh", -4, 4}, {"asinh", -5, 5},
    {"acosh", 1.1, 5}, {"atanh", -0.9, 0.9}, {"exp", -3, 2}, {"expm1", -2, 2}, {"log", 0.1, 5},
    {"log1p", -0.9, 4}, {"log2", 0.1, 5}, {"log10", 0.1, 9}, {"sqrt", 0.05, 4}, {"cbrt", -4, -0.1},
    {"erf", -3, 3}, {"erfc", -2, 4}, {"sigmoid", -6, 6}, {"softplus", -5, 5}, {"sinc", -8, 8},
    {"exprel", -4, 3}, {"sin(u)/u", -6, 6}, {"(exp(u)-1)/u", -3, 3}, {"u*log(u)", 0.05, 3},
});
constexpr auto kSpecial = std::to_array<Tame>({
    {"sec", -1.3, 1.3}, {"csc", 0.3, 2.8}, {"cot", 0.3, 2.8}, {"degrees", -1, 1}, {"radians", -1, 1},
    {"gamma", 0.2, 4}, {"gamma", -1.9, -1.1}, {"lgamma", 0.1, 5}, {"digamma", 0.2, 6}, {"j0", -9, 9},
    {"j1", -9, 9}, {"y0", 0.2, 9}, {"y1", 0.3, 9}, {"i0", -3, 3}, {"i1", -3, 3}, {"k0", 0.1, 4},
    {"k1", 0.2, 4}, {"erfcx", -1, 6}, {"ndtr", -4, 4}, {"erfinv", -0.95, 0.95},
    {"ndtri", 0.02, 0.98}, {"lambertw", -0.3, 5}, {"ellipk", -2, 0.95}, {"ellipe", -2, 0.95},
    {"cubic root", -4, 4}, {"branched root", -2, 2},
});
// clang-format on

// Every method gives an expression with values in [-1, 1], so that any two can be combined.
class Generator {
 public:
  Generator(uint64_t seed, int inputs, bool special) : random_(seed), special_(special) {
    n_ = inputs > 0 ? inputs : random_.Pick({1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4});
    if (inputs == 0 && random_.Chance(0.006)) n_ = random_.Pick({5, 6});
    for (int i = 0; i < n_; ++i)
      AddAxis(n_ > 6 ? absl::StrCat("x", i) : std::string(1, "xyzuvw"[i]));
  }

  RandomFormula Make() {
    const int outputs = n_ > 3 ? 1 : random_.Pick({1, 1, 1, 1, 1, 2, n_ > 2 ? 1 : 3});
    for (int i = 0; i < outputs; ++i) AddOutput();
    return std::move(result_);
  }

  RandomFormula MakeWide() {
    for (int outputs = random_.Pick({1, 1, 1, 2, 3}); outputs > 0; --outputs) {
      Expression f = WideTree(1 + random_.Below(n_));
      if (random_.Chance(0.3)) f = Call("exp", {random_.Pick({1.0, 4.0}) * f});
      const double spread = Spread(f);
      AddOutput(f, spread * random_.LogUniform(1e-3, 5e-2));
    }
    return std::move(result_);
  }

 private:
  double Draw(double lower, double upper) { return Short(random_.Uniform(lower, upper)); }

  void AddAxis(const std::string& name) {
    const Expression x = Expression::Variable(static_cast<int>(units_.size()), name);
    double lower = random_.Pick({0.0, -1.0});
    double width = 1 - lower;
    if (random_.Chance(0.5)) {
      width = Short(random_.Chance(0.7) ? random_.Uniform(0.3, 9) : random_.LogUniform(1e-9, 1e9));
      lower = width * random_.Pick({0.0, -0.5, -0.3, 0.7, -4.0, 30.0, 1e3, -1e5});
      lower = Short(lower, 4);
    }
    result_.variables.push_back(name);
    result_.box.lower.push_back(lower);
    result_.box.upper.push_back(Short(lower + width, 12));
    const Expression shifted = lower == 0 ? x : x - lower;
    units_.push_back(width == 1 ? shifted : shifted / width);
  }

  // From 0 to 1 along an axis, touching both ends up to rounding.
  Expression Unit() { return units_[random_.Below(n_)]; }

  Expression Leaf() {
    if (!steps_.empty() && random_.Chance(0.2)) return steps_[random_.Below(steps_.size())];
    // Taking the axes in turn makes most formulas depend on all of them.
    const Expression unit = units_[next_axis_++ % n_];
    return random_.Chance(0.5) ? unit : 2 * unit - 1;
  }

  // Maps [-1, 1] into [lower, upper], or into a part of it.
  Expression Into(const Expression& g, double lower, double upper) {
    const double radius = (upper - lower) / 2 * random_.Uniform(0.3, 0.9) / (n_ > 2 ? 2 : 1);
    const double centre = random_.Uniform(lower + 1.06 * radius, upper - 1.06 * radius);
    return Short(radius) * g + Short(centre, 3);
  }

  Expression Smooth(const Expression& g, std::span<const Tame> choices = kSmooth) {
    const Tame& tame = choices[random_.Below(choices.size())];
    double largest = 0;
    for (int i = 0; i <= 64; ++i) {
      const double at = tame.lower + (tame.upper - tame.lower) * i / 64;
      largest = std::max(largest, std::abs(FindOperation(tame.name).rough(at, 0)));
    }
    return Call(tame.name, {Into(g, tame.lower, tame.upper)}) / Short(1.1 * largest);
  }

  Expression Power(const Expression& g) {
    switch (random_.Below(4)) {
      case 0:
        return Call("^", {g, random_.Pick({2.0, 2.0, 3.0, 4.0, 7.0})});
      case 1:
        return Call("^", {g - 2.1, random_.Pick({-1.0, -2.0, -3.0})});
      case 2:
        return Call("^", {g + 2.1, Draw(-2, 1)}) / 3.2;
      default:
        return Call("sin", {Expression::Pi() * g});
    }
  }

  Expression Combine(const Expression& g, const Expression& h) {
    const double share = Draw(0.15, 0.85);
    switch (random_.Below(10)) {
      case 0:
      case 1:
        return share * g + Short(1 - share) * h;
      case 2:
        return (-g - h) / 2;
      case 3:
      case 4:
      case 5:
        return g * h;
      case 6:
        return g / (h + random_.Pick({2.0, -2.5}));
      case 7:
        return Call("^", {g + 1.5, h}) / 2.5;
      case 8:
        return Call("atan2",
                    random_.Chance(0.5) ? std::vector{g, h + 1.3} : std::vector{g - 1.3, h}) /
               3.2;
      default:
        return Call("xlogy", {g, h + 1.4});
    }
  }

  Expression Kink(const Expression& g, const Expression& h) {
    const double level = random_.Chance(0.3) ? 0 : Draw(-0.6, 0.6);
    const Expression d = level == 0 ? g : (g - level) / 1.6;
    const std::string_view less = random_.Pick({"if<", "if<="});
    const std::string_view greater = random_.Pick({"if>", "if>="});
    switch (random_.Below(9)) {
      case 0:
        return Call("abs", {d});
      case 1:
        return Call("relu", {d});
      case 2:
        return Call("max", {g, h});
      case 3:
        return Call("min", {g, h, level + 0.25});
      case 4:
        return Call("clamp", {2 * d, -0.7, 0.4});
      case 5:
        return Call("hypot", {d, h}) / 1.5;
      case 6:
        return Call(less, {g, level, d * h, d * d});
      case 7:
        return Call(greater, {g, h, g, h});
      default:
        return Call(less, {Call("abs", {g}), 0.5, g * g, Call("abs", {g}) - 0.25});
    }
  }

  // The argument reaches the edge of the function's domain, where the slope is unbounded.
  Expression Edge(const Expression& g) {
    const Expression t = Unit();
    switch (random_.Below(10)) {
      case 0:
        return Call("sqrt", {random_.Chance(0.5) ? t : 1 - t});
      case 1:
        return Call("sqrt", {1 - Call("^", {t, 2})});
      case 2:
        return Call(random_.Pick({"asin", "acos"}), {2 * t - 1}) / 3.2;
      case 3:
        return Call("acosh", {1 + t}) / 1.4;
      case 4:
        return Call("^", {t, random_.Pick({0.4, 0.75, 1.5, 2.5})});
      case 5:
        return Call(random_.Pick({"u*log(u)", "u*log2(u)"}), {t});
      case 6:
        return Call("sqrt", {Call("max", {0, g})});
      case 7:
        return Call("if>", {g, 0, Call("^", {g, 1.5}), 0});
      case 8:
        return n_ == 1 ? Call("cbrt", {g}) : Call("cbrt", {t});
      default:
        return Call("^", {Call("abs", {g}), Draw(0.7, 2.5)});
    }
  }

  // Its divisor is 0 in the box, or a step overflows.
  Expression Limit() {
    const Expression x = Expression::Variable(0, "x");
    const Expression t = Unit(), u = Unit();
    const Expression d = random_.Chance(0.3) ? t : t - Draw(0.1, 0.9);
    // A pole at an end of the box must be exactly there.
    const Expression from_zero = result_.box.lower[0] == 0 ? x / result_.box.upper[0] : t + 0.1;
    switch (random_.Below(11)) {
      case 0:
        return Call("(1-cos(u))/u^2", {6 * d});
      case 1:
        return Call(random_.Pick({"coth(u)-1/u", "j1(u)/erf(u)"}), {5 * d});
      case 2:
        return Call("asin(u)/tan(u)", {0.9 * d}) / 1.2;
      case 3:
        return Call("annuity", {0.5 * d, 1 + u}) / 6;
      case 4:
        return Call("logarithmic mean", {t + 1, u + 1.3}) / 2.3;
      case 5:
        return Call("grating", {7 * d}) / 3;
      case 6:
        return Call(random_.Pick({"exp(-1/u)", "u*log(1/u)", "Planck"}), {from_zero}) / 1.5;
      case 7:
        return Call("u*v/(u+v)", {from_zero, u * u + 0.01});
      case 8:
        return Call("log(cosh(u))", {900 * d}) / 900;
      case 9:
        return Call("softmax", {800 + 4 * d, 800 - u});
      default:
        return Call("if==", {d, 0, 0.5, Call("(1-cos(u))/u^2", {d})});
    }
  }

  Expression Special(const Expression& g) {
    switch (random_.Below(8)) {
      case 0:
        return Call("Kepler's root", {2 * g, 0.8 * Leaf()}) / 2.8;
      case 1:
        return Call("kinked root", {g, 0.5 * Leaf()}) / 1.5;
      case 2:
        return Call("if outside", {g, 0.5, Call("abs", {g}) - 0.25, g * g});
      default:
        return Smooth(g, kSpecial);
    }
  }

  Expression Tree(int depth) {
    if (depth == 0) return special_ && random_.Chance(0.3) ? Limit() : Leaf();
    const Expression g = Tree(depth - 1);
    if (special_ && random_.Chance(0.5)) return Special(g);
    const int kind = random_.Below(n_ > 4 ? 17 : 20);
    if (kind < 6) return Smooth(g);
    if (kind < 8) return Power(g);
    if (kind == 8) {
      return steps_.emplace_back(Expression::Step(absl::StrCat("s", steps_.size()), Smooth(g)));
    }
    if (kind >= 18 && (n_ < 3 || random_.Chance(0.15))) return Edge(g);
    const Expression h = Tree(random_.Below(depth));
    return kind < (n_ > 3 ? 16 : 15) ? Combine(g, h) : Kink(g, h);
  }

  // Powers of factors that keep their signs.
  Expression Monomial(const Expression& g, const Expression& h) {
    const Expression first = Call("^", {g + 1.5, random_.Pick({1.0, 2.0, 0.5, -1.0, -0.7})});
    const Expression second = h + random_.Pick({1.5, -1.5});
    const Expression third = Call(random_.Pick({"sqrt", "exp"}), {Leaf() + 1.2});
    return random_.Chance(0.5) ? first * second * third / 150 : -first / (second * third) / 30;
  }

  Expression WideTree(int leaves) {
    if (leaves == 1) return Tree(random_.Below(2));
    const int left = 1 + random_.Below(leaves - 1);
    const Expression g = WideTree(left);
    const Expression h = WideTree(leaves - left);
    const int kind = random_.Below(20);
    const Expression f = kind < 6    ? (g + h) / 2
                         : kind < 9  ? Monomial(g, h)
                         : kind < 11 ? Call(random_.Pick({"max", "min", "hypot"}), {g, h}) / 1.5
                                     : Combine(g, h);
    return random_.Chance(0.25) ? Smooth(f) : f;
  }

  // A peak of height 1 that covers a tiny share of the box.
  Expression Needle() {
    const double width = Short(random_.LogUniform(n_ == 1 ? 1e-6 : 1e-4, 1e-2));
    std::vector<double>& witness = result_.witnesses.emplace_back();
    Expression distance = 0;
    for (int i = 0; i < n_; ++i) {
      const double centre = Short(random_.Uniform(), 3);
      witness.push_back(std::lerp(result_.box.lower[i], result_.box.upper[i], centre));
      const Expression square = Call("^", {(units_[i] - centre) / width, 2});
      distance = i == 0 ? square : distance + square;
    }
    return random_.Pick(
        {Call("exp", {-distance}), 1 / (1 + distance), Call("relu", {1 - distance})});
  }

  // Jumps by at most 1.
  Expression Jump() {
    const Expression g = Leaf();
    const double level = Draw(0.1, 0.9);
    return random_.Pick({Call("floor", {2.3 * g}), Call("ceil", {g + level}),
                         Call("sign", {g - level}) / 2, Call("if<", {g, level, 1, 0})});
  }

  double Spread(const Expression& f) {
    double least = HUGE_VAL, most = -HUGE_VAL;
    std::vector<double> point(n_);
    for (int sample = 0; sample < 32; ++sample) {
      for (int i = 0; i < n_; ++i)
        point[i] = random_.Uniform(result_.box.lower[i], result_.box.upper[i]);
      least = std::min(least, f.Rough(point));
      most = std::max(most, f.Rough(point));
    }
    return std::max(most - least, 1e-2);
  }

  void AddOutput() {
    Expression f = Tree(1 + random_.Below(std::max(1, 5 - n_)));
    for (int i = 2; i < n_; i += 2) {
      const Expression g = Tree(1);
      f = Combine(f, g);
    }
    constexpr std::array kFinest = {2e-5, 6e-3, 6e-2, 0.2, 0.5, 0.5};
    double tolerance = Spread(f);
    tolerance *=
        random_.LogUniform(kFinest[n_ - 1], std::min(0.5, kFinest[n_ - 1] * (n_ == 1 ? 1e4 : 30)));
    AddOutput(f, tolerance);
  }

  void AddOutput(Expression f, double tolerance) {
    if (n_ <= 3 && random_.Chance(n_ < 3 ? 0.12 : 0.03)) {
      const double height = Short(tolerance * random_.LogUniform(0.7, 12));
      f = f + height * Needle();
    }
    if (n_ <= 3 && random_.Chance(0.08)) f = f + Short(0.2 * tolerance) * Jump();
    if (random_.Chance(0.15)) f = f + Short(tolerance * random_.LogUniform(10, 1e12));
    if (random_.Chance(0.2)) {
      const double scale = Short(random_.LogUniform(1e-12, 1e12));
      f = scale * f;
      tolerance *= scale;
    }
    result_.outputs.push_back(f);
    result_.tolerances.push_back(Short(tolerance));
  }

  Random random_;
  bool special_;
  int n_;
  int next_axis_ = 0;
  std::vector<Expression> units_, steps_;
  RandomFormula result_;
};

}  // namespace

RandomFormula MakeRandomFormula(uint64_t seed, int inputs, bool special) {
  return Generator(seed, inputs, special).Make();
}

RandomFormula MakeWideFormula(uint64_t seed) {
  Random random(seed + 1);
  return Generator(seed, 1 + random.Below(random.Pick({3, 8, 20})), /*special=*/false).MakeWide();
}

}  // namespace simplexnet::test
