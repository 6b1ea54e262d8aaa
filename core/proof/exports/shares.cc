#include "core/proof/exports/shares.h"

#include <algorithm>
#include <cmath>

#include "core/proof/exports/arithmetic.h"
#include "core/proof/exports/ranges.h"

namespace simplexnet::exports {
namespace {

// With limit = absolute + relative |f| and |f| >= |N| - limit, the limit is at least
// (absolute + relative |N|) / (1 + relative).
void DivideByLeast(const Tolerance& tolerance, std::span<const Interval> ranges,
                   std::span<double> error) {
  const int m = static_cast<int>(error.size());
  PerOutput least;
  for (int j = 0; j < m; ++j) least[j] = std::max(0.0, ranges[j].mignitude() - error[j]);
  double size = 0;
  for (int j = 0; j < m; ++j) {
    if (j == 0 || tolerance.absolute.size() > 1) {
      size = Norm(GroupOf(tolerance, std::span(least).first(m), j));
    }
    const double absolute = AbsoluteOf(tolerance, j);
    error[j] *= kShareOutward / std::max(absolute, (absolute + tolerance.relative * size) /
                                                       (1 + tolerance.relative));
  }
}

}  // namespace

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

void DivideByTolerance(const Promise& network, const Frame& frame, PerOutput& error) {
  const PiecewiseLinear& map = network.graph.map();
  std::array<Interval, kMaxOutputs> ranges;
  for (int j = 0; j < map.outputs; ++j) {
    for (int i = 0; i <= frame.dimension(); ++i) {
      const Interval value = Interval::Point(map.values[size_t{frame.id(i)} * map.outputs + j]);
      ranges[j] = i == 0 ? value : Hull(ranges[j], value);
    }
  }
  DivideByLeast(network.tolerance, ranges, std::span(error).first(map.outputs));
}

std::vector<double> SharesOfLeastTolerance(const Promise& network, std::vector<double> errors) {
  DivideByLeast(network.tolerance, OutputRanges(network.graph), errors);
  return errors;
}

}  // namespace simplexnet::exports
