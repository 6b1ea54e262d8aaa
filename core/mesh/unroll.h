#pragma once

#include <type_traits>

#include "core/mesh/dimensions.h"

namespace simplexnet {

// Calls run(std::integral_constant<int, n>), so that loops over the axes unroll.
template <int N = 1, class Run>
auto WithDimension(int n, const Run& run) {
  if constexpr (N < kMaxDimension) {
    if (n != N) return WithDimension<N + 1>(n, run);
  }
  return run(std::integral_constant<int, N>());
}

}  // namespace simplexnet

// Unrolls a loop over axes or corners, which GCC leaves rolled at -O2.
#define SN_UNROLL _Pragma("GCC unroll 8")
