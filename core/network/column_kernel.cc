#include "core/network/column_kernel.h"

#include <algorithm>
#include <array>
#include <cstdint>

// As for the bricks.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/network/column_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/network/lane_loads.h"

HWY_BEFORE_NAMESPACE();
namespace simplexnet::HWY_NAMESPACE {
namespace {

using D = hn::CappedTag<double, kColumnLanes>;
constexpr size_t kLanes = hn::MaxLanes(D());

void Compute(const Affine& affine, const double* columns, size_t stride, size_t count,
             double* sums) {
  const D d;
  const auto bias = hn::Set(d, affine.bias);
  if (affine.terms.empty()) std::fill_n(sums, count, affine.bias);
  for (const Affine::Term& term : affine.terms) {
    const bool first = &term == affine.terms.data();
    const double* const column = columns + term.value * stride;
    const auto weight = hn::Set(d, term.weight);
    for (size_t i = 0; i < count; i += kLanes) {
      const auto product = hn::Mul(weight, hn::LoadU(d, column + i));
      hn::StoreU(hn::Add(first ? bias : hn::LoadU(d, sums + i), product), d, sums + i);
    }
  }
}

bool LookUp(const BucketTable& table, const double* points, size_t count, double* values,
            double* slopes) {
  constexpr size_t kChunk = 64;
  static_assert(sizeof(Bucket) == 4 * sizeof(double));
  const D d;
  const hn::Rebind<int32_t, D> integers;
  const auto lower = hn::Set(d, table.lower), upper = hn::Set(d, table.upper);
  const auto scale = hn::Set(d, table.scale);
  const auto* const fields = reinterpret_cast<const double*>(table.buckets);
  auto numbers = hn::FirstN(d, kLanes);
  std::array<int32_t, kChunk> offsets;
  for (size_t first = 0; first < count; first += kChunk) {
    const size_t end = std::min(count, first + kChunk);
    for (size_t i = first; i < end; i += kLanes) {
      // Selections, since a minimum of 0 and -0 differs between CPUs.
      auto x = hn::LoadU(d, points + i);
      x = hn::IfThenElse(hn::Lt(x, lower), lower, hn::IfThenElse(hn::Gt(x, upper), upper, x));
      hn::StoreU(x, d, values + i);
      const auto index = hn::DemoteTo(integers, hn::Mul(hn::Sub(x, lower), scale));
      hn::StoreU(hn::ShiftLeft<2>(index), integers, &offsets[i - first]);
    }
    for (size_t i = first; i < end; i += kLanes) {
      const auto x = hn::LoadU(d, values + i);
      const auto [vertex, value] = LoadFields<1>(d, fields, &offsets[i - first]);
      const auto [after, before] = LoadFields<1>(d, fields + 2, &offsets[i - first]);
      const auto slope = hn::IfThenElse(hn::Lt(x, vertex), before, after);
      hn::StoreU(hn::Add(value, hn::Mul(slope, hn::Sub(x, vertex))), d, values + i);
      if (slopes != nullptr) hn::StoreU(slope, d, slopes + i);
      numbers = hn::And(numbers, hn::Eq(value, value));
    }
  }
  return hn::AllTrue(d, numbers);
}

}  // namespace
}  // namespace simplexnet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace simplexnet {

HWY_EXPORT(Compute);
HWY_EXPORT(LookUp);

void ComputeColumn(const Affine& affine, const double* columns, size_t stride, size_t count,
                   double* sums) {
  HWY_DYNAMIC_DISPATCH(Compute)(affine, columns, stride, count, sums);
}

bool LookUpColumn(const BucketTable& table, const double* points, size_t count, double* values,
                  double* slopes) {
  return HWY_DYNAMIC_DISPATCH(LookUp)(table, points, count, values, slopes);
}

}  // namespace simplexnet
#endif
