#pragma once

#include <arb_poly.h>

#include "core/numeric/interval.h"

// Arb's function of that name. The library is opened when it is first needed, since linking it
// would add a tenth to the start of every process. LoadArb() must have succeeded.
#define SN_ARB(name)                                                                             \
  [] {                                                                                           \
    static const auto found = reinterpret_cast<decltype(name)*>(::simplexnet::ArbSymbol(#name)); \
    return found;                                                                                \
  }()

namespace simplexnet {

void* ArbSymbol(const char* name);

// A truncated power series in t, whose coefficients are Arb's balls: each holds the exact value,
// and is not finite where that is undefined.
class Series {
 public:
  using Function = void(arb_poly_t, const arb_poly_t, slong, slong);

  // x + t, for a finite x.
  Series(Interval x, int terms, int bits);
  Series(const Series& other);
  Series& operator=(const Series& other);
  ~Series();

  int terms() const { return terms_; }

  // Encloses the coefficient of t^i, times 2^exponent. Whole if it is undefined.
  Interval Coefficient(int i, int exponent = 0) const;

  Series Constant(double value) const;
  Series Constant(Interval value) const;
  Series Head() const;  // The constant term.
  Series Derivative() const;
  Series Integral() const;

  // `function` of the series.
  Series Of(Function* function) const;
  // `function` of the constant term, as a constant.
  template <typename Call>
  Series OfHead(Call function) const {
    Series result = Constant(1);
    function(result.poly_->coeffs, head(), bits_);
    SN_ARB(_arb_poly_normalise)(result.poly_);
    return result;
  }

  friend Series operator+(const Series& a, const Series& b);
  friend Series operator-(const Series& a, const Series& b);
  friend Series operator*(const Series& a, const Series& b);
  friend Series operator/(const Series& a, const Series& b);
  friend Series operator*(double a, const Series& b) { return b.Constant(a) * b; }

 private:
  using Binary = void(arb_poly_t, const arb_poly_t, const arb_poly_t, slong, slong);

  Series(int terms, int bits);
  const arb_struct* head() const;
  Series With(Binary* operation, const Series& other) const;

  arb_poly_t poly_;
  int terms_, bits_;
};

}  // namespace simplexnet
