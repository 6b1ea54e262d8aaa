#include "core/proof/exports/shares.h"

#include <algorithm>
#include <cmath>

#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

std::span<const double> GroupOf(const Tolerance& tolerance, std::span<const double> all, int j) {
  return tolerance.absolute.size() == 1 ? all : all.subspan(j, 1);
}

double AbsoluteOf(const Tolerance& tolerance, int j) {
  return tolerance.absolute[tolerance.absolute.size() == 1 ? 0 : j];
}

double Norm(std::span<const double> entries) {
  double norm = 0;
  for (const double entry : entries) norm = std::hypot(norm, entry);
  return norm;
}

// With limit = absolute + relative |f| and |f| >= |N| - limit, the limit is at least
// (absolute + relative |N|) / (1 + relative).
void DivideByTolerance(const Promise& network, const Frame& frame, PerOutput& error) {
  const PiecewiseLinear& map = network.graph.map();
  const Tolerance& tolerance = network.tolerance;
  PerOutput least;
  for (int j = 0; j < map.outputs; ++j) {
    double lowest = kUnbounded, highest = -kUnbounded;
    for (int i = 0; i <= frame.dimension(); ++i) {
      const double value = map.values[size_t{frame.id(i)} * map.outputs + j];
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
    least[j] = std::max(0.0, std::max(lowest, -highest) - error[j]);
  }
  double size = 0;
  for (int j = 0; j < map.outputs; ++j) {
    if (j == 0 || tolerance.absolute.size() > 1) {
      size = Norm(GroupOf(tolerance, std::span(least).first(map.outputs), j));
    }
    const double absolute = AbsoluteOf(tolerance, j);
    error[j] *= kShareOutward / std::max(absolute, (absolute + tolerance.relative * size) /
                                                       (1 + tolerance.relative));
  }
}

}  // namespace simplexnet::exports
