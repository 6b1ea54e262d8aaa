#include "core/mesh/geometry.h"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>

namespace simplexnet {
namespace {

constexpr int kMostPoints = 2 * kMaxCorners;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxCorners, kMostPoints>;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostPoints>;

constexpr double kTouching = 0x1p-34;

// The weights, summing to 1, of the shortest vector in the affine hull of some columns.
Vector AffineMinimum(const Matrix& points, const std::vector<int>& active) {
  const int count = static_cast<int>(active.size());
  Vector weights = Vector::Ones(count);
  if (count == 1) return weights;
  Matrix edges(points.rows(), count - 1);
  for (int i = 1; i < count; ++i) edges.col(i - 1) = points.col(active[i]) - points.col(active[0]);
  const Vector origin = -points.col(active[0]);
  weights.tail(count - 1) = edges.householderQr().solve(origin);
  weights[0] -= weights.tail(count - 1).sum();
  return weights;
}

// Wolfe's search for the shortest vector in the convex hull of the columns.
bool HullTouchesOrigin(const Matrix& points) {
  std::vector<int> active = {0};
  std::vector<double> weights = {1};
  Vector x = points.col(0);
  for (double length = x.norm(); length > kTouching;) {
    int next = 0;
    const double gap = (points.transpose() * x).minCoeff(&next) / length;
    if (gap > kTouching || std::ranges::count(active, next) > 0 || active.size() > points.rows()) {
      return false;
    }
    active.push_back(next);
    weights.push_back(0);
    // Move toward the affine minimum, dropping each point whose weight reaches 0 on the way.
    for (int dropped = 0; dropped >= 0;) {
      const Vector goal = AffineMinimum(points, active);
      double step = 1;
      dropped = -1;
      for (int i = 0; i < goal.size(); ++i) {
        const double room = weights[i] / (weights[i] - goal[i]);
        if (goal[i] < 0 && room < step) step = room, dropped = i;
      }
      for (int i = 0; i < goal.size(); ++i) weights[i] += step * (goal[i] - weights[i]);
      if (dropped < 0) break;
      active.erase(active.begin() + dropped);
      weights.erase(weights.begin() + dropped);
    }
    x.setZero();
    for (size_t i = 0; i < active.size(); ++i) x += weights[i] * points.col(active[i]);
    if (!(x.norm() < length)) return false;  // The minimum, to rounding.
    length = x.norm();
  }
  return true;
}

}  // namespace

Coordinates RoundingLengths(const Complex& complex) {
  Coordinates lengths = {};
  for (size_t v = 0; v < complex.vertex_count(); ++v) {
    for (int a = 0; a < complex.dimension; ++a) {
      lengths[a] = std::max(lengths[a], 0x1p-48 * std::abs(complex.vertex(v)[a]));
    }
  }
  return lengths;
}

Sides BoxAround(const Complex& complex, std::span<const VertexId> ids, const Coordinates& margin) {
  Sides box = BoxOfPoints(complex.dimension, ids, [&](VertexId v) { return complex.vertex(v); });
  for (int a = 0; a < complex.dimension; ++a) {
    box[a] = {box[a].lo - margin[a], box[a].hi + margin[a]};
  }
  return box;
}

Interval BarycentricCoordinate(const Complex& complex, SimplexId s,
                               std::span<const double> gradients, int j,
                               std::span<const double> point, const Coordinates& margin) {
  const int n = complex.dimension;
  const std::span<const double> origin = complex.vertex(complex.simplex(s)[0]);
  const auto [value, size] =
      AlongGradient(&gradients[j * n], origin.data(), point.data(), n, {j == 0 ? 1.0 : 0.0, 1});
  double spread = 0;
  for (int a = 0; a < n; ++a) spread += std::abs(gradients[j * n + a]) * margin[a];
  // Each sum takes at most n + 3 <= 9 roundings of 2^-53.
  const double error = spread + 0x1p-49 * (size + spread);
  return {value - error, value + error};
}

// In homogeneous coordinates, the hulls meet beyond the shared face if a sum of a's equals a sum of
// b's modulo the shared points: if 0 is in the hull of the a's and -b's with those projected out.
bool HullsMeet(const PointList& a, const PointList& b, const PointList& shared,
               const Coordinates& rounding) {
  const int n = static_cast<int>(a[0].size());
  const int first = static_cast<int>(shared.size()), count = static_cast<int>(a.size() + b.size());
  Matrix points(n + 1, first + count);
  int column = 0;
  for (const PointList* list : {&shared, &a, &b}) {
    for (const std::span<const double> point : *list) {
      for (int i = 0; i < n; ++i) points(i, column) = point[i] - a[0][i];
      points(n, column++) = 1;
    }
  }
  for (int i = 0; i < n; ++i) {
    points.row(i) /= std::max(points.row(i).cwiseAbs().maxCoeff(), rounding[i] / kTouching);
  }
  points.rightCols(b.size()) *= -1;
  for (int i = 0; i < first; ++i) {
    const Vector axis = points.col(i).normalized();
    for (int j = i + 1; j < points.cols(); ++j) points.col(j) -= axis.dot(points.col(j)) * axis;
  }
  return HullTouchesOrigin(points.rightCols(count));
}

}  // namespace simplexnet
