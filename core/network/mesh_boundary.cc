#include "core/network/mesh_boundary.h"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>

#include "core/mesh/geometry.h"
#include "core/mesh/unroll.h"

namespace simplexnet {
namespace {

// Keeps the nearest point of the boundary facets that it is shown. Axis a is measured in units[a].
class Projector {
 public:
  Projector(const Complex& mesh, const MeshIndex& index, const double* target,
            const Coordinates& units)
      : mesh_(mesh), index_(index), n_(mesh.dimension), units_(units) {
    std::copy_n(target, n_, target_.begin());
  }

  void Show(SimplexId simplex) {
    seen_.reset();
    for (int i = 0; i <= n_; ++i) {
      if (index_.neighbors[size_t{simplex} * (n_ + 1) + i] != kNoSimplex) continue;
      Project(simplex, ((2U << n_) - 1) ^ (1U << i));
    }
  }

  // |p - x|^2 - |q - x|^2 = (p - q).(p + q - 2x), which keeps its digits when x is far away.
  bool Nearer(const Coordinates& p, const Coordinates& q) const {
    double sum = 0;
    for (int a = 0; a < n_; ++a) {
      sum += (p[a] - q[a]) / units_[a] * (((p[a] - target_[a]) + (q[a] - target_[a])) / units_[a]);
    }
    return sum < 0;
  }

  bool Improves(const Coordinates& place) const { return !best_ || Nearer(place, best_->place); }
  const std::optional<MeshPoint>& best() const { return best_; }

 private:
  // The weights of the target's projection on the affine hull of the corners in `face`, by
  // modified Gram-Schmidt with the target as the last column.
  std::array<double, kMaxCorners> Solve(const Corners& corners, unsigned face) const {
    const int base = std::countr_zero(face);
    std::array<int, kMaxDimension> members{};
    int count = 0;
    for (int i = base + 1; i <= n_; ++i) {
      if (face >> i & 1) members[count++] = i;
    }
    std::array<Coordinates, kMaxDimension> columns;
    for (int j = 0; j <= count; ++j) {
      const double* end = j < count ? corners[members[j]] : target_.data();
      for (int a = 0; a < n_; ++a) columns[j][a] = (end[a] - corners[base][a]) / units_[a];
    }
    const auto dot = [&](int j, int k) {
      double sum = 0;
      for (int a = 0; a < n_; ++a) sum += columns[j][a] * columns[k][a];
      return sum;
    };
    std::array<Coordinates, kMaxDimension> shares;
    for (int j = 0; j < count; ++j) {
      const double square = dot(j, j);
      for (int k = j + 1; k <= count; ++k) {
        shares[j][k] = dot(j, k) / square;
        for (int a = 0; a < n_; ++a) columns[k][a] -= shares[j][k] * columns[j][a];
      }
    }
    std::array<double, kMaxCorners> weights{};
    weights[base] = 1;
    for (int j = count - 1; j >= 0; --j) {
      double weight = shares[j][count];
      for (int k = j + 1; k < count; ++k) weight -= shares[j][k] * weights[members[k]];
      weights[members[j]] = weight;
      weights[base] -= weight;
    }
    return weights;
  }

  // If the projection misses the face, the nearest point is opposite a negative weight.
  void Project(SimplexId simplex, unsigned face) {
    if (seen_[face]) return;
    seen_[face] = true;
    const Corners corners = CornersOf(mesh_, simplex);
    MeshPoint projection{simplex, Solve(corners, face)};
    const double* base = corners[std::countr_zero(face)];
    Coordinates& place = projection.place;
    bool within = true;
    for (int i = 0; i <= n_; ++i) {
      const double weight = projection.weights[i];
      for (int a = 0; a < n_; ++a) place[a] += weight * (corners[i][a] - base[a]);
      if (weight >= 0) continue;
      within = false;
      Project(simplex, face ^ (1U << i));
    }
    for (int a = 0; a < n_; ++a) place[a] += base[a];
    if (within && Improves(place)) best_ = projection;
  }

  const Complex& mesh_;
  const MeshIndex& index_;
  const int n_;
  Coordinates target_{}, units_;
  std::bitset<1 << kMaxCorners> seen_;
  std::optional<MeshPoint> best_;
};

Coordinates Magnitudes(const MeshIndex& index, int n) {
  const Interval* box = index.box();
  Coordinates magnitudes{};
  for (int a = 0; a < n; ++a) magnitudes[a] = std::max(-box[a].lo, box[a].hi);
  return magnitudes;
}

Coordinates Slack(const MeshIndex& index, int n) {
  Coordinates slack = Magnitudes(index, n);
  for (double& distance : slack) distance *= 64 * kRoundoff;
  return slack;
}

// A projection is tested by its place, which is rounded by less than half the slack.
constexpr double kProjectionRoom = 1.5;

// A point's deficit in a simplex is the sum of its negative barycentric coordinates, in magnitude.
// Up to this much, the largest coordinate can make up for it, as that is at least 1 / kMaxCorners.
constexpr double kLargestDeficit = 1.0 / (kMaxCorners + 1);

// The longest side of a simplex's box, in units of `slack`.
double Extent(const Complex& mesh, SimplexId simplex, const Coordinates& slack) {
  const Sides box = BoxAround(mesh, mesh.simplex(simplex));
  double extent = 0;
  for (int a = 0; a < mesh.dimension; ++a) {
    extent = std::max(extent, (box[a].hi - box[a].lo) / slack[a]);
  }
  return extent;
}

// Making up a deficit moves a point by at most deficit * extent. This takes the simplex for which
// that is least, if it is within the slack. Exact coordinates give it to a few roundings of itself,
// however small it is, which no projection in float64 does.
template <int N>
std::optional<MeshPoint> LeastMove(const Complex& mesh, const MeshIndex& index, const double* point,
                                   const Coordinates& slack, const Sides& around) {
  std::optional<MeshPoint> best;
  double least = 1;
  index.tree.Search(around, [&](SimplexId simplex) {
    const double extent = Extent(mesh, simplex, slack);
    // Beyond the margin, an eighth of a computed coordinate is certain.
    const Weights<N> rough(index, simplex, point);
    if (rough.surely_outside() && -rough.least / 8 * extent > least) return true;
    const ExactSimplex exact(CornersOf(mesh, simplex), N);
    if (exact.flat()) return true;
    MeshPoint moved{simplex};
    double deficit = 0;
    for (int i = 0; i <= N; ++i) {
      const double weight = exact.Weight(i, point);
      (weight < 0 ? deficit : moved.weights[i]) += std::abs(weight);
    }
    if (!(deficit <= kLargestDeficit && deficit * extent < least)) return true;
    *std::ranges::max_element(moved.weights) -= deficit;
    std::copy_n(point, N, moved.place.begin());
    least = deficit * extent;
    moved.move = Inflate(least / kProjectionRoom);
    best = moved;
    return true;
  });
  return best;
}

}  // namespace

std::optional<MeshPoint> TouchBoundary(const Complex& mesh, const MeshIndex& index,
                                       const double* point) {
  const int n = mesh.dimension;
  const Coordinates slack = Slack(index, n);
  Sides around;
  for (int a = 0; a < n; ++a) around[a] = {point[a] - slack[a], point[a] + slack[a]};
  const std::optional<MeshPoint> moved = WithDimension(
      n, [&](auto dimension) { return LeastMove<dimension>(mesh, index, point, slack, around); });
  if (moved) return moved;
  // Beside a thin simplex, a point that is near has a large deficit.
  Projector projector(mesh, index, point, slack);
  const bool apart = index.tree.Search(around, [&](SimplexId simplex) {
    projector.Show(simplex);
    if (!projector.best()) return true;
    for (int a = 0; a < n; ++a) {
      if (!(std::abs(projector.best()->place[a] - point[a]) <= slack[a])) return true;
    }
    return false;
  });
  return apart ? std::nullopt : projector.best();
}

Coordinates LargestTouchDistance(const MeshIndex& index, int n) {
  Coordinates distance = Slack(index, n);
  for (double& length : distance) length *= kProjectionRoom;
  return distance;
}

Coordinates TouchDistance(const Complex& mesh, const MeshIndex& index, SimplexId simplex,
                          const Coordinates& miss) {
  const int n = mesh.dimension;
  const double* inverse = &index.frames[(size_t{simplex} * (n + 1) + 1) * n];
  // The coordinates' changes sum to 0, so those that fall do so by no more than all but one move.
  double deficit = 0;
  for (int i = 0; i < n * n; ++i) deficit += std::abs(inverse[i]) * miss[i % n];
  deficit = Inflate(deficit);  // NaN for a sliver.
  Coordinates distance = Slack(index, n);
  const double move = deficit * Extent(mesh, simplex, distance);
  if (!(deficit <= kLargestDeficit && move < 1)) return LargestTouchDistance(index, n);
  for (double& length : distance) length *= move;
  return distance;
}

MeshPoint NearestOnBoundary(const Complex& mesh, const MeshIndex& index, const double* point) {
  const int n = mesh.dimension;
  Coordinates units{}, target{};
  units.fill(std::ranges::max(Magnitudes(index, n)));
  const double far = std::min(units[0] * 0x1p300, 0x1p1020);
  for (int a = 0; a < n; ++a) target[a] = std::min(std::max(point[a], -far), far);
  const auto nearest_in = [&](const Interval* box) {
    Coordinates place{};
    for (int a = 0; a < n; ++a) place[a] = std::min(std::max(target[a], box[a].lo), box[a].hi);
    return place;
  };
  Projector projector(mesh, index, target.data(), units);
  index.tree.Descend([&](const Interval* box) { return projector.Improves(nearest_in(box)); },
                     [&](const Interval* a, const Interval* b) {
                       return projector.Nearer(nearest_in(a), nearest_in(b));
                     },
                     [&](SimplexId simplex) {
                       projector.Show(simplex);
                       return true;
                     });
  return projector.best().value_or(MeshPoint());
}

}  // namespace simplexnet
