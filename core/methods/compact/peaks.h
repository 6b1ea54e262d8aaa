#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "core/mesh/dimensions.h"
#include "core/methods/compact/mesh.h"

// Where low-order models of the error on a face are stationary. A point that would fall outside
// the face is folded back in, so that it depends continuously on the data.
namespace simplexnet::compact {

// The cubic constant + slope u + bulge u^2 + twist u^3 on an edge from u = -1 to u = 1.
struct EdgeCubic {
  double slope = 0, bulge = 0, twist = 0;

  // From the values at the ends and at the thirds.
  static EdgeCubic Through(double g0, double g1, double g2, double g3) {
    const double twist = 0.5625 * (g3 - g0 - 3 * (g2 - g1));
    return {0.5 * (g3 - g0) - twist, 0.5625 * (g0 + g3 - g1 - g2), twist};
  }

  // As fractions of the way along the edge.
  std::array<double, 2> Peaks() const {
    const double root = std::sqrt(std::max(bulge * bulge - 3 * slope * twist, 0.0));
    const double q = -(bulge + std::copysign(root, bulge));
    const auto fold = [](double a, double b) {
      const double u = std::copysign(std::min(std::abs(a), std::abs(b)), a * b) /
                       std::max(std::abs(a), std::abs(b));
      return std::abs(u) <= 1 ? 0.5 + 0.5 * u : 0.5;
    };
    return {fold(slope, q), fold(q, 3 * twist)};
  }
};

// For a triangle (K = 2) or a tetrahedron (K = 3), from the cubics on its edges by EdgeIndex.
template <int K>
Weights FacePeak(const std::array<EdgeCubic, EdgeCount(K)>& edges) {
  constexpr double kCentre = 1.0 / (K + 1);
  // The model is sum l_i g_i - 4 sum l_i l_j (bulge_ij + (l_j - l_i) twist_ij), with the twists
  // linearised at the centre. In y = (l_1, ..., l_K) its stationary point solves A y = b.
  Weights g{};
  for (int j = 1; j <= K; ++j) {
    g[j] += 2 * (edges[EdgeIndex(0, j)].slope + edges[EdgeIndex(0, j)].twist);
    for (int i = 0; i < j; ++i) {
      const double tilt = 4 * kCentre * kCentre * edges[EdgeIndex(i, j)].twist;
      g[i] += tilt;
      g[j] -= tilt;
    }
  }
  std::array<Point, 3> a = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Point b{};
  for (int j = 1; j <= K; ++j) {
    const double bulge = edges[EdgeIndex(0, j)].bulge;
    b[j - 1] = bulge - 0.25 * (g[j] - g[0]);
    a[j - 1][j - 1] = 2 * bulge;
    for (int i = 1; i < j; ++i) {
      a[i - 1][j - 1] = a[j - 1][i - 1] =
          bulge + edges[EdgeIndex(0, i)].bulge - edges[EdgeIndex(i, j)].bulge;
    }
  }
  const double inverse = 1 / Dot(a[0], Cross(a[1], a[2]));
  Weights step{};
  for (int j = 1; j <= K; ++j) {
    step[j] = Dot(b, Cross(a[j % 3], a[(j + 1) % 3])) * inverse - kCentre;
    step[0] -= step[j];
  }
  double reach = 1;
  for (int i = 0; i <= K; ++i) reach = std::max(reach, -(K + 1) * step[i]);
  const double shrink = 1 / (reach * reach);
  Weights peak{};
  for (int i = 0; i <= K; ++i) peak[i] = kCentre + (std::isfinite(step[0]) ? shrink * step[i] : 0);
  return peak;
}

}  // namespace simplexnet::compact
