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
  if (kernel.outputs == 1) stages.Fetch(kernel.table, 0);
  stages.Finish(kernel, 0, 0, values, jacobians);
  return hn::AllTrue(D(), inside);
}

// One output without Jacobians is the usual call, and it gains a fifth from code of its own.
enum class Variant { kPlainTable, kPlainBricks, kGeneral };

// Each stage trails the one before by a few points, so that look-ups and arithmetic overlap, and
// none reads what has only just been stored. `count` is a whole number of vectors.
template <int N, Variant kVariant>
HWY_NOINLINE bool RunVectors(const BrickKernel& original, const double* points, size_t count,
                             double* values, double* jacobians) {
  using D = hn::ScalableTag<double>;
  constexpr size_t kLag = 16, kSlots = 8 * kLag, kLanes = hn::MaxLanes(D());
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
  for (size_t next = 0; next < count + placed + 3 * kLag; next += kLanes) {
    if (next < count) {
      PrefetchAhead(points + next * N, kLanes, N);
      inside = stages.Place(kernel, points + next * N, next % kSlots, inside);
    }
    // Until a stage starts, its row wraps around to far past `count`.
    if (kernel.directory != nullptr) {
      if (const size_t i = next - kLag; i < count) stages.FindBricks(kernel, i % kSlots);
      if (const size_t i = next - 2 * kLag; i < count) stages.EnterBricks(kernel, i % kSlots);
    }
    if (const size_t i = next - placed - kLanes; i < count && kernel.large) {
      stages.Prefetch(kernel.table, i % kSlots);
    }
    if (const size_t i = next - placed - 2 * kLag; i < count && kernel.outputs == 1) {
      stages.Fetch(kernel.table, i % kSlots);
    }
    if (const size_t i = next - placed - 3 * kLag; i < count) {
      stages.Finish(kernel, i % kSlots, i, values, jacobians);
    }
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
