#include "tests/support/special.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <type_traits>
#include <utility>

#include "tests/support/both_precisions.h"

namespace simplexnet::test {
namespace {

template <typename T>
constexpr bool kExact = std::is_same_v<T, Real>;

template <typename T>
T Pi(const T& /*like*/) {
  if constexpr (kExact<T>) return Real::Pi();
  return std::numbers::pi;
}

Real LogGamma(const Real& a) {
  return Real::Of(
      [](mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
        int sign = 0;
        return mpfr_lgamma(y, &sign, x, rounding);
      },
      a);
}
double LogGamma(double a) { return std::log(std::abs(std::tgamma(a))); }

Real Digamma(const Real& a) { return Real::Of(mpfr_digamma, a); }
double Digamma(double a) { return (LogGamma(a + 1e-5) - LogGamma(a - 1e-5)) / 2e-5; }

// The solution of g(t) = 0 for a g that rises from lo to hi: by bisection, then by secants.
template <typename T, typename G>
T Solve(G g, double lo, double hi) {
  if (!(g(lo) <= 0 && g(hi) >= 0)) return NAN;
  if constexpr (kExact<T>) {
    const double start = Solve<double>([&](double t) { return static_cast<double>(g(t)); }, lo, hi);
    Real before = start + 1e-13, t = start, y_before = g(before);
    for (int k = 0; k < 10; ++k) {
      const Real y = g(t);
      if (y == y_before) break;
      before = std::exchange(t, t - y * (t - before) / (y - y_before));
      y_before = y;
    }
    return t;
  } else {
    for (int k = 0; k < 55; ++k) (g((lo + hi) / 2) < 0 ? lo : hi) = (lo + hi) / 2;
    return std::abs(lo) < 1e-14 && g(0) == 0 ? 0 : lo;
  }
}

// sum_k weight(k) (x/2)^(2k + n) / (k! (k + n)!), for |x| up to 10. DLMF 10.25.2 and 10.31.1.
template <typename T>
T ModifiedBessel(int n, const T& x, bool second_kind) {
  T euler = std::numbers::egamma;
  if constexpr (kExact<T>) euler = -Digamma(Real(1));
  T term = n == 0 ? T(1) : x / 2, digammas = n - 2 * euler, first = 0, second = 0;
  for (int k = 1; k < (kExact<T> ? 70 : 30); ++k) {
    first = first + term;
    second = second + digammas * term;
    term = term * x * x / (4 * k * (k + n));
    digammas = digammas + T(1) / k + T(1) / (k + n);
  }
  if (!second_kind) return first;
  const T sum = second / 2 - log(x / 2) * first;
  return n == 0 ? sum : 1 / x - sum;
}

// By the arithmetic-geometric mean. DLMF 19.8.5 and 19.8.6.
template <typename T>
T Elliptic(const T& m, bool second_kind) {
  if (second_kind && m == 1) return 1;
  T a = 1, b = sqrt(1 - m), share = 1 - m / 2;
  for (int k = 0; k < (kExact<T> ? 14 : 8); ++k) {
    share = share - std::ldexp(0.25, k) * (a - b) * (a - b);
    b = sqrt(std::exchange(a, (a + b) / 2) * b);
  }
  return m == 1 ? T(NAN) : Pi(m) / (2 * a) * (second_kind ? share : 1);
}

// Near 0 a quotient loses too many digits, and is within 1e-40 of its limit.
template <typename T>
bool Tiny(const T& a) {
  return fabs(a) < (kExact<T> ? 1e-40 : 1e-4);
}

#define SN_SOLVES(lo, hi, ...) \
  SN_MEANS(Solve<std::decay_t<decltype(a)>>([&](decltype(a) t) { return (__VA_ARGS__); }, lo, hi))

constexpr double kAny = HUGE_VAL;

constexpr auto kOperations = std::to_array<Operation>({
    {"sec", SN_MEANS(1 / cos(a))},
    {"csc", SN_MEANS(1 / sin(a))},
    {"cot", SN_MEANS(1 / tan(a))},
    {"mod", SN_MEANS(a - b * floor(a / b))},
    {"degrees", SN_MEANS(a * 180 / Pi(a))},
    {"radians", SN_MEANS(a * Pi(a) / 180)},
    {"gamma", SN_MEANS(tgamma(a))},
    {"lgamma", SN_MEANS(LogGamma(a))},
    {"digamma", SN_MEANS(Digamma(a))},
    {"j0", SN_MEANS(j0(a))},
    {"j1", SN_MEANS(j1(a))},
    {"y0", SN_MEANS(y0(a))},
    {"y1", SN_MEANS(y1(a))},
    {"i0", SN_MEANS(ModifiedBessel(0, a, false))},
    {"i1", SN_MEANS(ModifiedBessel(1, a, false))},
    {"k0", SN_MEANS(ModifiedBessel(0, a, true))},
    {"k1", SN_MEANS(ModifiedBessel(1, a, true))},
    {"erfcx", SN_MEANS(exp(a * a) * erfc(a))},
    {"ndtr", SN_MEANS(erfc(-a / sqrt(0 * a + 2)) / 2)},
    {"erfinv", SN_SOLVES(-6, 6, erf(t) - a)},
    {"ndtri", SN_SOLVES(-9, 9, erfc(-t / sqrt(0 * t + 2)) / 2 - a)},
    {"lambertw", SN_SOLVES(-1, 9, t* exp(t) - a)},
    {"ellipk", SN_MEANS(Elliptic(a, false))},
    {"ellipe", SN_MEANS(Elliptic(a, true)), -kAny, 1},

    {"cubic root", SN_SOLVES(-3, 3, t * t * t + t - a), -kAny, kAny,
     "root($0 - t^3 - t, t, -3, 3)"},
    {"Kepler's root", SN_SOLVES(-9, 9, t - b * sin(t) - a), -kAny, kAny,
     "root(t - $1*sin(t) - $0, t, -9, 9)"},
    {"kinked root", SN_MEANS(a >= 2 * b ? (a + b) / 3 : a - b), -kAny, kAny,
     "root(2*t + abs(t - $1) - $0, t, -9, 9)"},
    {"branched root", SN_SOLVES(-9, 9, (t < 0 ? t : t * exp(t)) - a), -kAny, kAny,
     "root(if(t < 0, t, t*exp(t)) - $0, t, -9, 9)"},
    {"cancelling root", SN_SOLVES(-2, 2, t * t * t + t - a), -kAny, kAny,
     "root((t + 3)^3 - 9*t^2 - 26*t - 27 - $0, t, -2, 2)"},
    {"square root", SN_MEANS(a <= 4 ? sqrt(a) : NAN), 0, kAny, "root(t^2 - $0, t, 0, 2)"},

    {"(1-cos(u))/u^2", SN_MEANS(Tiny(a) ? 0.5 : 2 * sin(a / 2) * sin(a / 2) / (a * a)), -kAny, kAny,
     "((1 - cos($0))/$0^2)"},
    {"coth(u)-1/u", SN_MEANS(Tiny(a) ? a / 3 : 1 / tanh(a) - 1 / a), -kAny, kAny,
     "(1/tanh($0) - 1/$0)"},
    {"asin(u)/tan(u)", SN_MEANS(a == 0 ? 1 : asin(a) / tan(a)), -1, 1, "(asin($0)/tan($0))"},
    {"j1(u)/erf(u)", SN_MEANS(a == 0 ? sqrt(Pi(a)) / 4 : j1(a) / erf(a)), -kAny, kAny,
     "(j1($0)/erf($0))"},
    {"annuity", SN_MEANS(a == 0 ? b : -expm1(-b * log1p(a)) / a), -kAny, kAny,
     "((1 - (1 + $0)^-$1)/$0)"},
    {"logarithmic mean", SN_MEANS(a == b ? a : (b - a) / log1p((b - a) / a)), -kAny, kAny,
     "(($1 - $0)/log($1/$0))"},
    {"grating", SN_MEANS(1 + 2 * cos(2 * a)), -kAny, kAny, "(sin(3*$0)/sin($0))"},
    {"exp(-1/u)", SN_MEANS(a == 0 ? 0 : exp(-1 / a)), 0, kAny, "exp(-1/$0)"},
    {"u*log(1/u)", SN_MEANS(a == 0 ? 0 : -a * log(a)), 0, kAny, "($0*log(1/$0))"},
    {"u*v/(u+v)", SN_MEANS(a + b == 0 ? 0 : a * b / (a + b)), -kAny, kAny, "($0*$1/($0 + $1))"},
    {"Planck", SN_MEANS(a < 1e-6 ? 0 : 1 / (a * a * a * expm1(1 / a))), 0, kAny,
     "(1/($0^3*(exp(1/$0) - 1)))"},
    {"log(cosh(u))", SN_MEANS(fabs(a) + log((1 + exp(-2 * fabs(a))) / 2)), -kAny, kAny,
     "log(cosh($0))"},
    {"(1+u)^(1/u)", SN_MEANS(exp(a == 0 ? 1 : log1p(a) / a)), -1, kAny, "((1 + $0)^(1/$0))"},
    {"(1+1/u)^u", SN_MEANS(a == 0 ? 1 : exp(a * log1p(1 / a))), 0, kAny, "((1 + 1/$0)^$0)"},
    {"lognormal", SN_MEANS(a == 0 ? 0 : exp(-(log(a) - b) * (log(a) - b) / 8) / a), 0, kAny,
     "(exp(-(log($0) - $1)^2/8)/$0)"},
    {"tan(u)*cos(u)", SN_MEANS(sin(a)), -kAny, kAny, "(tan($0)*cos($0))"},
    {"gamma(u)*u*(u+1)", SN_MEANS(exp(LogGamma(a + 2))), -2, kAny, "(gamma($0)*$0*($0 + 1))"},
    {"softmax", SN_MEANS(1 / (1 + 3 * exp(b - a))), -kAny, kAny, "(exp($0)/(exp($0) + 3*exp($1)))"},
});

}  // namespace

const Operation* FindSpecialOperation(std::string_view name) {
  const auto found = std::ranges::find(kOperations, name, &Operation::name);
  return found == kOperations.end() ? nullptr : &*found;
}

}  // namespace simplexnet::test
