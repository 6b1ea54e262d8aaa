#include "core/enclosure/grid_scan.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace simplexnet {
namespace {

// A place's value is a sum of up to 64 values and 6 tilts. Each weight has up to 24 roundings, so
// all of them stay below this share of the sum of the terms' sizes.
constexpr double kRounding = 0x1p-46;
// Above the underflow of all of those operations, before later factors enlarge it.
constexpr double kUnderflow = 0x1p-1000;
// Above the rounding of a point on an edge, relative to the larger end.
constexpr double kEdgeRounding = 0x1p-48;

constexpr Interval kNothing = {HUGE_VAL, -HUGE_VAL};

using Sides = std::array<Interval, kMaxTableAxes>;

// A block of values that the remaining axes index, and its weight.
struct Term {
  const double* values;
  double weight;
};

// The tilt so far, and the sum of its terms' sizes.
struct Tilt {
  double sum = 0, size = 0;
};

class Scan {
 public:
  Scan(const Grid& grid, unsigned differenced) : grid_(grid), differenced_(differenced) {}

  void Restrict(std::span<const ArgumentBox> corners, std::span<const double> tilt,
                std::span<const double> origin) {
    corner_count_ = static_cast<int>(corners.size());
    for (int a = 0; a < grid_.dimension(); ++a) {
      tilt_[a] = tilt[a];
      origin_[a] = origin[a];
      for (int i = 0; i < corner_count_; ++i) {
        const Interval x = corners[i][a];
        corners_[i][a] = x.lo;
        blur_[a] = std::max(blur_[a], x.width() + kEdgeRounding * x.magnitude() + kUnderflow);
      }
    }
  }

  Interval Run(std::span<const Interval> box) {
    Sides sides;
    std::copy_n(box.begin(), grid_.dimension(), sides.begin());
    const Term all = {grid_.values.data(), 1};
    Along(0, sides, {&all, 1}, {});
    double underflow = kUnderflow * (1 + grid_.range.magnitude());
    for (int a = 0; a < grid_.dimension(); ++a) {
      if ((differenced_ >> a & 1) != 0) underflow *= 1 + 1 / grid_.least_steps[a];
    }
    return found_.empty() ? Interval::Whole() : found_ + Interval{-underflow, underflow};
  }

  Interval read() const { return read_; }  // The hull of the values that had any weight.

 private:
  // Visits each place on one axis, and goes on to the next axis from there.
  void Along(int axis, const Sides& box, std::span<const Term> terms, Tilt tilt) {
    const double* nodes = grid_.axes[axis].data();
    const auto [lo, hi] = box[axis];
    const int first = grid_.CellAbove(axis, lo);
    const int last = hi <= nodes[first + 1] ? first : grid_.CellBelow(axis, hi);
    const size_t stride = grid_.strides[axis];
    const bool innermost = axis + 1 == grid_.dimension();

    // The place has these weights on node i and the next. Between `before` and `after` it counts.
    const auto visit = [&](int i, int count, std::array<double, 2> weights, double x, double before,
                           double after) {
      const double step = tilt_[axis] * (x - origin_[axis]);
      const Tilt further = {tilt.sum + step, tilt.size + std::abs(step)};
      if (innermost) return Add(terms, i, count, weights, further);
      std::array<Term, 1 << (kMaxTableAxes - 1)> next;
      size_t size = 0;
      for (const Term& term : terms) {
        for (int k = 0; k < count; ++k)
          next[size++] = {term.values + (i + k) * stride, term.weight * weights[k]};
      }
      Sides rest = box;
      if (corner_count_ > 0 && first < last && !Narrow(axis, {before, after}, rest)) return;
      Along(axis + 1, rest, {next.data(), size}, further);
    };
    const auto visit_end = [&](int i, double x, double before, double after) {
      if (x == nodes[i] || x == nodes[i + 1]) {
        return visit(x == nodes[i] ? i : i + 1, 1, {1, 0}, x, before, after);
      }
      const double step = nodes[i + 1] - nodes[i];
      visit(i, 2, {(nodes[i + 1] - x) / step, (x - nodes[i]) / step}, x, before, after);
    };

    if ((differenced_ >> axis & 1) != 0) {
      for (int i = first; i <= last; ++i) {
        const double weight = 1 / (nodes[i + 1] - nodes[i]);
        visit(i, 2, {-weight, weight}, lo, lo, hi);
      }
      return;
    }
    visit_end(first, lo, lo, nodes[first + 1]);
    for (int i = first + 1; i <= last; ++i)
      visit(i, 1, {1, 0}, nodes[i], nodes[i - 1], nodes[i + 1]);
    if (lo < hi) visit_end(last, hi, nodes[last], hi);
  }

  void Add(std::span<const Term> terms, int i, int count, std::array<double, 2> weights,
           Tilt tilt) {
    double sum = -tilt.sum, size = tilt.size;
    for (const Term& term : terms) {
      for (int k = 0; k < count; ++k) {
        const double value = term.values[i + k], part = term.weight * weights[k] * value;
        sum += part;
        size += std::abs(part);
        read_ = Hull(read_, {value, value});
      }
    }
    found_ = Hull(found_, {sum - kRounding * size, sum + kRounding * size});
  }

  // Cuts the later axes of `box` to the part of the corners' hull that is in a slab on `axis`. Its
  // extremes are on the edges between corners. False if nothing is left.
  bool Narrow(int axis, Interval slab, Sides& box) const {
    slab += Interval{-blur_[axis], blur_[axis]};
    Sides reach;
    reach.fill(kNothing);
    for (int j = 1; j < corner_count_; ++j) {
      for (int i = 0; i < j; ++i) {
        const auto &p = corners_[i], &q = corners_[j];
        const Interval part =
            Intersect(slab, {std::min(p[axis], q[axis]), std::max(p[axis], q[axis])});
        if (part.empty()) continue;
        const double length = q[axis] - p[axis];
        const double from = length == 0 ? 0 : (part.lo - p[axis]) / length;
        const double to = length == 0 ? 1 : (part.hi - p[axis]) / length;
        for (int b = axis + 1; b < grid_.dimension(); ++b) {
          const double start = p[b] + from * (q[b] - p[b]), end = p[b] + to * (q[b] - p[b]);
          reach[b] = Hull(reach[b], {std::min(start, end), std::max(start, end)});
        }
      }
    }
    for (int b = axis + 1; b < grid_.dimension(); ++b) {
      if (reach[b].empty()) return false;
      box[b] = Intersect(box[b], reach[b] + Interval{-blur_[b], blur_[b]});
      if (box[b].empty()) return false;
    }
    return true;
  }

  const Grid& grid_;
  unsigned differenced_;
  int corner_count_ = 0;
  std::array<std::array<double, kMaxTableAxes>, kMaxCorners> corners_;
  std::array<double, kMaxTableAxes> tilt_ = {}, origin_ = {};
  std::array<double, kMaxTableAxes> blur_ = {};  // How far the hull may be from that of corners_.
  Interval found_ = kNothing, read_ = kNothing;
};

}  // namespace

double ScanCost(const Grid& grid, std::span<const Interval> box) {
  double cost = 1;
  for (int a = 0; a < grid.dimension(); ++a) {
    if (box[a].lo < box[a].hi)
      cost *= grid.CellBelow(a, box[a].hi) - grid.CellAbove(a, box[a].lo) + 2;
  }
  return cost;
}

Interval ScanRange(const Grid& grid, std::span<const Interval> box) {
  Scan scan(grid, 0);
  const Interval found = scan.Run(box);
  return Intersect(found, scan.read());
}

Interval ScanDerivative(const Grid& grid, std::span<const Interval> box, unsigned axes) {
  return Scan(grid, axes).Run(box);
}

Interval ScanHull(const Grid& grid, std::span<const Interval> box,
                  std::span<const ArgumentBox> corners, std::span<const double> tilt,
                  std::span<const double> origin) {
  Scan scan(grid, 0);
  scan.Restrict(corners, tilt, origin);
  return scan.Run(box);
}

}  // namespace simplexnet
