// The multilinear table that a C++ user would write: uniform, and compiled for its count of inputs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace {

struct Table {
  const int64_t* nodes;  // On each axis. The last axis is the fastest.
  const double* lower;
  const double* upper;
  const double* values;
};

template <int N, int kAxis = 0>
double Blend(const double* corner, const std::array<int, N>& stride,
             const std::array<double, N>& fraction) {
  if constexpr (kAxis == N) {
    return *corner;
  } else {
    const double low = Blend<N, kAxis + 1>(corner, stride, fraction);
    const double high = Blend<N, kAxis + 1>(corner + stride[kAxis], stride, fraction);
    return low + fraction[kAxis] * (high - low);
  }
}

template <int N>
void Run(const Table& table, const double* __restrict points, size_t count,
         double* __restrict results) {
  std::array<double, N> lower, scale;
  std::array<int, N> stride, last;
  for (int a = N - 1, step = 1; a >= 0; step *= static_cast<int>(table.nodes[a--])) {
    lower[a] = table.lower[a];
    scale[a] = static_cast<double>(table.nodes[a] - 1) / (table.upper[a] - table.lower[a]);
    stride[a] = step;
    last[a] = static_cast<int>(table.nodes[a]) - 2;
  }
  const double* __restrict values = table.values;
  for (size_t i = 0; i < count; ++i) {
    std::array<double, N> fraction;
    int index = 0;
    for (int a = 0; a < N; ++a) {
      const double t = (points[i * N + a] - lower[a]) * scale[a];
      const int cell = std::clamp(static_cast<int>(t), 0, last[a]);
      fraction[a] = t - cell;
      index += cell * stride[a];
    }
    results[i] = Blend<N>(values + index, stride, fraction);
  }
}

}  // namespace

// For 1 to 4 inputs and one output.
extern "C" void uniform_table(int inputs, const int64_t* nodes, const double* lower,
                              const double* upper, const double* values, const double* points,
                              size_t count, double* results) {
  constexpr std::array kRuns = {Run<1>, Run<2>, Run<3>, Run<4>};
  kRuns.at(inputs - 1)({nodes, lower, upper, values}, points, count, results);
}
