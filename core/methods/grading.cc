#include "core/methods/grading.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/mesh/geometry.h"
#include "core/methods/draws.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr int kKeptOutputs = 3;

// Fitted to the shares of x * y, whose error grows by a fifth when its limit doubles in a cell.
constexpr double kVariationCost = 0.3, kMostVariationCost = 1e3;

// Slabs share a measurement while their widths are within this ratio, up to a share of the axis.
constexpr double kAlikeWidths = 1.1;
constexpr uint32_t kLeastRuns = 48;

// An outlier's load passes this, and this multiple of the median's.
constexpr double kOutlyingLoad = 0.9, kOutlyingRatio = 1.6;
constexpr double kUpperQuartile = 0.75;
constexpr double kNearFace = 0.25;  // Where a slab at a face of the box is cut.

double Quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<int>(share * values.size());
  std::ranges::nth_element(values, place);
  return *place;
}

// The places of a cell's samples, in the unit cube: its centre, four more points on each axis
// through that, and four corners of the square on each pair of axes.
std::vector<Coordinates> Stencil(int n) {
  Coordinates centre;
  centre.fill(0.5);
  std::vector<Coordinates> stencil = {centre};
  for (int b = 0; b < n; ++b) {
    for (int a = 0; a <= b; ++a) {
      for (int i = 0; i < 4; ++i) {
        Coordinates& point = stencil.emplace_back(centre);
        constexpr double kAlong[] = {0, 0.25, 0.75, 1};
        point[a] = i % 2;
        point[b] = a == b ? kAlong[i] : i >> 1;
      }
    }
  }
  return stencil;
}

// The Hessian from one output's values on the stencil, which lie `stride` apart. The quarter points
// see a root at a face, and a step at the centre.
void Differences(const double* values, size_t stride, int n, double* hessian) {
  const double centre = values[0];
  for (int b = 0; b < n; ++b) {
    for (int a = 0; a <= b; ++a) {
      std::array<double, 4> y;
      for (double& value : y) value = *(values += stride);
      double entry = y[0] - y[1] - y[2] + y[3];
      if (a == b) {
        entry =
            std::ranges::max({4 * (y[0] + y[3] - 2 * centre), (3 * y[0] + y[3] - 4 * y[1]) * 8 / 3,
                              (y[0] + 3 * y[3] - 4 * y[2]) * 8 / 3},
                             {}, [](double h) { return std::abs(h); });
      }
      *hessian++ = std::isfinite(entry) ? entry : 0;
    }
  }
}

// Cells through which lines run, spread evenly along each axis.
std::vector<Coordinates> LineCells(const Lattice& lattice, int axis, int most) {
  const int lines = std::min<double>(most, CellCount(lattice.cells) / lattice.cells[axis]);
  std::vector<Coordinates> cells(lines);
  Draws draws;
  for (int a = 0; a < lattice.box.dimension(); ++a) {
    for (int i = 0; i < lines; ++i) {
      cells[i][a] = std::floor((i + 0.5) / lines * lattice.cells[a]);
      std::swap(cells[i][a], cells[static_cast<int>(draws.Next() * (i + 1))][a]);
    }
  }
  return cells;
}

std::vector<Slabs> RunsOf(const Lattice& lattice, int axis) {
  std::vector<Slabs> runs = {{}};
  const uint32_t cells = lattice.cells[axis];
  for (uint32_t cell = 1; cell < cells; ++cell) {
    const double ratio = lattice.Width(axis, cell) / lattice.Width(axis, runs.back().first);
    if (runs.back().count < cells / kLeastRuns && std::max(ratio, 1 / ratio) < kAlikeWidths) {
      ++runs.back().count;
    } else {
      runs.push_back({cell});
    }
  }
  return runs;
}

// How much more of the limit an error takes than it would if the limit stayed as at the centre.
double VariationFactor(double variation) {
  return std::min(1 + kVariationCost * variation, kMostVariationCost);
}

// Into how many cells each of these is best divided along the axis.
double BestDivision(const Slabs& slabs, int axis, const CellModel& model) {
  const auto cost = [&](double division) {
    CellModel::Divisions divisions;
    divisions.fill(1);
    divisions[axis] = division;
    double sum = 0;
    for (const Slabs::Cell& cell : slabs.cells) {
      CellModel::Loads loads = model.LoadsOf(cell.hessians, divisions);
      const double factor =
          VariationFactor(cell.variation[axis] / division) / VariationFactor(cell.variation[axis]);
      for (double& load : loads) load *= factor;
      sum += model.ChargedGrowth(loads);
    }
    return sum * division;
  };
  double best = 1, least = cost(best);
  for (const double factor : {3.0, 1.7, 1.3, 1.14, 1.07, 1.03}) {
    for (const double division : {best / factor, best * factor}) {
      const double other = cost(division);
      if (!(other < least)) continue;
      least = other;
      best = division;
      break;
    }
  }
  return best;
}

}  // namespace

absl::StatusOr<std::vector<Slabs>> MeasureSlabs(const Lattice& lattice, int axis, int lines,
                                                const Allowance& allowance, SampleFunction sample) {
  const int n = lattice.box.dimension();
  const size_t m = allowance.outputs(), entries = EdgeCount(n);
  const std::vector<Coordinates> stencil = Stencil(n);
  const std::vector<Coordinates> line_cells = LineCells(lattice, axis, lines);
  std::vector<Slabs> runs = RunsOf(lattice, axis);
  std::vector<double> points(runs.size() * line_cells.size() * stencil.size() * n);
  double* point = points.data();
  for (const Slabs& run : runs) {
    for (Coordinates cell : line_cells) {
      cell[axis] = run.first + run.count / 2;  // NOLINT(bugprone-integer-division)
      Sides sides;
      for (int a = 0; a < n; ++a)
        sides[a] = {lattice.ToReal(a, cell[a]), lattice.ToReal(a, cell[a] + 1)};
      for (const Coordinates& share : stencil) {
        for (int a = 0; a < n; ++a) {
          *point++ = std::min(sides[a].hi, sides[a].lo + share[a] * (sides[a].hi - sides[a].lo));
        }
      }
    }
  }
  std::vector<double> values(points.size() / n * m), hessians(m * entries);
  SN_RETURN_IF_ERROR(sample(points, values));

  std::vector<Interval> value(m);
  std::vector<double> limits(allowance.groups()), lower(limits), upper(limits);
  const auto limits_at = [&](const double* y, std::span<double> result) {
    for (size_t k = 0; k < m; ++k) value[k] = Interval::Point(std::isfinite(y[k]) ? y[k] : 0);
    allowance.Limits(value, result);
  };
  const double* cell = values.data();
  for (Slabs& run : runs) {
    for (size_t line = 0; line < line_cells.size(); ++line, cell += stencil.size() * m) {
      for (size_t k = 0; k < m; ++k) Differences(cell + k, m, n, &hessians[k * entries]);
      limits_at(cell, limits);
      Coordinates variation = {};
      for (int a = 0; a < n && allowance.relative(); ++a) {
        limits_at(cell + (1 + 4 * SymmetricIndex(a, a)) * m, lower);
        limits_at(cell + (4 + 4 * SymmetricIndex(a, a)) * m, upper);
        for (size_t g = 0; g < limits.size(); ++g) {
          const double change =
              std::abs(upper[g] - lower[g]) / std::sqrt(upper[g]) / std::sqrt(lower[g]);
          variation[a] = std::max(variation[a], change);
        }
        for (double& limit : limits) limit /= VariationFactor(variation[a]);
      }
      run.cells.push_back({LeadingHessians(hessians, limits, allowance), variation});
    }
  }
  return runs;
}

Spacing BestSpacing(const Lattice& lattice, int axis, std::span<const Slabs> slabs,
                    const CellModel& model) {
  std::vector<double> faces = {lattice.box.lower[axis]}, cells;
  for (const Slabs& run : slabs) {
    faces.push_back(lattice.ToReal(axis, run.first + run.count));
    cells.push_back(run.count * BestDivision(run, axis, model));
  }
  return {faces, cells};
}

std::vector<double> KnotsAtOutliers(const Lattice& lattice, int axis, std::span<const Slabs> slabs,
                                    const CellModel& model) {
  // Of the error along the axis alone, on most lines.
  CellModel::Divisions divisions;
  divisions.fill(HUGE_VAL);
  divisions[axis] = 1;
  std::vector<double> loads, of_lines;
  for (const Slabs& run : slabs) {
    of_lines.clear();
    for (const Slabs::Cell& cell : run.cells)
      of_lines.push_back(model.LoadsOf(cell.hessians, divisions)[0]);
    loads.push_back(Quantile(of_lines, kUpperQuartile));
  }
  const double most = std::max(kOutlyingLoad, kOutlyingRatio * Quantile(loads, 0.5));
  std::vector<double> knots = lattice.knots[axis];
  const double length = knots.back() - knots.front();
  for (size_t i = slabs.size(); i-- > 0;) {
    const uint32_t cell = slabs[i].first;
    if (slabs[i].count > 1 || !(loads[i] > most)) continue;
    const double share = slabs.size() == 1
                             ? 0.5
                             : (i == 0 ? kNearFace : (i + 1 == slabs.size() ? 1 - kNearFace : 0.5));
    const double from = knots[cell], to = knots[cell + 1];
    if (kNearFace * (to - from) < Spacing::Narrowest(length, from, to)) continue;
    knots.insert(knots.begin() + cell + 1, from + share * (to - from));
  }
  return knots;
}

void SetKnots(Lattice& lattice, int axis, std::vector<double> knots) {
  lattice.cells[axis] = knots.size() - 1;
  lattice.knots[axis] = std::move(knots);
}

std::vector<double> LeadingHessians(std::span<const double> hessians,
                                    std::span<const double> limits, const Allowance& allowance) {
  const int m = allowance.outputs(), group_size = allowance.group_size();
  const size_t entries = hessians.size() / m;
  const auto entry = [&](int k, size_t e) {
    const double h = hessians[k * entries + e];
    return h == 0 ? 0 : std::clamp(h / limits[k / group_size], -1e100, 1e100);
  };
  std::array<std::pair<double, int>, kMaxOutputs> sizes;
  double all = 0, kept = 0;
  for (int k = 0; k < m; ++k) {
    sizes[k] = {0, k};
    for (size_t e = 0; e < entries; ++e) sizes[k].first += entry(k, e) * entry(k, e);
    all += sizes[k].first;
  }
  const int count = std::min(m, kKeptOutputs);
  std::sort(sizes.begin(), sizes.begin() + m, std::greater());
  for (int i = 0; i < count; ++i) kept += sizes[i].first;
  const double scale = group_size > 1 && kept > 0 ? std::sqrt(all / kept) : 1;
  std::vector<double> leading;
  leading.reserve(count * entries);
  for (int i = 0; i < count; ++i) {
    for (size_t e = 0; e < entries; ++e) leading.push_back(scale * entry(sizes[i].second, e));
  }
  return leading;
}

}  // namespace simplexnet
