// brick_kernel.cc includes this once for each vector target, hence Highway's toggling guard.
#if defined(SN_BRICK_STAGES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SN_BRICK_STAGES_H
#undef SN_BRICK_STAGES_H
#else
#define SN_BRICK_STAGES_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/mesh/unroll.h"
#include "core/network/brick_kernel.h"

HWY_BEFORE_NAMESPACE();
namespace simplexnet::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// An index i is held as the double 2^52 + i, whose low bits are i. All index arithmetic is exact.
constexpr double kIndexZero = 0x1p52;

HWY_INLINE uint32_t IndexOf(double index) { return std::bit_cast<uint64_t>(index); }

// Asks for the rows that come a while after these. The CPU's own prefetcher gets them too late.
HWY_INLINE void PrefetchAhead(const double* rows, size_t count, size_t row_size) {
  if (count == 1) return;
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(rows) + 192 * row_size * sizeof(double);
  SN_UNROLL
  for (size_t byte = 0; byte < count * row_size * sizeof(double); byte += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the array's end.
    __builtin_prefetch(reinterpret_cast<void*>(ahead + byte));
  }
}

// v0 + sum of f_k (v_(k+1) - v_k), small terms first. lattice_bounds.cc counts these roundings.
template <int N, class V>
HWY_INLINE V Blend(const V (&fractions)[N], const V (&corners)[N + 1]) {
  V sum = hn::Mul(fractions[0], hn::Sub(corners[1], corners[0]));
  SN_UNROLL
  for (int k = 1; k < N; ++k) {
    sum = hn::Add(sum, hn::Mul(fractions[k], hn::Sub(corners[k + 1], corners[k])));
  }
  return hn::Add(corners[0], sum);
}

// The stages of evaluation. Each takes one vector of points, at `slot`, from one array to the next:
// vectors for the arithmetic and scalars for the look-ups, which beat hardware gathers.
template <int N, class D, size_t kSlots>
class Stages {
 public:
  using V = hn::Vec<D>;
  using Mask = hn::Mask<D>;
  static constexpr D d{};
  static constexpr size_t kLanes = hn::MaxLanes(d);
  // Up to four look-ups are blended into a vector sooner than they pass through memory.
  static constexpr bool kFetches = kLanes > 4;

  // Checks the points and finds their cells of the top grid or, if that is all, their simplices.
  HWY_INLINE Mask Place(const BrickKernel& kernel, const double* points, size_t slot, Mask inside) {
    V x[N], fraction[N] = {}, step[N] = {}, index = hn::Set(d, kIndexZero);
    LoadPoints(points, x);
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      const BrickKernel::Axis& axis = kernel.axes[a];
      const V lower = hn::Set(d, axis.lower), stride = hn::Set(d, axis.stride);
      const Mask above = hn::Ge(x[a], lower);
      inside = hn::And(inside, hn::And(above, hn::Le(x[a], hn::Set(d, axis.upper))));
      const V raw =
          hn::IfThenElseZero(above, hn::Mul(hn::Sub(x[a], lower), hn::Set(d, axis.factor)));
      const V u = hn::Min(raw, hn::Set(d, axis.cells)),
              within = hn::Min(raw, hn::Set(d, axis.last));
      if (kernel.directory == nullptr) {
        const V even = hn::Sub(hn::Add(within, hn::Set(d, 0x1p53)), hn::Set(d, 0x1p53));
        fraction[a] = hn::Abs(hn::Sub(u, even));
        step[a] = hn::IfThenElse(hn::Lt(within, even), hn::Neg(stride), stride);
        index = hn::MulAdd(even, stride, index);
      } else {
        index = hn::MulAdd(hn::Floor(within), stride, index);
        hn::Store(u, d, place_[a] + slot);
      }
    }
    if (kernel.directory == nullptr) {
      ChooseSimplex(fraction, step, index, slot);
    } else {
      hn::Store(index, d, index_[0] + slot);
    }
    return inside;
  }

  HWY_INLINE void FindBricks(const BrickKernel& kernel, size_t slot) {
    uint64_t any = 0;
    SN_UNROLL
    for (size_t i = 0; i < kLanes; ++i) {
      any |= brick_[slot + i] = kernel.directory[IndexOf(index_[0][slot + i])].bits;
    }
    if (HWY_UNLIKELY(Brick{any}.nested())) {
      double last[N];
      SN_UNROLL
      for (int a = 0; a < N; ++a) last[a] = kernel.axes[a].last;
      Descend(kernel.directory, kernel.top_side, last, slot);
    }
  }

  HWY_INLINE void EnterBricks(const BrickKernel& kernel, size_t slot) {
    const V zero = hn::Set(d, kIndexZero), half = hn::Set(d, 0.5), scale = Scale(kernel, slot);
    const auto brick = hn::Load(du, brick_ + slot);
    const V mask =
        hn::And(hn::BitCast(d, hn::ShiftRight<Brick::kMaskShift>(brick)), Bits(Brick::kMaskBits));
    const V side = hn::Sub(hn::Or(mask, zero), hn::Set(d, kIndexZero - 2));
    V fraction[N], step[N], stride = hn::Set(d, kernel.outputs);
    V index = hn::OrAnd(zero, hn::BitCast(d, brick), Bits(UINT32_MAX));
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      const V place = hn::Load(d, place_[a] + slot);
      const V cell = hn::Floor(hn::Mul(hn::Min(place, hn::Set(d, kernel.axes[a].last)), scale));
      const V bits = hn::Add(cell, zero);
      const V sign = hn::BitCast(d, hn::ShiftLeft<63>(hn::BitCast(du, bits)));
      const V odd = hn::Sub(half, hn::Xor(half, sign));
      fraction[a] = hn::Abs(hn::MulSub(place, scale, hn::Add(cell, odd)));
      step[a] = hn::Xor(stride, sign);
      index = hn::MulAdd(hn::Sub(hn::OrAnd(zero, bits, mask), hn::Sub(zero, odd)), stride, index);
      stride = hn::Mul(stride, side);
    }
    ChooseSimplex(fraction, step, index, slot);
  }

  HWY_INLINE void Prefetch(const double* table, size_t slot) const {
    SN_UNROLL
    for (int k = 0; k <= N; ++k) {
      SN_UNROLL
      for (size_t i = 0; i < kLanes; ++i) __builtin_prefetch(table + IndexOf(index_[k][slot + i]));
    }
  }

  HWY_INLINE void Fetch(const double* table, size_t slot) {
    SN_UNROLL
    for (int k = 0; k <= N; ++k) {
      SN_UNROLL
      for (size_t i = 0; i < kLanes; ++i) {
        // As an integer, which leaves the floating-point ports to the other stages.
        std::memcpy(&corner_[k][slot + i], table + IndexOf(index_[k][slot + i]), sizeof(double));
      }
    }
  }

  // Writes the results from `row` on. With kFetches, a single output must have been fetched.
  HWY_INLINE void Finish(const BrickKernel& kernel, size_t slot, size_t row, double* values,
                         double* jacobians) {
    const size_t m = kernel.outputs;
    if (m == 1) {
      V fractions[N], corners[N + 1];
      SN_UNROLL
      for (int k = 0; k < N; ++k) fractions[k] = hn::Load(d, fraction_[k] + slot);
      SN_UNROLL
      for (int k = 0; k <= N; ++k) corners[k] = Corners(kernel.table, k, slot);
      hn::StoreU(Blend<N>(fractions, corners), d, values + row);
      PrefetchAhead(values + row, kLanes, 1);
    } else if (m < 4) {
      BlendRows<2>(kernel.table, slot, m, values + row * m);
    } else {
      BlendRows<4>(kernel.table, slot, m, values + row * m);
    }
    if (jacobians == nullptr) return;
    for (size_t o = 0; o < m; ++o) {
      if (kFetches && m > 1) Fetch(kernel.table + o, slot);
      Differentiate(kernel, kernel.table + o, slot, m * N, jacobians + (row * m + o) * N);
    }
    PrefetchAhead(jacobians + row * m * N, kLanes, N);
  }

 private:
  static constexpr hn::RebindToUnsigned<D> du{};

  static HWY_INLINE V Bits(uint64_t bits) { return hn::BitCast(d, hn::Set(du, bits)); }

  static HWY_INLINE void LoadPoints(const double* points, V (&x)[N]) {
    if constexpr (N == 1 || kLanes == 1) {
      SN_UNROLL
      for (int a = 0; a < N; ++a) x[a] = hn::LoadU(d, points + a);
    } else if constexpr (N == 2) {
      hn::LoadInterleaved2(d, points, x[0], x[1]);
    } else if constexpr (N == 3) {
      hn::LoadInterleaved3(d, points, x[0], x[1], x[2]);
    } else if constexpr (N == 4) {
      hn::LoadInterleaved4(d, points, x[0], x[1], x[2], x[3]);
    } else {
      HWY_ALIGN double columns[N][kLanes];
      for (size_t i = 0; i < kLanes; ++i) {
        SN_UNROLL
        for (int a = 0; a < N; ++a) columns[a][i] = points[i * N + a];
      }
      SN_UNROLL
      for (int a = 0; a < N; ++a) x[a] = hn::Load(d, columns[a]);
    }
  }

  // The values at corner k of the points' simplices.
  HWY_INLINE V Corners(const double* table, int k, size_t slot) const {
    const double* const index = index_[k] + slot;
    const auto at = [&](int i) HWY_ATTR { return hn::Set(d, table[IndexOf(index[i])]); };
    if constexpr (kFetches) return hn::Load(d, corner_[k] + slot);
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kLanes == 2) return hn::OddEven(at(1), at(0));
    if constexpr (kLanes == 4)
      return hn::ConcatUpperLower(d, hn::OddEven(at(3), at(2)), hn::OddEven(at(1), at(0)));
#endif
    return at(0);
  }

  static HWY_INLINE void StoreColumn(V column, size_t row_size, double* rows) {
    if (row_size == 1) return hn::StoreU(column, d, rows);
    HWY_ALIGN double lanes[kLanes];
    hn::Store(column, d, lanes);
    SN_UNROLL
    for (size_t i = 0; i < kLanes; ++i) rows[i * row_size] = lanes[i];
  }

  // A stable sort, largest key first.
  static HWY_INLINE void SortDown(V (&keys)[N], V (&loads)[N]) {
    SN_UNROLL
    for (int a = 1; a < N; ++a) {
      SN_UNROLL
      for (int k = a; k > 0; --k) {
        const Mask swap = hn::Gt(keys[k], keys[k - 1]);
        const V key = keys[k - 1], load = loads[k - 1];
        keys[k - 1] = hn::Max(key, keys[k]);
        keys[k] = hn::Min(key, keys[k]);
        loads[k - 1] = hn::IfThenElse(swap, loads[k], load);
        loads[k] = hn::IfThenElse(swap, load, loads[k]);
      }
    }
  }

  // The bricks' cells in one cell of the top grid, per axis.
  HWY_INLINE V Scale(const BrickKernel& kernel, size_t slot) const {
    const V scale = hn::And(hn::BitCast(d, hn::Load(du, brick_ + slot)), Bits(Brick::kScaleBits));
    return hn::Mul(scale, hn::Set(d, kernel.top_side));
  }

  // It takes no kernel, whose fields the caller could then not keep in registers.
  HWY_NOINLINE void Descend(const Brick* directory, double top_side, const double (&last)[N],
                            size_t slot) {
    for (size_t i = slot; i < slot + kLanes; ++i) {
      Brick brick{brick_[i]};
      while (brick.nested()) {
        const double scale = brick.scale() * top_side;
        uint64_t child = 0;
        SN_UNROLL
        for (int a = N - 1; a >= 0; --a) {
          const double cell = std::floor(std::min(place_[a][i], last[a]) * scale);
          child = child * brick.width() + (IndexOf(cell + kIndexZero) & brick.mask());
        }
        brick = directory[brick.offset() + child];
      }
      brick_[i] = brick.bits;
    }
  }

  // The Kuhn simplex starts at the cell's even corner, and steps along the axes in the order of
  // the point's distances from it, largest first. Those distances are exact.
  HWY_INLINE void ChooseSimplex(V (&fraction)[N], V (&step)[N], V index, size_t slot) {
    SortDown(fraction, step);
    hn::Store(index, d, index_[0] + slot);
    SN_UNROLL
    for (int k = 0; k < N; ++k) {
      index = hn::Add(index, step[k]);
      hn::Store(index, d, index_[k + 1] + slot);
      hn::Store(fraction[k], d, fraction_[k] + slot);
    }
  }

  // With several outputs the lanes run over those. The last vector overlaps the one before.
  template <size_t kWidth>
  HWY_INLINE void BlendRows(const double* table, size_t slot, size_t m, double* values) const {
    const hn::CappedTag<double, kWidth> dm;
    for (size_t i = slot; i < slot + kLanes; ++i, values += m) {
      hn::Vec<decltype(dm)> fractions[N], corners[N + 1];
      SN_UNROLL
      for (int k = 0; k < N; ++k) fractions[k] = hn::Set(dm, fraction_[k][i]);
      for (size_t next = 0; next < m; next += hn::Lanes(dm)) {
        const size_t o = std::min(next, m - hn::Lanes(dm));
        SN_UNROLL
        for (int k = 0; k <= N; ++k) corners[k] = hn::LoadU(dm, table + IndexOf(index_[k][i]) + o);
        hn::StoreU(Blend<N>(fractions, corners), dm, values + o);
      }
    }
  }

  // Each step runs along one axis, and strides grow with the axis, so a step's rank names it.
  HWY_INLINE void Differentiate(const BrickKernel& kernel, const double* table, size_t slot,
                                size_t row_size, double* slopes) const {
    V stride[N], rise[N];
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      const V step = hn::Sub(hn::Load(d, index_[a + 1] + slot), hn::Load(d, index_[a] + slot));
      const V from = Corners(table, a, slot), to = Corners(table, a + 1, slot);
      stride[a] = hn::Abs(step);
      rise[a] = hn::IfThenElse(hn::Eq(step, stride[a]), hn::Sub(to, from), hn::Sub(from, to));
    }
    SortDown(stride, rise);
    const V scale = kernel.directory == nullptr ? hn::Set(d, 1) : Scale(kernel, slot);
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      const V per_unit = hn::Mul(scale, hn::Set(d, kernel.axes[a].factor));
      StoreColumn(hn::Mul(rise[N - 1 - a], per_unit), row_size, slopes + a);
    }
  }

  HWY_ALIGN double place_[N][kSlots];  // In cells of the top grid.
  HWY_ALIGN uint64_t brick_[kSlots];
  HWY_ALIGN double index_[N + 1][kSlots];
  HWY_ALIGN double fraction_[N][kSlots];
  HWY_ALIGN double corner_[N + 1][kSlots];
};

}  // namespace simplexnet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
