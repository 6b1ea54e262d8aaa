#include "core/mesh/stars.h"

#include <cmath>
#include <limits>

namespace simplexnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Stars::Stars(const Complex& complex)
    : complex_(complex),
      n_(complex.dimension),
      rounding_(RoundingLengths(complex)),
      gradients_(complex.simplices.size() * n_),
      slacks_(complex.simplex_count()),
      tree_(n_, {}) {
  for (double& length : rounding_) length *= 4;  // Subdivision moves a slanted boundary.
  std::vector<Interval> boxes;
  boxes.reserve(complex.simplex_count() * n_);
  for (SimplexId s = 0; s < complex.simplex_count(); ++s) {
    BarycentricGradients(complex, s, &gradients_[size_t{s} * (n_ + 1) * n_]);
    for (int i = 0; i <= n_; ++i) {
      for (int j = 0; j <= n_; ++j) {
        const Interval value = Coordinate(s, j, complex.vertex(complex.simplex(s)[i]));
        const double error = value.finite() ? (value - (i == j ? 1 : 0)).magnitude() : kInfinity;
        slacks_[s] = std::max(slacks_[s], error);
      }
    }
    const Sides box = BoxAround(complex, complex.simplex(s), rounding_);
    boxes.insert(boxes.end(), box.begin(), box.begin() + n_);
  }
  tree_ = BoxTree(n_, boxes);
}

Interval Stars::Coordinate(SimplexId s, int j, std::span<const double> point,
                           const Coordinates& margin) const {
  return BarycentricCoordinate(
      complex_, s, std::span(gradients_).subspan(size_t{s} * (n_ + 1) * n_), j, point, margin);
}

// The part of the region in a simplex is in the open star of w only if w is a vertex of the simplex
// and has a positive coordinate there.
VertexSet Stars::Holding(const PaddedHull& region) const {
  Coordinates margin, centre, radius;
  for (int a = 0; a < n_; ++a) {
    if (!region.box[a].finite()) return VertexSet::None();
    margin[a] = region.margin[a] + rounding_[a];
    centre[a] = region.box[a].mid();
    radius[a] = (region.box[a] - centre[a]).magnitude() + rounding_[a];
  }
  VertexSet holders;
  tree_.Search(region.box, [&](SimplexId s) {
    std::array<VertexId, kMaxCorners> positive;
    size_t count = 0;
    for (int j = 0; j <= n_; ++j) {
      Interval hull = {kInfinity, -kInfinity};
      for (size_t p = 0; p < region.points.size(); p += n_) {
        const Interval value = Coordinate(s, j, region.points.subspan(p, n_), margin);
        hull = Hull(hull, value.finite() ? value : Interval::Whole());
      }
      const Interval value = Intersect(hull, Coordinate(s, j, centre, radius));
      if (value.hi < -slacks_[s]) return true;  // The region misses this simplex.
      if (value.lo > slacks_[s]) positive[count++] = complex_.simplex(s)[j];
    }
    holders.Intersect(VertexSet({positive.data(), count}));
    return !holders.empty();
  });
  return holders;
}

bool Stars::Reaches(const Sides& box) const {
  Coordinates centre, radius;
  for (int a = 0; a < n_; ++a) centre[a] = box[a].mid(), radius[a] = box[a].width();
  return !Holding({std::span(centre).first(n_), radius, box}).everything();
}

std::optional<VertexId> Stars::Deepest(std::span<const double> point) const {
  Sides box;
  std::ranges::transform(point, box.begin(), Interval::Point);
  std::optional<VertexId> deepest;
  double best_depth = -kInfinity;
  tree_.Search(box, [&](SimplexId s) {
    std::array<double, kMaxCorners> weights;
    for (int j = 0; j <= n_; ++j) weights[j] = Coordinate(s, j, point).mid();
    const auto [least, most] = std::minmax_element(weights.begin(), weights.begin() + n_ + 1);
    if (*least > best_depth) {
      best_depth = *least;
      deepest = complex_.simplex(s)[most - weights.begin()];
    }
    return true;
  });
  return deepest;
}

}  // namespace simplexnet
