#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/mesh/box_tree.h"
#include "core/mesh/complex.h"
#include "core/mesh/geometry.h"

namespace simplexnet {

// Some vertices of one simplex or, as at first, every vertex there is.
class VertexSet {
 public:
  static VertexSet None() { return VertexSet(std::span<const VertexId>()); }
  VertexSet() = default;
  explicit VertexSet(std::span<const VertexId> ids) : size_(static_cast<int>(ids.size())) {
    std::ranges::copy(ids, ids_.begin());
  }

  bool everything() const { return size_ < 0; }
  bool empty() const { return size_ == 0; }
  std::span<const VertexId> ids() const { return {ids_.data(), size_t(std::max(size_, 0))}; }
  bool Contains(VertexId v) const { return everything() || std::ranges::count(ids(), v) > 0; }

  void Intersect(const VertexSet& other) {
    if (everything()) {
      *this = other;
      return;
    }
    const auto lacks = [&](VertexId v) { return !other.Contains(v); };
    size_ = static_cast<int>(std::remove_if(ids_.data(), ids_.data() + size_, lacks) - ids_.data());
  }

 private:
  std::array<VertexId, kMaxCorners> ids_ = {};
  int size_ = -1;
};

// The points of `box` that are within `margin`, per axis, of the convex hull of `points`.
struct PaddedHull {
  std::span<const double> points;  // [count, n]
  Coordinates margin;
  Sides box;
};

// The open stars of a valid complex. That of w is where w's barycentric coordinate is positive.
// Immutable, so threads may share it.
class Stars {
 public:
  // `complex` must outlive this object.
  explicit Stars(const Complex& complex);

  const Complex& complex() const { return complex_; }

  // Vertices whose open stars are proven to hold all of the region that is in the complex. They are
  // in one simplex, unless the region misses the complex by more than rounding: then it gives
  // everything.
  VertexSet Holding(const PaddedHull& region) const;

  // Whether a box reaches the complex, to rounding.
  bool Reaches(const Sides& box) const;

  // The vertex with the largest barycentric coordinate at a point, if that is near the complex.
  std::optional<VertexId> Deepest(std::span<const double> point) const;

 private:
  // Encloses the function that the stored gradients give for coordinate j of s.
  Interval Coordinate(SimplexId s, int j, std::span<const double> point,
                      const Coordinates& margin = {}) const;

  const Complex& complex_;
  int n_;
  Coordinates rounding_;
  std::vector<double> gradients_;  // [simplex_count, n + 1, n]
  // Per simplex, how far those functions are from 0 or 1 at its vertices. They are affine, so they
  // are that close to the barycentric coordinates on all of it.
  std::vector<double> slacks_;
  BoxTree tree_;
};

}  // namespace simplexnet
