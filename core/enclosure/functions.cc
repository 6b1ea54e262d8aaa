#include "core/enclosure/functions.h"

#include <sleef.h>

#include <map>
#include <numbers>

#include "core/numeric/special.h"

namespace simplexnet {
namespace {

using I = Interval;

constexpr double kInfinity = I::Whole().hi;
constexpr I kZero = {0, 0};
constexpr I kLog2E = {1.442695040888963, 1.4426950408889636};
constexpr I kLog10E = {0.4342944819032517, 0.4342944819032519};
constexpr I kErfSlope = {1.128379167095512, 1.128379167095513};  // 2 / sqrt(pi)

// SLEEF's functions return `const double`, which a pointer to a function cannot drop.
template <auto kFunction>
double Call(double x) {
  return kFunction(x);
}

template <I (*kRange)(I)>
I Range(I u, I /*p*/) {
  return kRange(u);
}

// For an increasing function that is 0 at kRoot.
template <auto kFunction, int kRoot = 0>
I Rising(I u, I /*p*/) {
  return Increasing(Call<kFunction>, u, kRoot, 0);
}

// For a decreasing function that is kValue at kAt.
template <auto kFunction, int kAt, int kValue>
I Falling(I u) {
  return Increasing([](double x) -> double { return kFunction(-x); }, -u, -kAt, kValue);
}

Derivatives Negated(Derivatives d) { return {-d.first, -d.second}; }

Derivatives LogDerivatives(I u, I scale) {
  const I inverse = 1 / u;
  return {scale * inverse, -scale * Square(inverse)};
}

// asin' = (1 - u^2)^(-1/2), asin'' = u asin'^3.
Derivatives AsinDerivatives(I u) {
  const I first = 1 / Sqrt(1 - Square(u));
  return {first, u * first * Square(first)};
}

// erf' = 2 exp(-u^2) / sqrt(pi), erf'' = -2 u erf'.
Derivatives ErfDerivatives(I u) {
  const I first = kErfSlope * Exp(-Square(u));
  return {first, -2 * u * first};
}
double ErfSlope(double x) { return 2 * std::numbers::inv_sqrtpi * Sleef_exp_u10(-x * x); }

// The constant e is exp(1), which SLEEF rounds the other way.
double ExpOf(double x) { return x == 1 ? std::numbers::e : Sleef_exp_u10(x); }

double SigmoidOf(double x) { return 1 / (1 + Sleef_exp_u10(-x)); }

Function WholePowerFunction(Poles poles) {
  return {.name = "pow",
          .range = [](I u, I p) { return WholePower(u, p.lo); },
          .derivatives =
              [](I u, I, I p) {
                return Derivatives{p * WholePower(u, p.lo - 1),
                                   p * (p - 1) * WholePower(u, p.lo - 2)};
              },
          .poles = poles};
}

Function RealPowerFunction(Poles poles) {
  return {.name = "pow",
          .range = Power,
          .derivatives =
              [](I u, I, I p) {
                return Derivatives{p * Power(u, p - 1), p * (p - 1) * Power(u, p - 2)};
              },
          .domain = kNotNegative,
          .poles = poles};
}

template <const Special& kSpecial>
Function SpecialFunction(std::string_view name, Poles poles = Poles::kNone) {
  // An overflow is infinite, and a pole is NaN.
  static constexpr auto kMiddle = [](I y) { return 0.5 * y.lo + 0.5 * y.hi; };
  return {name,
          [](double x) { return kMiddle(kSpecial.Range({x, x})); },
          [](double x, double) { return kSpecial.DerivativesOn({x, x}).first.mid(); },
          [](I u, I) { return kSpecial.Range(u); },
          [](I u, I, I) { return kSpecial.DerivativesOn(u); },
          kSpecial.domain,
          poles};
}

// Each row: name, value, slope, range, derivatives, and then any domain and poles.
// clang-format off
std::map<Op, Function> MakeTable() {
  using D = Derivatives;
  return {
    {Op::kCbrt, {"cbrt", Call<Sleef_cbrt_u10>, [](double, double y) { return 1 / (3 * y * y); },
      Rising<Sleef_cbrt_u10>,
      [](I, I y, I) { return D{1 / (3 * Square(y)), -2 / (9 * WholePower(y, 5))}; }}},
    {Op::kExp, {"exp", ExpOf, [](double, double y) { return y; },
      Range<Exp>, [](I, I y, I) { return D{y, y}; }}},
    {Op::kExpm1, {"expm1", Call<Sleef_expm1_u10>, [](double, double y) { return y + 1; },
      [](I u, I p) { return Max(Rising<Sleef_expm1_u10>(u, p), {-1, -1}); },
      [](I, I y, I) { return D{y + 1, y + 1}; }}},
    {Op::kLog, {"log", Call<Sleef_log_u10>, [](double x, double) { return 1 / x; },
      Range<Log>, [](I u, I, I) { return LogDerivatives(u, {1, 1}); },
      kNotNegative, Poles::kAtEnds}},
    {Op::kLog1p, {"log1p", Log1pOf, [](double x, double) { return 1 / (1 + x); },
      Rising<Log1pOf>, [](I u, I, I) { return LogDerivatives(1 + u, {1, 1}); },
      {-1, kInfinity}, Poles::kAtEnds}},
    {Op::kLog2, {"log2", Call<Sleef_log2_u10>, [](double x, double) { return kLog2E.lo / x; },
      Rising<Sleef_log2_u10, 1>, [](I u, I, I) { return LogDerivatives(u, kLog2E); },
      kNotNegative, Poles::kAtEnds}},
    {Op::kLog10, {"log10", Call<Sleef_log10_u10>, [](double x, double) { return kLog10E.lo / x; },
      Rising<Sleef_log10_u10, 1>, [](I u, I, I) { return LogDerivatives(u, kLog10E); },
      kNotNegative, Poles::kAtEnds}},
    {Op::kSin, {"sin", Call<Sleef_sin_u10>, [](double x, double) { return Sleef_cos_u10(x); },
      [](I u, I) { return SinCos(u).sin; }, [](I u, I y, I) { return D{SinCos(u).cos, -y}; }}},
    {Op::kCos, {"cos", Call<Sleef_cos_u10>, [](double x, double) { return -Sleef_sin_u10(x); },
      [](I u, I) { return SinCos(u).cos; }, [](I u, I y, I) { return D{-SinCos(u).sin, -y}; }}},
    {Op::kTan, {"tan", Call<Sleef_tan_u10>, [](double, double y) { return 1 + y * y; },
      Range<Tan>, [](I, I y, I) { const I d = 1 + Square(y); return D{d, 2 * y * d}; },
      I::Whole(), Poles::kWhereUnbounded}},
    {Op::kAsin, {"asin", Call<Sleef_asin_u10>,
      [](double x, double) { return 1 / std::sqrt(1 - x * x); },
      Rising<Sleef_asin_u10>, [](I u, I, I) { return AsinDerivatives(u); }, kUnitRange}},
    {Op::kAcos, {"acos", Call<Sleef_acos_u10>,
      [](double x, double) { return -1 / std::sqrt(1 - x * x); },
      [](I u, I) { return Falling<Sleef_acos_u10, 1, 0>(u); },
      [](I u, I, I) { return Negated(AsinDerivatives(u)); }, kUnitRange}},
    {Op::kAtan, {"atan", Call<Sleef_atan_u10>, [](double x, double) { return 1 / (1 + x * x); },
      Range<Atan>,
      [](I u, I, I) { const I d = 1 / (1 + Square(u)); return D{d, -2 * u * Square(d)}; }}},
    {Op::kSinh, {"sinh", Call<Sleef_sinh_u10>, [](double x, double) { return Sleef_cosh_u10(x); },
      Range<Sinh>, [](I u, I y, I) { return D{Cosh(u), y}; }}},
    {Op::kCosh, {"cosh", Call<Sleef_cosh_u10>, [](double x, double) { return Sleef_sinh_u10(x); },
      Range<Cosh>, [](I u, I y, I) { return D{Sinh(u), y}; }}},
    {Op::kTanh, {"tanh", Call<Sleef_tanh_u10>, [](double, double y) { return 1 - y * y; },
      [](I u, I p) { return Intersect(Rising<Sleef_tanh_u10>(u, p), kUnitRange); },
      [](I, I y, I) { const I d = 1 - Square(y); return D{d, -2 * y * d}; }}},
    {Op::kAsinh, {"asinh", AsinhOf, [](double x, double) { return 1 / std::sqrt(1 + x * x); },
      Rising<AsinhOf>,
      [](I u, I, I) { const I d = 1 / Sqrt(1 + Square(u)); return D{d, -u * d * Square(d)}; }}},
    {Op::kAcosh, {"acosh", AcoshOf, [](double x, double) { return 1 / std::sqrt(x * x - 1); },
      Rising<AcoshOf, 1>,
      [](I u, I, I) { const I d = 1 / Sqrt(Square(u) - 1); return D{d, -u * d * Square(d)}; },
      {1, kInfinity}}},
    {Op::kAtanh, {"atanh", Call<Sleef_atanh_u10>, [](double x, double) { return 1 / (1 - x * x); },
      Rising<Sleef_atanh_u10>,
      [](I u, I, I) { const I d = 1 / (1 - Square(u)); return D{d, 2 * u * Square(d)}; },
      kUnitRange, Poles::kAtEnds}},
    {Op::kErf, {"erf", Call<Sleef_erf_u10>, [](double x, double) { return ErfSlope(x); },
      [](I u, I p) { return Intersect(Rising<Sleef_erf_u10>(u, p), kUnitRange); },
      [](I u, I, I) { return ErfDerivatives(u); }}},
    {Op::kErfc, {"erfc", Call<Sleef_erfc_u15>, [](double x, double) { return -ErfSlope(x); },
      [](I u, I) { return Intersect(Falling<Sleef_erfc_u15, 0, 1>(u), {0, 2}); },
      [](I u, I, I) { return Negated(ErfDerivatives(u)); }}},
    {Op::kSigmoid, {"sigmoid", SigmoidOf, [](double, double y) { return y * (1 - y); },
      Range<Sigmoid>,
      [](I, I y, I) { const I d = 0.25 - Square(y - 0.5); return D{d, d * (1 - 2 * y)}; }}},
    {Op::kSoftplus, {"softplus",
      [](double x) { return std::max(x, 0.0) + Log1pOf(Sleef_exp_u10(-std::abs(x))); },
      [](double x, double) { return SigmoidOf(x); }, Range<Softplus>,
      [](I u, I, I) { const I d = Sigmoid(u); return D{d, 0.25 - Square(d - 0.5)}; }}},
    {Op::kSinc, {"sinc", [](double x) { return x == 0 ? 1 : Sleef_sin_u10(x) / x; },
      [](double x, double y) { return std::abs(x) < 1e-4 ? -x / 3 : (Sleef_cos_u10(x) - y) / x; },
      Range<Sinc>, [](I u, I, I) { return SincDerivatives(u); }}},
    {Op::kExprel, {"exprel",
      [](double x) { return std::abs(x) < 1e-17 ? 1 : Sleef_expm1_u10(x) / x; },
      [](double x, double y) {
        return std::abs(x) < 1e-5 ? 0.5 + x / 3 : (Sleef_exp_u10(x) - y) / x;
      },
      Range<Exprel>, [](I u, I, I) { return ExprelDerivatives(u); }}},
    {Op::kGamma, SpecialFunction<kGamma>("gamma", Poles::kAtWholeNumbers)},
    {Op::kLgamma, SpecialFunction<kLgamma>("lgamma", Poles::kAtWholeNumbers)},
    {Op::kDigamma, SpecialFunction<kDigamma>("digamma", Poles::kAtWholeNumbers)},
    {Op::kJ0, SpecialFunction<kJ0>("j0")},
    {Op::kJ1, SpecialFunction<kJ1>("j1")},
    {Op::kY0, SpecialFunction<kY0>("y0", Poles::kAtEnds)},
    {Op::kY1, SpecialFunction<kY1>("y1", Poles::kAtEnds)},
    {Op::kI0, SpecialFunction<kI0>("i0")},
    {Op::kI1, SpecialFunction<kI1>("i1")},
    {Op::kK0, SpecialFunction<kK0>("k0", Poles::kAtEnds)},
    {Op::kK1, SpecialFunction<kK1>("k1", Poles::kAtEnds)},
    {Op::kErfinv, SpecialFunction<kErfinv>("erfinv", Poles::kAtEnds)},
    {Op::kErfcx, SpecialFunction<kErfcx>("erfcx")},
    {Op::kNdtri, SpecialFunction<kNdtri>("ndtri", Poles::kAtEnds)},
    {Op::kLambertw, SpecialFunction<kLambertw>("lambertw")},
    {Op::kEllipk, SpecialFunction<kEllipk>("ellipk", Poles::kAtEnds)},
    {Op::kEllipe, SpecialFunction<kEllipe>("ellipe")},
  };
}

}  // namespace

constexpr Function kAbsFunction = {"abs",
  [](double x) { return std::abs(x); },
  [](double x, double) { return x == 0 ? 0 : std::copysign(1.0, x); },
  Range<Abs>,
  [](I u, I, I) {
    if (u.lo < 0 && u.hi > 0) return Derivatives{kUnitRange, kNotNegative};
    return Derivatives{I::Point(u.lo < 0 ? -1 : 1), kZero};
  }};

constexpr Function kSquareFunction = {"pow", nullptr, nullptr, Range<Square>,
  [](I u, I, I) { return Derivatives{u + u, {2, 2}}; }};

constexpr Function kSqrtFunction = {"sqrt",
  [](double x) { return std::sqrt(x); }, [](double, double y) { return 0.5 / y; },
  Range<Sqrt>, [](I u, I y, I) { const I d = 0.5 / y; return Derivatives{d, -0.5 * d / u}; },
  kNotNegative};

constexpr Function kReciprocalFunction = {"division", nullptr, nullptr,
  [](I u, I) { return 1 / u; },
  [](I, I y, I) { const I d = Square(y); return Derivatives{-d, (y + y) * d}; },
  I::Whole(), Poles::kAtZero};

constexpr Function kXlogXFunction = {"log", nullptr, nullptr, Range<XlogX>,
  [](I u, I, I) { return Derivatives{1 + Log(u), 1 / u}; }, kNotNegative};
// clang-format on

bool Function::MayHavePole(Interval u, Interval y) const {
  switch (poles) {
    case Poles::kAtZero:
      return u.Contains(0);
    case Poles::kAtEnds:
      return (u.lo <= domain.lo && domain.lo > -kInfinity) ||
             (u.hi >= domain.hi && domain.hi < kInfinity);
    case Poles::kAtWholeNumbers:
      return std::ceil(u.lo) <= std::min(u.hi, 0.0);
    case Poles::kWhereUnbounded:
      return !y.finite();
    default:
      return false;
  }
}

const Function& FunctionOf(Op op) {
  static const auto* const table = new std::map<Op, Function>(MakeTable());
  if (op == Op::kAbs) return kAbsFunction;
  return op == Op::kSqrt ? kSqrtFunction : table->at(op);
}

const Function& PowerFunction(Interval p) {
  static const Function whole = WholePowerFunction(Poles::kNone);
  static const Function negative_whole = WholePowerFunction(Poles::kAtZero);
  static const Function real = RealPowerFunction(Poles::kNone);
  static const Function negative_real = RealPowerFunction(Poles::kAtEnds);
  if (p == Interval::Point(2)) return kSquareFunction;
  if (p == Interval::Point(0.5)) return kSqrtFunction;
  if (p.lo == p.hi && p.lo == std::floor(p.lo) && std::abs(p.lo) <= 0x1p52) {
    return p.lo < 0 ? negative_whole : whole;
  }
  return p.lo < 0 ? negative_real : real;
}

}  // namespace simplexnet
