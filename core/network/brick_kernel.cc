#include "core/network/brick_kernel.h"

#include <cmath>

// Vectors are kept in arrays, which SVE and RVV forbid. The SSE targets would gain little.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/network/brick_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/mesh/unroll.h"
#include "core/network/brick_stages.h"

HWY_BEFORE_NAMESPACE();
namespace simplexnet::HWY_NAMESPACE {
namespace {

template <int N>
HWY_NOINLINE bool RunPoint(const BrickKernel& kernel, const double* point, double* values,
                           double* jacobians) {
  using D = hn::CappedTag<double, 1>;
  Stages<N, D, 1> stages;
  const auto inside = stages.Place(kernel, point, 0, hn::FirstN(D(), 1));
  if (kernel.directory != nullptr) {
    stages.FindBricks(kernel, 0);
    stages.EnterBricks(kernel, 0);
  }
  stages.Finish(kernel, 0, 0, values, jacobians);
  return hn::AllTrue(D(), inside);
}

// One output without Jacobians is the usual call, and it gains a fifth from code of its own.
enum class Variant { kPlainTable, kPlainBricks, kGeneral };

// Each stage takes kRun points at a turn, and trails the one before by kLag. With AVX-512's 32
// registers, short turns let look-ups and arithmetic overlap, and the lag keeps a stage from
// reading what has only just been stored. With 16 it is faster to finish one stage before the next.
// `count` is a whole number of vectors.
template <int N, Variant kVariant>
HWY_NOINLINE HWY_FLATTEN bool RunVectors(const BrickKernel& original, const double* points,
                                         size_t count, double* values, double* jacobians) {
  using D = hn::ScalableTag<double>;
  constexpr size_t kLanes = hn::MaxLanes(D());
  constexpr size_t kLag = kLanes > 4 ? 16 : 0, kRun = kLanes > 4 ? kLanes : 32;
  constexpr size_t kSlots = std::max(8 * kLag, kRun);
  BrickKernel kernel = original;  // No store can alias a copy, and its constants fold.
  if constexpr (kVariant != Variant::kGeneral) {
    kernel.outputs = 1;
    jacobians = nullptr;
    if (kVariant == Variant::kPlainTable) kernel.directory = nullptr;
    if (kVariant == Variant::kPlainBricks && kernel.directory == nullptr) __builtin_unreachable();
  }
  const size_t placed = kernel.directory == nullptr ? 0 : 2 * kLag;
  Stages<N, D, kSlots> stages;
  auto inside = hn::FirstN(D(), kLanes);
  for (size_t next = 0; next < count + placed + 3 * kLag; next += kRun) {
    const auto turn = [&](size_t lag, const auto& stage) HWY_ATTR {
      const size_t first =
          next - lag;  // Until a stage starts, it wraps around to far past `count`.
      if (first >= count) return;
      const size_t size = kRun == kLanes ? kLanes : std::min(kRun, count - first);
      for (size_t i = 0; i < size; i += kLanes) stage(first + i, kLag == 0 ? i : first % kSlots);
    };
    turn(0, [&](size_t row, size_t slot) HWY_ATTR {
      PrefetchAhead(points + row * N, kLanes, N);
      inside = stages.Place(kernel, points + row * N, slot, inside);
    });
    if (kernel.directory != nullptr) {
      turn(kLag, [&](size_t, size_t slot) HWY_ATTR { stages.FindBricks(kernel, slot); });
      turn(2 * kLag, [&](size_t, size_t slot) HWY_ATTR { stages.EnterBricks(kernel, slot); });
    }
    if (kernel.large) {
      turn(placed + kLag / 2,
           [&](size_t, size_t slot) HWY_ATTR { stages.Prefetch(kernel.table, slot); });
    }
    if (stages.kFetches && kernel.outputs == 1) {
      turn(placed + 2 * kLag,
           [&](size_t, size_t slot) HWY_ATTR { stages.Fetch(kernel.table, slot); });
    }
    turn(placed + 3 * kLag, [&](size_t row, size_t slot)
                                HWY_ATTR { stages.Finish(kernel, slot, row, values, jacobians); });
  }
  return hn::AllTrue(D(), inside);
}

bool RunKernel(const BrickKernel& kernel, const double* points, size_t count, double* values,
               double* jacobians) {
  const size_t whole = count - count % hn::Lanes(hn::ScalableTag<double>()), m = kernel.outputs;
  return WithDimension(kernel.inputs, [&](auto n) {
    auto* run = RunVectors<n, Variant::kGeneral>;
    if constexpr (n <= 4 && hn::MaxLanes(hn::ScalableTag<double>()) > 1) {
      if (m == 1 && jacobians == nullptr) {
        run = kernel.directory == nullptr ? RunVectors<n, Variant::kPlainTable>
                                          : RunVectors<n, Variant::kPlainBricks>;
      }
    }
    bool inside = whole == 0 || run(kernel, points, whole, values, jacobians);
    for (size_t i = whole; i < count; ++i) {
      inside &= RunPoint<n>(kernel, points + i * n, values + i * m,
                            jacobians == nullptr ? nullptr : jacobians + i * m * n);
    }
    return inside;
  });
}

}  // namespace
}  // namespace simplexnet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace simplexnet {

HWY_EXPORT(RunKernel);

BrickKernel::BrickKernel(const Bricks& bricks, int outputs)
    : directory(bricks.directory.empty() ? nullptr : bricks.directory.data()),
      table(bricks.values.data()),
      inputs(bricks.lattice.cells.size()),
      outputs(outputs),
      large(bricks.values.size() > 100'000),
      top_side(PowerOfTwo(-bricks.level)) {
  const Lattice& lattice = bricks.lattice;
  const bool flat = directory == nullptr;
  double stride = flat ? outputs : 1;
  for (int a = 0; a < inputs; ++a) {
    const double cells = lattice.cells[a] / top_side;
    const bool graded = lattice.graded(a);
    axes[a] = {.lower = graded ? 0 : lattice.box.lower[a],
               .upper = graded ? lattice.cells[a] : lattice.box.upper[a],
               .factor = (graded ? 1 : LatticeFactor(lattice, a)) / top_side,
               .cells = cells,
               .last = std::nextafter(cells, 0.0),
               .stride = stride};
    stride *= cells + flat;
  }
}

bool BrickKernel::Run(const double* points, size_t count, double* values, double* jacobians) const {
  return HWY_DYNAMIC_DISPATCH(RunKernel)(*this, points, count, values, jacobians);
}

}  // namespace simplexnet
#endif
