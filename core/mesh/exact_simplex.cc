#include "core/mesh/exact_simplex.h"

#include <gmpxx.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/mesh/unroll.h"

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

using Wide = __int128;
using Whole = std::array<int64_t, 3>;  // A point's coordinates, each below 2^kWholeBits.
constexpr int kWholeBits = 61;         // So a product of two differences takes 124 bits.

int SignOf(Wide x) { return int{x > 0} - int{x < 0}; }

// Of the determinant of the edges from `apex` to the n points of `facet`.
template <int N>
int Side(const std::array<Whole, 3>& facet, const Whole& apex) {
  const auto edge = [&](int i, int a) { return facet[i][a] - apex[a]; };
  const auto minor = [&](int a, int b) {
    return Wide{edge(0, a)} * edge(1, b) - Wide{edge(0, b)} * edge(1, a);
  };
  if (N < 3) return SignOf(N == 1 ? edge(0, 0) : minor(0, 1));
  Wide high = 0, low = 0;  // The sum is high * 2^64 + low.
  SN_UNROLL
  for (int a = 0; a < 3; ++a) {
    const Wide factor = minor((a + 1) % 3, (a + 2) % 3);
    low += Wide{static_cast<uint64_t>(factor)} * edge(2, a);
    high += (factor >> 64) * edge(2, a) + (low >> 64);
    low = static_cast<uint64_t>(low);
  }
  return SignOf(high != 0 ? high : low);
}

template <int N>
std::optional<int> WeightSign(const Corners& corners, int corner, const double* point) {
  std::array<Whole, 3> facet;
  Whole apex, place;
  bool exact = true;
  SN_UNROLL
  for (int a = 0; a < N; ++a) {
    double largest = std::max(std::abs(point[a]), 0x1p-900);
    SN_UNROLL
    for (int i = 0; i <= N; ++i) largest = std::max(largest, std::abs(corners[i][a]));
    // The power of two that brings it just below 2^kWholeBits.
    const uint64_t exponent = std::bit_cast<uint64_t>(largest) >> 52;
    const auto scale = std::bit_cast<double>((2 * 1023 + kWholeBits - 1 - exponent) << 52);
    const auto whole = [&](double x) {
      const auto result = static_cast<int64_t>(x * scale);
      exact &= static_cast<double>(result) == x * scale;
      exact &= (result == 0) == (x == 0);  // The product may underflow.
      return result;
    };
    SN_UNROLL
    for (int i = 0; i < N; ++i) facet[i][a] = whole(corners[i + (i >= corner)][a]);
    apex[a] = whole(corners[corner][a]);
    place[a] = whole(point[a]);
  }
  if (!exact) return std::nullopt;
  const int side = Side<N>(facet, place);
  return side == 0 ? 0 : side * Side<N>(facet, apex);
}

}  // namespace

std::optional<int> QuickWeightSign(const Corners& corners, int n, int corner, const double* point) {
  if (n > 3) return std::nullopt;
  return (n == 1 ? WeightSign<1> : n == 2 ? WeightSign<2> : WeightSign<3>)(corners, corner, point);
}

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
