#pragma once

#include <cmath>

#include "tests/support/real.h"

namespace simplexnet::test {

// Each name works on doubles and on Reals, so that an operation below is defined once.
#define SN_UNARY(name, mpfr_name)                                    \
  inline Real name(const Real& a) { return Real::Of(mpfr_name, a); } \
  using std::name
#define SN_BINARY(name, mpfr_name)                                                     \
  inline Real name(const Real& a, const Real& b) { return Real::Of(mpfr_name, a, b); } \
  using std::name
SN_UNARY(sin, mpfr_sin);
SN_UNARY(cos, mpfr_cos);
SN_UNARY(tan, mpfr_tan);
SN_UNARY(asin, mpfr_asin);
SN_UNARY(acos, mpfr_acos);
SN_UNARY(atan, mpfr_atan);
SN_UNARY(sinh, mpfr_sinh);
SN_UNARY(cosh, mpfr_cosh);
SN_UNARY(tanh, mpfr_tanh);
SN_UNARY(asinh, mpfr_asinh);
SN_UNARY(acosh, mpfr_acosh);
SN_UNARY(atanh, mpfr_atanh);
SN_UNARY(exp, mpfr_exp);
SN_UNARY(expm1, mpfr_expm1);
SN_UNARY(log, mpfr_log);
SN_UNARY(log1p, mpfr_log1p);
SN_UNARY(log2, mpfr_log2);
SN_UNARY(log10, mpfr_log10);
SN_UNARY(sqrt, mpfr_sqrt);
SN_UNARY(cbrt, mpfr_cbrt);
SN_UNARY(erf, mpfr_erf);
SN_UNARY(erfc, mpfr_erfc);
SN_UNARY(fabs, mpfr_abs);
SN_UNARY(floor, mpfr_rint_floor);
SN_UNARY(ceil, mpfr_rint_ceil);
SN_UNARY(tgamma, mpfr_gamma);
SN_BINARY(pow, mpfr_pow);
SN_BINARY(atan2, mpfr_atan2);
SN_BINARY(hypot, mpfr_hypot);

// <math.h> has these outside std.
inline Real j0(const Real& a) { return Real::Of(mpfr_j0, a); }
using ::j0;
inline Real j1(const Real& a) { return Real::Of(mpfr_j1, a); }
using ::j1;
inline Real y0(const Real& a) { return Real::Of(mpfr_y0, a); }
using ::y0;
inline Real y1(const Real& a) { return Real::Of(mpfr_y1, a); }
using ::y1;

#define SN_MEANS(...)                                                                  \
  [](const Real& a, [[maybe_unused]] const Real& b) -> Real { return (__VA_ARGS__); }, \
      [](double a, [[maybe_unused]] double b) -> double { return (__VA_ARGS__); }

}  // namespace simplexnet::test
