#include "core/export/document/piece.h"

#include <algorithm>
#include <cmath>

namespace simplexnet::exports {

Piece::Piece(const PiecewiseLinear& map, const Frame& frame, const PieceFormat& format)
    : map_(map), frame_(frame), format_(format) {
  for (int a = 0; a < frame.dimension(); ++a) {
    origin_[a] = format.arithmetic.Round(frame.vertex(0)[a]);
  }
}

double Piece::Distance(const PerAxis& point, int axis) const {
  double distance = 0;
  for (int i = 0; i <= frame_.dimension(); ++i) {
    distance = std::max(distance, std::abs(frame_.vertex(i)[axis] - point[axis]));
  }
  return distance;
}

// The height normal . (x - c) is the l(x)-weighted sum of the vertices' heights, which are `bottom`
// but for vertex i's, bottom + 1, up to `deviation`.
Piece::Facet Piece::facet(int i) const {
  const int n = frame_.dimension();
  const Arithmetic& arithmetic = format_.arithmetic;
  const PerAxis center = format_.centers_facets ? origin_ : PerAxis{};
  Facet facet{};
  double size = 0, spread = 0, leeway = 0, underflow = 0;
  for (int a = 0; a < n; ++a) {
    facet.normal[a] = arithmetic.Round(frame_.gradient(i)[a]);
    const double weight = std::abs(facet.normal[a]);
    size += weight * Distance(center, a);
    spread += weight * frame_.extent()[a];
    leeway += weight * format_.leeway().At(a, frame_.magnitude()[a]);
    underflow += (weight + 2) * arithmetic.underflow();
  }
  std::array<double, kMaxCorners> heights{};
  for (int j = 0; j <= n; ++j) {
    for (int a = 0; a < n; ++a) heights[j] += facet.normal[a] * (frame_.vertex(j)[a] - center[a]);
  }
  const double bottom = *std::min_element(heights.begin(), heights.begin() + n + 1);
  double deviation = 0;
  for (int j = 0; j <= n; ++j) {
    deviation = std::max(deviation, std::abs(heights[j] - bottom - (j == i)));
  }
  const double here = kDouble.Gamma(n + 3) * (size + 1);
  const double in_file = arithmetic.Gamma(n + 1) * (size + leeway) + underflow;
  facet.limit = arithmetic.RoundDown(bottom - (here + in_file + leeway));
  facet.fixed = (bottom - facet.limit) + in_file + deviation + here;
  facet.growth = 2 * (deviation + here) + arithmetic.Gamma(n + 1) * spread;
  return facet;
}

Piece::Output Piece::output(int j) const {
  Output output{.value = map_.values[size_t{frame_.id(0)} * map_.outputs + j]};
  for (int a = 0; a < frame_.dimension(); ++a) {
    output.slopes[a] = format_.arithmetic.Round(frame_.Slope(map_, j, a));
    output.value += output.slopes[a] * (origin_[a] - frame_.vertex(0)[a]);
  }
  output.value = format_.arithmetic.Round(output.value);
  return output;
}

void Piece::Bound(Miss& miss) const {
  const int n = frame_.dimension();
  const Arithmetic& arithmetic = format_.arithmetic;
  double fixed = 0, growth = 0;
  for (int i = 0; i <= n; ++i) {
    const Facet side = facet(i);
    Raise(fixed, side.fixed);
    Raise(growth, side.growth);
  }
  const double overshoot = frame_.Overshoot(fixed, growth);
  PerAxis beyond, distance;
  for (int a = 0; a < n; ++a) {
    beyond[a] = overshoot * frame_.extent()[a];
    distance[a] = Distance(origin_, a) + beyond[a];
    miss.reach[a] = beyond[a] + format_.shift.At(a, frame_.magnitude()[a] + beyond[a]);
  }
  for (int j = 0; j < map_.outputs; ++j) {
    const Output affine = output(j);
    double misfit = 0;  // Of the stored affine map, on the simplex.
    for (int i = 0; i <= n; ++i) {
      double gap = affine.value - map_.values[size_t{frame_.id(i)} * map_.outputs + j];
      for (int a = 0; a < n; ++a) gap += affine.slopes[a] * (frame_.vertex(i)[a] - origin_[a]);
      Raise(misfit, std::abs(gap));
    }
    double rise = 0, extrapolation = 0;
    for (int a = 0; a < n; ++a) {
      const double slope = std::abs(affine.slopes[a]);
      rise += slope * distance[a];
      extrapolation += slope * beyond[a] + (slope + 2) * arithmetic.underflow();
    }
    const double size = arithmetic.RoundUp(std::abs(affine.value) + rise);  // Infinite on overflow.
    miss.value[j] = misfit + kDouble.Gamma(n + 2) * (size + frame_.Peak(map_, j)) + extrapolation +
                    arithmetic.Gamma(n + 2) * size;
  }
}

absl::StatusOr<ForwardBounds> BoundPieces(const Network& network, const PieceFormat& format,
                                          const Interrupt& interrupt) {
  return BoundForwardError(
      network, format.arithmetic, interrupt,
      [&](const Frame& frame, Miss& miss) { Piece(network.map(), frame, format).Bound(miss); });
}

}  // namespace simplexnet::exports
