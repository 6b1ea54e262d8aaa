#include "core/network/knot_index.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace simplexnet {
namespace {

// Enough that a bucket seldom holds two knots, and few enough for the first-level cache.
constexpr uint64_t kLeastBuckets = 1024, kBucketsPerCell = 4;
// Offsets are tried in steps of this ratio, down to the first cell's width.
constexpr double kOffsetRatio = 16;

}  // namespace

inline uint64_t KnotIndex::Buckets::Of(double distance) const {
  return (std::bit_cast<uint64_t>(distance + offset) >> shift) - first;
}

KnotIndex::Buckets KnotIndex::MakeBuckets(double offset) const {
  for (Buckets buckets = {offset};; ++buckets.shift) {
    buckets.first = std::bit_cast<uint64_t>(offset) >> buckets.shift;
    if (buckets.Of(upper_ - lower_) < kLeastBuckets + kBucketsPerCell * cells_) return buckets;
  }
}

uint32_t KnotIndex::Crowd(const Buckets& buckets) const {
  uint32_t most = 0;
  for (uint32_t i = 1, first = 1; i < cells_; ++i) {
    if (buckets.Of(knots_[i] - lower_) != buckets.Of(knots_[first] - lower_)) first = i;
    most = std::max(most, i + 1 - first);
  }
  return most;
}

KnotIndex::KnotIndex(std::span<const double> knots)
    : lower_(knots.front()),
      upper_(knots.back()),
      cells_(knots.size() - 1),
      knots_(knots.begin(), knots.end()),
      buckets_(MakeBuckets(upper_ - lower_)) {
  uint32_t crowd = Crowd(buckets_);
  for (double offset = upper_ - lower_; crowd > 1 && offset > knots[1] - lower_;) {
    offset /= kOffsetRatio;
    const Buckets other = MakeBuckets(offset);
    if (const uint32_t fewer = Crowd(other); fewer < crowd) buckets_ = other, crowd = fewer;
  }
  first_step_ = std::bit_floor(std::max(crowd, 1U));
  for (uint32_t cell = 0; cell < cells_; ++cell) {
    guide_.resize(buckets_.Of(knots[cell + 1] - lower_) + 1, cell);
    numbers_.push_back(cell);
    factors_.push_back(1 / (knots[cell + 1] - knots[cell]));
  }
  numbers_.push_back(cells_);
  factors_.push_back(0);
  knots_.resize(knots.size() + 2 * first_step_, HUGE_VAL);
}

template <bool kCrowded>
bool KnotIndex::Convert(const double* x, double* t, size_t count, size_t stride) const {
  // No store can alias these copies.
  const double lower = lower_, upper = upper_, one = numbers_[1];
  const Buckets buckets = buckets_;
  uint64_t moved = 0;
#pragma GCC unroll 2
  for (size_t i = 0, end = count * stride; i < end; i += stride) {
    const double place = std::min(upper, std::max(lower, x[i]));  // NaN gives `lower`.
    moved |= std::bit_cast<uint64_t>(place) ^ std::bit_cast<uint64_t>(x[i]);
    size_t cell = guide_[buckets.Of(place - lower)];
    for (size_t step = first_step_; kCrowded && step > 1; step /= 2) {
      cell += step & -size_t{place >= knots_[cell + step]};
    }
    cell += place >= knots_[cell + 1];
    t[i] = numbers_[cell] + std::min(one, (place - knots_[cell]) * factors_[cell]);
  }
  return moved == 0;
}

bool KnotIndex::ToLattice(const double* x, double* t, size_t count, size_t stride) const {
  return first_step_ > 1 ? Convert<true>(x, t, count, stride) : Convert<false>(x, t, count, stride);
}

}  // namespace simplexnet
