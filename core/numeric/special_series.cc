#include <acb_elliptic.h>
#include <arb_hypgeom.h>

#include <utility>
#include <vector>

#include "core/numeric/arb.h"
#include "core/numeric/special.h"

namespace simplexnet {
namespace {

constexpr double kInfinity = Interval::Whole().hi;

Series Gamma(const Series& x) { return x.Of(SN_ARB(arb_poly_gamma_series)); }
Series Digamma(const Series& x) { return x.Of(SN_ARB(arb_poly_digamma_series)); }

// log |gamma(x)|
Series Lgamma(const Series& x) {
  if (x.Coefficient(0).lo > 0) return x.Of(SN_ARB(arb_poly_lgamma_series));
  const Series gamma = Gamma(x);
  return ((gamma.Coefficient(0).hi > 0 ? 1 : -1) * gamma).Of(SN_ARB(arb_poly_log_series));
}

// With lower C_{n-1} - upper C_{n+1} = 2 n C_n / x and C_n' = (lower C_{n-1} + upper C_{n+1}) / 2.
// DLMF 10.6.1 and 10.29.1.
template <char kKind, int kOrder>
Series Bessel(const Series& x) {
  constexpr double kLower = kKind == 'K' ? -1 : 1, kUpper = kKind == 'I' ? 1 : -1;
  const Interval where = x.Coefficient(0);
  // K's series cancels 3|x| bits, and Arb turns to slow quadrature if that is half of them.
  const int spare_bits = kKind == 'K' && where.hi < 100 ? static_cast<int>(6 * where.hi) : 0;
  const auto at = [&](auto* function, int n, const Series& point) {
    return point.OfHead([&](arb_t value, const arb_t of, slong bits) {
      SN_ARB(arb_set_si)(value, n);
      const arb_struct order = *value;  // A small number owns no memory.
      function(value, &order, of, bits + spare_bits);
    });
  };
  const auto direct = [&](int n) {
    // Arb is loose on an interval. |J_n| <= 1, and J_n^2 + Y_n^2 falls (Nicholson's integral).
    if (where.lo != where.hi && kKind == 'J') return x.Constant(kUnitRange);
    if (where.lo != where.hi && kKind == 'Y') {
      const Series j = at(SN_ARB(arb_hypgeom_bessel_j), n, x.Constant(where.lo));
      const Series y = at(SN_ARB(arb_hypgeom_bessel_y), n, x.Constant(where.lo));
      return x.Constant(kUnitRange) * (j * j + y * y).Of(SN_ARB(arb_poly_sqrt_series));
    }
    return at(kKind == 'J'   ? SN_ARB(arb_hypgeom_bessel_j)
              : kKind == 'Y' ? SN_ARB(arb_hypgeom_bessel_y)
              : kKind == 'I' ? SN_ARB(arb_hypgeom_bessel_i)
                             : SN_ARB(arb_hypgeom_bessel_k),
              n, x);
  };
  // The recurrence is far quicker than Arb, but near 0 it loses the digits of J and I.
  const bool recur =
      kKind == 'Y' || kKind == 'K' || (where.lo == where.hi && where.mignitude() > 2);
  const Series two_over_x = x.Constant(2) / (recur ? x.Head() : x.Constant(1));
  std::vector<Series> c;  // By order, the k-th derivative times 2^k.
  c.reserve(kOrder + x.terms());
  for (int n = 0; n < kOrder + x.terms(); ++n) {
    c.push_back(n < 2 || !recur ? direct(n)
                                : kUpper * (kLower * c[n - 2] - (n - 1) * c[n - 1] * two_over_x));
  }
  Series sum = c[kOrder], power = x.Constant(1);
  for (int k = 1; k < x.terms(); ++k) {
    Series below = kUpper * c[1];  // lower C_{-1}
    for (size_t n = 0; n + 1 < c.size(); ++n) {
      const Series next = kUpper > 0 ? below + c[n + 1] : below - c[n + 1];
      below = kLower * std::exchange(c[n], next);
    }
    c.pop_back();
    power = 0.5 * power.Integral();
    sum = sum + c[kOrder] * power;
  }
  return sum;
}

// The series with the constant term y that solves y' = slope exp(rate y^2). Each round settles one
// more term.
Series SolveGaussian(const Series& y, const Series& slope, double rate) {
  Series result = y;
  for (int k = 1; k < y.terms(); ++k) {
    result = y + (slope * (rate * result * result).Of(SN_ARB(arb_poly_exp_series))).Integral();
  }
  return result;
}

Series SqrtPi(const Series& like) {
  return like.OfHead([](arb_t c, const arb_t, slong bits) { SN_ARB(arb_const_sqrt_pi)(c, bits); });
}

Series Erfinv(const Series& x) {
  return SolveGaussian(x.OfHead(SN_ARB(arb_hypgeom_erfinv)), 0.5 * SqrtPi(x), 1);
}

// ndtri(p) = -sqrt(2) erfcinv(2 p).
Series Ndtri(const Series& p) {
  const Series root = p.Constant(2).Of(SN_ARB(arb_poly_sqrt_series));
  return SolveGaussian(-1 * root * (2 * p).OfHead(SN_ARB(arb_hypgeom_erfcinv)), root * SqrtPi(p),
                       0.5);
}

Series Erfcx(const Series& x) {
  return (x * x).Of(SN_ARB(arb_poly_exp_series)) * x.Of(SN_ARB(arb_hypgeom_erfc_series));
}

Series Lambertw(const Series& x) {
  return x.Of([](arb_poly_t w, const arb_poly_t of, slong terms, slong bits) {
    SN_ARB(arb_poly_lambertw_series)(w, of, 0, terms, bits);
  });
}

// Arb has it for complex numbers alone.
Series Ellipk(const Series& m) {
  return m.Of([](arb_poly_t k, const arb_poly_t of, slong terms, slong bits) {
    acb_poly_t complex = {};
    SN_ARB(acb_poly_set_arb_poly)(complex, of);
    SN_ARB(acb_elliptic_k_series)(complex, complex, terms, bits);
    for (slong i = 0; i < complex->length; ++i) {
      SN_ARB(arb_poly_set_coeff_arb)(k, i, acb_realref(complex->coeffs + i));
    }
    SN_ARB(acb_poly_clear)(complex);
  });
}

// E = (1 - m)(K + 2 m K'), DLMF 19.4.1.
Series Ellipe(const Series& m) {
  const Series k = Ellipk(m);
  return (m.Constant(1) - m) * (k + 2 * m * k.Derivative());
}

constexpr Interval kAll = Interval::Whole(), kUpToOne = {-kInfinity, 1};
constexpr Interval kFromOne = {1, kInfinity};
// The double that is nearest to -1/e lies below it, and counts as on the edge.
constexpr Interval kLambertwDomain = {-0.36787944117144233, kInfinity};

}  // namespace

// The derivatives of each function that is marked are of one sign, or alternate with their order,
// on either side of 0 (of 1/2 for ndtri).
constexpr Special kGamma = {.series = Gamma, .turning_values = {0.885, 0.886}};
constexpr Special kLgamma = {.series = Lgamma, .turning_values = {-0.122, -0.121}};
constexpr Special kDigamma = {.series = Digamma, .turning_values = {kInfinity, -kInfinity}};
constexpr Special kJ0 = {Bessel<'J', 0>, kAll, kUnitRange};
constexpr Special kJ1 = {Bessel<'J', 1>, kAll, kUnitRange};
constexpr Special kY0 = {
    .series = Bessel<'Y', 0>, .domain = kNotNegative, .turning_values = kUnitRange};
constexpr Special kY1 = {
    .series = Bessel<'Y', 1>, .domain = kNotNegative, .turning_values = kUnitRange};
constexpr Special kI0 = {Bessel<'I', 0>, kAll,   kFromOne,  Special::kWaving,
                         true,           {1, 1}, -kInfinity};
constexpr Special kI1 = {Bessel<'I', 1>, kAll, kAll, Special::kRising, true};
constexpr Special kK0 = {Bessel<'K', 0>, kNotNegative, kNotNegative, Special::kFalling, true};
constexpr Special kK1 = {Bessel<'K', 1>, kNotNegative, kNotNegative, Special::kFalling, true};
constexpr Special kErfinv = {Erfinv, kUnitRange, kAll, Special::kRising, true};
constexpr Special kErfcx = {Erfcx, kAll, kNotNegative, Special::kFalling, true};
constexpr Special kNdtri = {Ndtri, {0, 1}, kAll, Special::kRising, true};
constexpr Special kLambertw = {Lambertw, kLambertwDomain, {-1, kInfinity}, Special::kRising, true};
constexpr Special kEllipk = {Ellipk, kUpToOne, kNotNegative, Special::kRising, true};
constexpr Special kEllipe = {Ellipe, kUpToOne, kFromOne, Special::kFalling, true};

}  // namespace simplexnet
