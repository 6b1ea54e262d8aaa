#include "core/network/mesh_kernel.h"

#include <algorithm>
#include <array>
#include <bit>

// As for the bricks.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/network/mesh_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/mesh/unroll.h"
#include "core/network/lane_loads.h"

HWY_BEFORE_NAMESPACE();
namespace simplexnet::HWY_NAMESPACE {
namespace {

using D = hn::CappedTag<double, 8>;
using V = hn::Vec<D>;
constexpr size_t kLanes = hn::MaxLanes(D());
constexpr size_t kWord = 64;    // Points in one word of a mask.
constexpr int kMostSteps = 32;  // A longer walk may be a cycle.

// Walks all points of a block in step. After each step, those that missed move to the front.
template <int N>
class Block {
 public:
  Block(const MeshIndex& index, const double* rises) : index_(index), rises_(rises) {}

  HWY_INLINE size_t Run(const double* points, double* values, uint32_t* undone) {
    Guess(points);
    size_t count = kMeshBlock, left = 0;
    for (int step = 0; count > 0; ++step) {
      Try(count, step == 0 ? values : values_);
      for (size_t i = 0; step > 0 && i < count; ++i) values[rows_[i]] = values_[i];
      size_t walking = 0;
      for (size_t first = 0; first < count; first += kWord) {
        uint64_t misses = misses_[first / kWord];
        if (count - first < kWord) misses &= (uint64_t{1} << (count - first)) - 1;
        for (; misses != 0; misses &= misses - 1) {
          const size_t i = first + std::countr_zero(misses);
          const uint32_t row = step == 0 ? i : rows_[i];
          const SimplexId next =
              exits_[i] < 0 || step == kMostSteps
                  ? kNoSimplex
                  : index_.neighbors[size_t{simplices_[i]} * (N + 1) + exits_[i]];
          if (next == kNoSimplex) [[unlikely]] {
            undone[left++] = row;
            continue;
          }
          SN_UNROLL
          for (int a = 0; a < N; ++a) x_[a][walking] = x_[a][i];
          rows_[walking] = row;
          simplices_[walking++] = next;
        }
      }
      count = walking;
    }
    return left;
  }

 private:
  HWY_INLINE void Guess(const double* points) {
    const D d;
    const hn::Rebind<int32_t, D> integers;
    V lower[N], scale[N], last[N];
    hn::Vec<decltype(integers)> shape[N];
    for (int a = 0; a < N; ++a) {
      const Interval side = index_.box()[a];
      const uint32_t cells = index_.grid_shape[a];
      lower[a] = hn::Set(d, side.lo), scale[a] = hn::Set(d, cells / (side.hi - side.lo));
      last[a] = hn::Set(d, cells - 1), shape[a] = hn::Set(integers, static_cast<int32_t>(cells));
    }
    for (size_t i = 0; i < kMeshBlock; i += kLanes) {
      V x[N];
      if constexpr (N == 1) x[0] = hn::LoadU(d, points + i);
      if constexpr (N == 2) hn::LoadInterleaved2(d, points + i * N, x[0], x[1]);
      if constexpr (N == 3) hn::LoadInterleaved3(d, points + i * N, x[0], x[1], x[2]);
      auto cell = hn::Zero(integers);
      SN_UNROLL
      for (int a = N - 1; a >= 0; --a) {
        hn::Store(x[a], d, x_[a] + i);
        V u = hn::Mul(hn::Sub(x[a], lower[a]), scale[a]);
        u = hn::Min(hn::IfThenElseZero(hn::Gt(u, hn::Zero(d)), u), last[a]);  // NaN gives 0.
        if (a < N - 1) cell = hn::Mul(cell, shape[a]);
        cell = hn::Add(cell, hn::DemoteTo(integers, u));
      }
      hn::StoreU(cell, integers, exits_ + i);
    }
    const SimplexId* const hints = index_.hints.data();
#pragma GCC unroll 8
    for (size_t i = 0; i < kMeshBlock; ++i) simplices_[i] = hints[exits_[i]];
  }

  // The first kCount fields of each lane's row of a table.
  template <size_t kCount>
  static HWY_INLINE void LoadRows(const double* table, const SimplexId* rows, V (&fields)[kCount]) {
    SN_UNROLL
    for (size_t k = 0; k < kCount; k += 2) {
      const size_t at = std::min(k, kCount - 2);
      const auto pair = LoadFields<kCount>(D(), table + at, rows);
      fields[at] = pair[0], fields[at + 1] = pair[1];
    }
  }

  // Lanes past `count` hold earlier points and simplices, whose results nothing reads.
  HWY_INLINE void Try(size_t count, double* values) {
    const D d;
    const hn::Rebind<int32_t, D> integers;
    const double *const frames = index_.frames.data(), *const all_rises = rises_;
    const V margin = hn::Set(d, MeshIndex::kMargin);
    for (size_t first = 0; first < count; first += kWord) {
      uint64_t inside = 0;
      for (size_t i = first; i < std::min(count, first + kWord); i += kLanes) {
        V frame[N * (N + 1)], rises[N + 1], offset[N], weights[N + 1];
        LoadRows(frames, simplices_ + i, frame);
        SN_UNROLL
        for (int a = 0; a < N; ++a) offset[a] = hn::Sub(hn::Load(d, x_[a] + i), frame[a]);
        weights[0] = hn::Set(d, 1);
        SN_UNROLL
        for (int k = 1; k <= N; ++k) {
          weights[k] = hn::Mul(frame[k * N], offset[0]);
          SN_UNROLL
          for (int a = 1; a < N; ++a)
            weights[k] = hn::Add(weights[k], hn::Mul(frame[k * N + a], offset[a]));
          weights[0] = hn::Sub(weights[0], weights[k]);
        }
        LoadRows(all_rises, simplices_ + i, rises);
        V sum = hn::Mul(weights[1], rises[1]), least = weights[0], exit = hn::Zero(d);
        SN_UNROLL
        for (int k = 1; k <= N; ++k) {
          if (k > 1) sum = hn::Add(sum, hn::Mul(weights[k], rises[k]));
          const auto lower = hn::Lt(weights[k], least);  // A NaN makes weights[0] one, and stays.
          exit = hn::IfThenElse(lower, hn::Set(d, k), exit);
          least = hn::IfThenElse(lower, weights[k], least);
        }
        hn::StoreU(hn::Add(rises[0], sum), d, values + i);
        exit = hn::IfThenElse(hn::Lt(least, hn::Neg(margin)), exit, hn::Set(d, -1));
        hn::StoreU(hn::DemoteTo(integers, exit), integers, exits_ + i);
        std::array<uint8_t, 8> bits;
        hn::StoreMaskBits(d, hn::Gt(least, margin), bits.data());
        inside |= uint64_t{bits[0]} << (i - first);
      }
      misses_[first / kWord] = ~inside;
    }
  }

  const MeshIndex& index_;
  const double* rises_;
  HWY_ALIGN double x_[N][kMeshBlock], values_[kMeshBlock];
  SimplexId simplices_[kMeshBlock];
  uint32_t rows_[kMeshBlock];
  int32_t exits_[kMeshBlock];  // The facet to leave by, or -1 if no sign is certain.
  uint64_t misses_[kMeshBlock / kWord];
};

size_t RunBlock(const MeshIndex& index, const double* rises, const double* points, double* values,
                uint32_t* undone) {
  const size_t n = index.grid_shape.size();
  if (n == 1) return Block<1>(index, rises).Run(points, values, undone);
  if (n == 2) return Block<2>(index, rises).Run(points, values, undone);
  return Block<3>(index, rises).Run(points, values, undone);
}

}  // namespace
}  // namespace simplexnet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace simplexnet {

HWY_EXPORT(RunBlock);

size_t EvaluateMeshBlock(const MeshIndex& index, const double* rises, const double* points,
                         double* values, uint32_t* undone) {
  return HWY_DYNAMIC_DISPATCH(RunBlock)(index, rises, points, values, undone);
}

}  // namespace simplexnet
#endif
