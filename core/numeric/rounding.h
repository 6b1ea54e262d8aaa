#pragma once

// What first-order analyses of rounding share.

#include <bit>
#include <cstdint>
#include <limits>

namespace simplexnet {

// u: one rounding changes a normal result by at most this fraction.
inline constexpr double kRoundoff = 0x1p-53;

// Turns a first-order bound into a true one: the factor covers terms in u^2 and the rounding of
// the bound itself, and the last term covers underflow.
inline double Inflate(double bound) {
  return bound * (1 + 0x1p-20) + std::numeric_limits<double>::min();
}

// For -1022 <= exponent <= 1023.
inline double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52);
}

}  // namespace simplexnet
