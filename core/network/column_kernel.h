#pragma once

// A layered graph's inner loops, in vectors. Each lane does what one point alone would, so the bits
// do not depend on the CPU.

#include <cstddef>

#include "core/network/graph.h"

namespace simplexnet {

// Counts are multiples of this, which no vector exceeds.
inline constexpr size_t kColumnLanes = 8;

// Value v's column starts at columns + v * stride.
void ComputeColumn(const Affine& affine, const double* columns, size_t stride, size_t count,
                   double* sums);

// One of equal parts of a line, with the last vertex that is not beyond it. If it holds more than
// one vertex, its value is NaN, and `slopes` has the numbers of its first vertex and past its last.
struct alignas(32) Bucket {
  double vertex, value;
  double slopes[2];  // From the vertex on, and before it.
};

struct BucketTable {
  double lower, upper, scale;
  const Bucket* buckets;

  // It never decreases as x grows, and that is all that the look-up needs of it.
  int IndexOf(double x) const { return static_cast<int>((x - lower) * scale); }
};

// Clamps each point, which is not NaN, and gives value + slope * (x - vertex) of its bucket. False
// if some result is NaN. `slopes` may be null.
bool LookUpColumn(const BucketTable& table, const double* points, size_t count, double* values,
                  double* slopes);

}  // namespace simplexnet
