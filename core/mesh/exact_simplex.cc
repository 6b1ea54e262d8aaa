#include "core/mesh/exact_simplex.h"

#include <gmpxx.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace simplexnet {
namespace {

// odd * 2^exponent. Zero gets an exponent above any other.
struct Dyadic {
  int64_t odd = 0;
  int exponent = 1024;
};

Dyadic Split(double value) {
  if (value == 0) return {};
  int exponent = 0;
  const auto whole = static_cast<int64_t>(std::frexp(value, &exponent) * 0x1p53);
  const int zeros = std::countr_zero(static_cast<uint64_t>(whole));
  return {whole >> zeros, exponent - 53 + zeros};
}

}  // namespace

ExactSimplex::ExactSimplex(const Corners& corners, int n)
    : corners_(corners), n_(n), volume_(Determinant(0, corners[0], 1)) {}

double ExactSimplex::Slope(int corner, int axis) const {
  std::array<double, kMaxDimension> direction{};
  direction[axis] = 1;
  return Ratio(corner, direction.data(), 0);
}

double ExactSimplex::Ratio(int corner, const double* point, int homogeneous) const {
  const Scaled part = Determinant(corner, point, homogeneous);
  const double mantissa = part.mantissa / volume_.mantissa;
  const double ratio = std::ldexp(mantissa, part.exponent - volume_.exponent);
  if (ratio != 0 || mantissa == 0) return ratio;
  return std::copysign(std::numeric_limits<double>::denorm_min(), mantissa);
}

ExactSimplex::Scaled ExactSimplex::Determinant(int replaced, const double* point,
                                               int homogeneous) const {
  thread_local std::array<std::array<mpz_class, kMaxCorners>, kMaxCorners> storage;
  auto& rows = storage;
  Scaled result;
  for (int r = 0; r <= n_; ++r) rows[r][0] = r == replaced ? homogeneous : 1;
  for (int a = 0; a < n_; ++a) {
    std::array<Dyadic, kMaxCorners> column;
    int unit = Dyadic().exponent;
    for (int r = 0; r <= n_; ++r) {
      column[r] = Split((r == replaced ? point : corners_[r])[a]);
      unit = std::min(unit, column[r].exponent);
    }
    for (int r = 0; r <= n_; ++r) {
      rows[r][a + 1] = column[r].odd;
      rows[r][a + 1] <<= column[r].exponent - unit;
    }
    result.exponent += unit;
  }

  // Bareiss's elimination, in which every division is exact.
  int sign = 1;
  for (int k = 0; k < n_; ++k) {
    int pivot = k;
    while (pivot <= n_ && rows[pivot][k] == 0) ++pivot;
    if (pivot > n_) return {};
    if (pivot != k) {
      rows[k].swap(rows[pivot]);
      sign = -sign;
    }
    for (int r = k + 1; r <= n_; ++r) {
      for (int c = k + 1; c <= n_; ++c) {
        mpz_ptr entry = rows[r][c].get_mpz_t();
        if (k > 0) mpz_mul(entry, entry, rows[k][k].get_mpz_t());  // The first pivot is 1.
        mpz_submul(entry, rows[r][k].get_mpz_t(), rows[k][c].get_mpz_t());
        if (k > 1) mpz_divexact(entry, entry, rows[k - 1][k - 1].get_mpz_t());
      }
    }
  }
  long exponent = 0;
  result.mantissa = sign * mpz_get_d_2exp(&exponent, rows[n_][n_].get_mpz_t());
  result.exponent += exponent;
  return result;
}

}  // namespace simplexnet
