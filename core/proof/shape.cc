#include "core/proof/shape.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/enclosure/encloser.h"
#include "core/formula/graph.h"
#include "core/network/frame.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

using Stretch = Shape::Stretch;

// Bisection stops at this share of the place, or near 0 at the second share of the domain.
constexpr double kFinest = 0x1p-44, kFinestAtZero = 0x1p-200;
// It also stops where the slope's sign is lost in rounding, and the output changes by less than
// this share of the tolerance, beside a few widths of its enclosure at a point.
constexpr double kNegligibleChange = 0x1p-16, kRoundings = 4;
// Some seconds of work, and for each node of a table enough to close in on its kink. Far fewer
// cells in a row may stay open: those come of a formula whose slope has no enclosure.
constexpr int64_t kMostCells = 1 << 22, kCellsPerNode = 128, kMostOpenCells = 1 << 14;

bool Holds(const Region& domain, std::span<const double> point) {
  const int n = static_cast<int>(point.size());
  const auto within = [&](const auto& side) {
    for (int a = 0; a < n; ++a) {
      if (!side(a).Contains(point[a])) return false;
    }
    return true;
  };
  if (const auto* box = std::get_if<Box>(&domain))
    return within([&](int a) { return Interval{box->lower[a], box->upper[a]}; });
  const auto& mesh = std::get<Complex>(domain);
  for (size_t s = 0; s < mesh.simplex_count(); ++s) {
    const Sides around = BoxAround(mesh, mesh.simplex(s));
    if (!within([&](int a) { return around[a]; })) continue;
    const ExactSimplex simplex(CornersOf(mesh, s), n);
    bool inside = !simplex.flat();
    for (int i = 0; inside && i <= n; ++i) inside = simplex.Weight(i, point.data()) >= 0;
    if (inside) return true;
  }
  return false;
}

// So that a kink in one output hides nothing of another.
Formula OutputOf(const Formula& formula, int output) {
  if (formula.outputs() == 1) return formula;
  TapeBuilder builder(1);
  const int node = builder.Copy(formula.tape())[formula.tape().outputs[output]];
  Tape tape = builder.Extract({&node, 1});
  tape.bounds = formula.tape().bounds;
  return Formula::OfTape(std::move(tape), formula.variables());
}

// Finds the stretches of one output, from left to right.
class Directions {
 public:
  Directions(const Task& task, int output, bool on_integers)
      : task_(task),
        on_integers_(on_integers),
        formula_(OutputOf(task.formula, output)),
        encloser_(formula_),
        tolerance_(task.tolerance.absolute[output % task.tolerance.absolute.size()]),
        domain_{std::get<Box>(task.domain).lower[0], std::get<Box>(task.domain).upper[0]} {}

  absl::StatusOr<std::vector<Stretch>> Find(const BuildOptions& options) && {
    int64_t cells_left = kMostCells;
    for (const Table& table : task_.formula.tables())
      cells_left += kCellsPerNode * std::ranges::max(table.shape());
    for (std::vector<Interval> waiting = {domain_}; !waiting.empty();) {
      const Interval cell = waiting.back();
      waiting.pop_back();
      if (cells_left % 64 == 0) SN_RETURN_IF_ERROR(options.Interrupted());
      if (--cells_left < 0 || open_cells_ > kMostOpenCells) {
        return Invalid("keep_shape cannot tell where the function rises and falls near ",
                       FormatPoint(task_.formula.variables(), std::array{cell.lo}, 6));
      }
      const std::optional<Interval> slope = SlopeOn(cell);
      if (slope && (slope->lo >= 0 || slope->hi <= 0)) {
        Close(cell.lo);
        Add(cell.hi, int{slope->hi > 0} - int{slope->lo < 0});
      } else if (on_integers_ && cell.hi - cell.lo <= 1) {
        Close(cell.lo);
        const Interval before = ValueAt(cell.lo), after = ValueAt(cell.hi);
        Add(cell.hi, int{after.lo > before.hi} - int{after.hi < before.lo});
      } else if (IsBeyondTelling(cell, slope)) {
        if (open_cells_++ == 0) open_from_ = cell.lo;
      } else {
        const double middle = on_integers_ ? std::floor(cell.mid()) : cell.mid();
        waiting.insert(waiting.end(), {{middle, cell.hi}, {cell.lo, middle}});
      }
    }
    Close(domain_.hi);
    stretches_.back().end = domain_.hi;
    return std::move(stretches_);
  }

 private:
  Interval ValueAt(double x) {
    const Interval point = Interval::Point(x);
    Interval value;
    return encloser_.Values({&point, 1}, {&value, 1}).defined() ? value : Interval::Whole();
  }

  // Empty unless the output is smooth on the cell. It is then analytic, so it is constant on a part
  // only if it is on the whole.
  std::optional<Interval> SlopeOn(Interval cell) {
    const Interval middle = Interval::Point(cell.mid());
    Interval value, slope, bend, at_middle;
    if (!encloser_.Gradients({&cell, 1}, {&value, 1}, {&slope, 1})) return std::nullopt;
    if (slope.lo >= 0 || slope.hi <= 0 || cell == middle ||
        !encloser_.Hessians({&cell, 1}, {&value, 1}, {&bend, 1}) ||
        !encloser_.Gradients({&middle, 1}, {&value, 1}, {&at_middle, 1})) {
      return slope;
    }
    // f'(x) = f'(c) + f''(z) (x - c), for some z of the cell.
    return Intersect(slope, at_middle + bend * (cell - middle));
  }

  bool IsBeyondTelling(Interval cell, std::optional<Interval> slope) {
    const double middle = cell.mid();
    if (middle == cell.lo || middle == cell.hi ||
        cell.width() <= std::max(kFinest * cell.magnitude(), kFinestAtZero * domain_.width())) {
      return true;
    }
    const auto is_lost = [&](double x) {
      return SlopeOn(Interval::Point(x)).value_or(Interval::Whole()).Contains(0.0);
    };
    const Interval centre = Interval::Point(middle);
    Interval value, rounding;
    if (!is_lost(middle) || !is_lost(cell.lo) || !is_lost(cell.hi) ||
        !encloser_.Values({&cell, 1}, {&value, 1}).defined() ||
        !encloser_.Values({&centre, 1}, {&rounding, 1}).defined()) {
      return false;
    }
    const double change = slope ? slope->magnitude() * cell.width() : value.width();
    return change <=
           kRoundings * rounding.width() +
               kNegligibleChange * (tolerance_ + task_.tolerance.relative * value.mignitude());
  }

  // Ends the cells whose direction is open at x.
  void Close(double x) {
    if (std::exchange(open_cells_, 0) == 0) return;
    const Interval open = {open_from_, x};
    if (on_integers_ || open.width() > Shape::kResolution * domain_.width()) return Add(x, 0);
    if (!stretches_.empty()) stretches_.back().end = open.mid();
  }

  void Add(double end, int direction) {
    if (!stretches_.empty() && stretches_.back().direction == direction) stretches_.pop_back();
    stretches_.push_back({end, direction});
  }

  const Task& task_;
  bool on_integers_;
  Formula formula_;
  Encloser encloser_;
  double tolerance_;
  Interval domain_;
  std::vector<Stretch> stretches_;
  int64_t open_cells_ = 0;  // Since the last stretch.
  double open_from_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Interval>> Shape::RangesAt(const Task& task,
                                                      std::span<const double> points,
                                                      const BuildOptions& options) {
  const size_t n = task.formula.inputs(), m = task.formula.outputs();
  Encloser encloser(task.formula);
  std::vector<Interval> ranges(m, {HUGE_VAL, -HUGE_VAL}), values(m), place(n);
  for (; !points.empty(); points = points.subspan(n)) {
    SN_RETURN_IF_ERROR(options.Interrupted());
    std::ranges::transform(points.first(n), place.begin(), Interval::Point);
    if (!Holds(task.domain, points.first(n)) || !encloser.Values(place, values).defined()) continue;
    for (size_t j = 0; j < m; ++j) {
      ranges[j] = {std::min(ranges[j].lo, values[j].hi), std::max(ranges[j].hi, values[j].lo)};
    }
  }
  for (Interval& range : ranges) {
    if (!range.finite()) return Invalid("keep_shape found no point with a proven value");
    if (range.empty()) range = Interval::Point(Interval{range.hi, range.lo}.mid());
  }
  return ranges;
}

absl::StatusOr<Shape> Shape::Prove(const Task& task, std::span<const double> points,
                                   const BuildOptions& options, bool on_integers) {
  Shape shape;
  SN_ASSIGN_OR_RETURN(shape.ranges_, RangesAt(task, points, options));
  for (int j = 0; j < task.formula.outputs() && task.formula.inputs() == 1; ++j) {
    SN_ASSIGN_OR_RETURN(shape.stretches_.emplace_back(),
                        Directions(task, j, on_integers).Find(options));
  }
  return shape;
}

bool Shape::IsKeptBy(const PiecewiseLinear& map) const {
  const size_t m = ranges_.size();
  for (size_t at = 0; at < map.values.size(); ++at) {
    if (!ranges_[at % m].Contains(map.values[at])) return false;
  }
  const std::vector<double>& xs = map.mesh.vertices;
  for (size_t j = 0; j < stretches_.size(); ++j) {
    for (size_t s = 0; s < map.mesh.simplex_count(); ++s) {
      VertexId from = map.mesh.simplex(s)[0], to = map.mesh.simplex(s)[1];
      if (xs[from] > xs[to]) std::swap(from, to);
      const double rise = map.values[to * m + j] - map.values[from * m + j];
      if (rise == 0) continue;
      const auto stretch = std::ranges::upper_bound(stretches_[j], xs[from], {}, &Stretch::end);
      if (stretch == stretches_[j].end() || xs[to] > stretch->end ||
          !(stretch->direction * rise > 0)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace simplexnet
