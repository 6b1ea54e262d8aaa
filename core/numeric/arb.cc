#include "core/numeric/arb.h"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "core/numeric/special.h"

namespace simplexnet {
namespace {

static_assert(__ARB_VERSION == 2, "the library's name has the major version");

// The wheel links Arb, under a name of its own.
std::optional<void*> Open() {
  if (dlsym(RTLD_DEFAULT, "arb_poly_init") != nullptr) return RTLD_DEFAULT;
  void* const library = dlopen("libflint-arb.so.2", RTLD_LAZY | RTLD_LOCAL);
  return library != nullptr ? std::optional(library) : std::nullopt;
}

std::optional<void*> Library() {
  static const std::optional<void*> library = Open();
  return library;
}

// Arb keeps constants such as pi for each thread.
struct ThreadCleanup {
  ~ThreadCleanup() { SN_ARB(flint_cleanup)(); }
};

}  // namespace

absl::Status LoadArb() {
  if (Library()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "special functions need the library libflint-arb.so.2; install Debian's libflint-arb2");
}

void* ArbSymbol(const char* name) {
  void* const symbol = Library() ? dlsym(*Library(), name) : nullptr;
  if (symbol == nullptr) std::abort();
  return symbol;
}

Series::Series(int terms, int bits) : terms_(terms), bits_(bits) { SN_ARB(arb_poly_init)(poly_); }

Series::Series(Interval x, int terms, int bits) : Series(terms, bits) {
  const thread_local ThreadCleanup cleanup;
  *this = Constant(x);
  SN_ARB(arb_poly_set_coeff_si)(poly_, 1, 1);
}

Series::Series(const Series& other) : Series(other.terms_, other.bits_) { *this = other; }

Series& Series::operator=(const Series& other) {
  if (this != &other) SN_ARB(arb_poly_set)(poly_, other.poly_);
  return *this;
}

Series::~Series() { SN_ARB(arb_poly_clear)(poly_); }

Interval Series::Coefficient(int i, int exponent) const {
  if (i >= poly_->length) return {0, 0};
  if (SN_ARB(arb_is_finite)(poly_->coeffs + i) == 0) return Interval::Whole();
  const auto end = [&](auto* bound, arf_rnd_t direction) {
    arf_t value = {};
    bound(value, poly_->coeffs + i, bits_);
    SN_ARB(arf_mul_2exp_si)(value, value, exponent);
    const double result = SN_ARB(arf_get_d)(value, direction);
    SN_ARB(arf_clear)(value);
    return result;
  };
  return {end(SN_ARB(arb_get_lbound_arf), ARF_RND_FLOOR),
          end(SN_ARB(arb_get_ubound_arf), ARF_RND_CEIL)};
}

Series Series::Constant(double value) const {
  Series result(terms_, bits_);
  if (value == 0) return result;
  SN_ARB(arb_poly_set_coeff_si)(result.poly_, 0, 1);
  SN_ARB(arb_set_d)(result.poly_->coeffs, value);
  return result;
}

Series Series::Constant(Interval value) const {
  if (value.lo == value.hi) return Constant(value.lo);
  return Constant(value.lo).OfHead([&](arb_t hull, const arb_t lower, slong bits) {
    SN_ARB(arb_union)(hull, lower, Constant(value.hi).head(), bits);
  });
}

const arb_struct* Series::head() const {
  static constexpr arb_struct kZero = {};
  return poly_->length > 0 ? poly_->coeffs : &kZero;
}

Series Series::Head() const {
  Series result = *this;
  SN_ARB(arb_poly_truncate)(result.poly_, 1);
  return result;
}

Series Series::Integral() const {
  Series result(terms_, bits_);
  SN_ARB(arb_poly_integral)(result.poly_, poly_, bits_);
  return result;
}

Series Series::Derivative() const {
  Series result(terms_, bits_);
  SN_ARB(arb_poly_derivative)(result.poly_, poly_, bits_);
  return result;
}

Series Series::Of(Function* function) const {
  Series result(terms_, bits_);
  function(result.poly_, poly_, terms_, bits_);
  return result;
}

Series Series::With(Binary* operation, const Series& other) const {
  Series result(terms_, bits_);
  operation(result.poly_, poly_, other.poly_, terms_, bits_);
  return result;
}

Series operator+(const Series& a, const Series& b) {
  return a.With(SN_ARB(arb_poly_add_series), b);
}
Series operator-(const Series& a, const Series& b) {
  return a.With(SN_ARB(arb_poly_sub_series), b);
}
Series operator*(const Series& a, const Series& b) { return a.With(SN_ARB(arb_poly_mullow), b); }
Series operator/(const Series& a, const Series& b) {
  return a.With(SN_ARB(arb_poly_div_series), b);
}

}  // namespace simplexnet
