// Kernels include this once for each vector target, hence Highway's toggling guard.
#if defined(SN_LANE_LOADS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SN_LANE_LOADS_H
#undef SN_LANE_LOADS_H
#else
#define SN_LANE_LOADS_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace simplexnet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET != HWY_SCALAR
// Two neighbouring fields of every second row, side by side.
template <size_t kStride, class Part, typename Row>
HWY_INLINE hn::Vec<Part> LoadPairs(Part part, const double* fields, const Row* rows) {
  if constexpr (hn::MaxLanes(Part()) <= 2) {
    return hn::LoadU(part, fields + kStride * rows[0]);
  } else {
    const hn::Half<Part> half;
    return hn::Combine(part, LoadPairs<kStride>(half, fields, rows + hn::MaxLanes(half)),
                       LoadPairs<kStride>(half, fields, rows));
  }
}
#endif

// Two neighbouring fields of one row of a table for each lane. It costs half of what gathers do.
template <size_t kStride, class D, typename Row>
HWY_INLINE std::array<hn::Vec<D>, 2> LoadFields(D d, const double* fields, const Row* rows) {
#if HWY_TARGET == HWY_SCALAR
  return {hn::Load(d, fields + kStride * rows[0]), hn::Load(d, fields + kStride * rows[0] + 1)};
#else
  const auto even = LoadPairs<kStride>(d, fields, rows);
  const auto odd = LoadPairs<kStride>(d, fields, rows + 1);
  return {hn::InterleaveLower(d, even, odd), hn::InterleaveUpper(d, even, odd)};
#endif
}

}  // namespace simplexnet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
