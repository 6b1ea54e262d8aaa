#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace simplexnet {

// Gives the lattice coordinate of a place on a graded axis, as Lattice::ToLattice does. A table on
// the leading bits of the distance from a point below the axis leaves a search among few knots.
class KnotIndex {
 public:
  // The knots rise, and span a finite length.
  explicit KnotIndex(std::span<const double> knots);

  // Converts `count` numbers that lie `stride` apart, after clamping them to the axis. If it
  // returns true, none was outside or NaN.
  bool ToLattice(const double* x, double* t, size_t count, size_t stride) const;

  size_t bytes() const {
    return 3 * std::span(knots_).size_bytes() + std::span(guide_).size_bytes();
  }

 private:
  struct Buckets {
    double offset = 0;  // The smaller it is, the nearer the buckets are to geometric.
    int shift = 0;
    uint64_t first = 0;

    uint64_t Of(double distance) const;  // It never decreases with the distance.
  };

  template <bool kCrowded>
  bool Convert(const double* x, double* t, size_t count, size_t stride) const;
  Buckets MakeBuckets(double offset) const;
  // The most inner knots in one bucket.
  uint32_t Crowd(const Buckets& buckets) const;

  double lower_, upper_;
  uint32_t cells_;
  std::vector<double> knots_;  // Then infinities, as far as a search may reach.
  // Of each cell: its number, and one over its width. The upper face is a cell too.
  std::vector<double> numbers_, factors_;
  Buckets buckets_;
  std::vector<uint32_t> guide_;  // The first cell that reaches into each bucket.
  uint32_t first_step_ = 0;      // Of the binary search from there.
};

}  // namespace simplexnet
