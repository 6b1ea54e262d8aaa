#include "core/enclosure/table_call.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/enclosure/grid_scan.h"

namespace simplexnet {
namespace {

// A scan of more places would take milliseconds. What holds for the whole table serves instead.
constexpr double kMostScanned = 1 << 18;
// Across more places than this, the slopes vary too much to bound the gap better than a scan does.
constexpr double kMostForSlopes = 256;
// A simplex that passes a node by less than this share of its width, or by this many times the
// rounding of its corners, counts as ending there.
constexpr double kSliverShare = 0x1p-36, kSliverRoundings = 8;

using Vector = std::array<double, kMaxTableAxes>;

Interval Around(double radius) { return {-radius, radius}; }

// How far x reaches beyond `inside`.
double Overhang(Interval x, Interval inside) {
  return std::max({0.0, AddUp(inside.lo, -x.lo), AddUp(x.hi, -inside.hi)});
}

// The slopes of an affine function that agrees with the values along the longest edges. Any would
// do for the proof.
Vector FitSlopes(const ArgumentForms& u, int d) {
  constexpr double kShortest = 1e-12;  // Squared, in units of the hull: rounding is below it.
  struct Edge {
    Vector step = {};
    double rise = 0;
  };
  const auto dot = [d](const Edge& p, const Edge& q) {
    double sum = 0;
    for (int a = 0; a < d; ++a) sum += p.step[a] * q.step[a];
    return sum;
  };
  Vector scale = {}, slopes = {};
  for (int a = 0; a < d; ++a) {
    const double width = u.hull[a].hi - u.hull[a].lo;
    if (width > kSliverShare * u.hull[a].magnitude()) scale[a] = 1 / width;
  }
  std::array<Edge, kMaxEdges> storage;
  const std::span<Edge> edges = std::span(storage).first(EdgeCount(u.corner_count - 1));
  for (int j = 1; j < u.corner_count; ++j) {
    for (int i = 0; i < j; ++i) {
      Edge& edge = edges[EdgeIndex(i, j)];
      for (int a = 0; a < d; ++a)
        edge.step[a] = (u.corners[j][a].lo - u.corners[i][a].lo) * scale[a];
      edge.rise = u.values[j].lo - u.values[i].lo;
    }
  }
  // Gram and Schmidt's method.
  for (int round = 0; round < d; ++round) {
    const Edge longest = std::ranges::max(edges, {}, [&](const Edge& e) { return dot(e, e); });
    const double square = dot(longest, longest);
    if (!(square > kShortest)) break;
    for (int a = 0; a < d; ++a) slopes[a] += longest.rise / square * longest.step[a] * scale[a];
    for (Edge& edge : edges) {
      const double share = dot(edge, longest) / square;
      for (int a = 0; a < d; ++a) edge.step[a] -= share * longest.step[a];
      edge.rise -= share * longest.rise;
    }
  }
  // A scan must not overflow.
  for (double& slope : slopes) slope = std::abs(slope) < kLargestInTable ? slope : 0;
  return slopes;
}

// Beyond the grid, T stands for its value at the nearest point.
class TableCall final : public Call {
 public:
  explicit TableCall(std::shared_ptr<const Grid> grid)
      : Call(grid->dimension()), grid_(std::move(grid)), d_(grid_->dimension()) {
    for (int a = 0; a < d_; ++a)
      domains_[a] = {.name = grid_->descriptions[a], .domain = grid_->extent(a)};
  }

  double Sample(std::span<const double> x, std::span<double> gradient, bool clamp) const override {
    std::array<double, 1 << kMaxTableAxes> corners;
    Vector shares, steps;
    size_t start = 0;
    for (int a = 0; a < d_; ++a) {
      const Interval extent = grid_->extent(a);
      const double inside = std::clamp(x[a], extent.lo, extent.hi);
      if (clamp ? std::isnan(inside) : inside != x[a])
        return std::numeric_limits<double>::quiet_NaN();
      const int cell = grid_->CellAbove(a, inside);
      steps[a] = grid_->axes[a][cell + 1] - grid_->axes[a][cell];
      shares[a] = (inside - grid_->axes[a][cell]) / steps[a];
      start += cell * grid_->strides[a];
    }
    // The value, or the derivative along an axis.
    const auto blend = [&](int differenced) {
      for (int corner = 0; corner < 1 << d_; ++corner) {
        size_t place = start;
        for (int a = 0; a < d_; ++a) place += (corner >> a & 1) * grid_->strides[a];
        corners[corner] = grid_->values[place];
      }
      for (int a = d_ - 1; a >= 0; --a) {
        for (int corner = 0; corner < 1 << a; ++corner) {
          const double low = corners[corner], high = corners[corner + (1 << a)];
          corners[corner] =
              a == differenced ? (high - low) / steps[a] : (1 - shares[a]) * low + shares[a] * high;
        }
      }
      return corners[0];
    };
    for (size_t a = 0; a < gradient.size(); ++a) gradient[a] = blend(static_cast<int>(a));
    return blend(-1);
  }

  const Function* Domain(int argument) const override { return &domains_[argument]; }

  Interval Range(std::span<const Interval> box) const override {
    const ArgumentBox inside = Inside(box);
    return IsHuge(inside) ? grid_->range : ScanRange(*grid_, inside);
  }

  bool Derivatives(std::span<const Interval> box, std::span<Interval> gradient,
                   std::span<Interval> hessian) const override {
    for (int a = 0; a < d_; ++a) {
      if (!Cell(a, grid_->CellAbove(a, box[a].lo)).Contains(box[a])) return false;
    }
    for (int a = 0; a < d_; ++a) gradient[a] = ScanDerivative(*grid_, box, 1 << a);
    Hessian(box, hessian);
    return true;
  }

  bool Slopes(std::span<const Interval> box, std::span<Interval> gradient) const override {
    ArgumentBox span;
    std::ranges::copy(box, span.begin());
    CallForm form;
    SetSlopes(span, !IsHuge(Inside(box)), form);
    std::copy_n(form.slopes.begin(), d_, gradient.begin());
    return true;
  }

  // T(u) - T(Iu) is in slopes . e, as T is Lipschitz. The rest is the gap T(Iu) - sum l_i T(u_i).
  bool Form(const ArgumentForms& u, CallForm& form) const override {
    std::array<int, kMaxTableAxes> first, last;  // The cells that the corners' hull meets.
    bool one_cell = true;
    for (int a = 0; a < d_; ++a) {
      if (!(u.span[a].magnitude() < 2 * kLargestInTable)) return false;
      double sliver = std::max(kSliverShare * (u.hull[a].hi - u.hull[a].lo),
                               kSliverRoundings * 0x1p-52 * u.hull[a].magnitude());
      for (int i = 0; i < u.corner_count; ++i)
        sliver = std::max(sliver, kSliverRoundings * (u.corners[i][a].hi - u.corners[i][a].lo));
      const double middle = u.hull[a].mid();
      first[a] = grid_->CellAbove(a, std::min(u.hull[a].lo + sliver, middle));
      last[a] = std::max(first[a], grid_->CellBelow(a, std::max(u.hull[a].hi - sliver, middle)));
      one_cell &= first[a] == last[a];
    }
    const double cost = ScanCost(*grid_, Inside(u.span));
    SetSlopes(u.span, cost <= (one_cell || !u.affine ? kMostScanned : kMostForSlopes), form);
    if (one_cell) {
      InCell(u, first, form);
      return true;
    }
    // The gap is sum l_i (g_i - g) . (Iu - u_i) for slopes g_i and any fixed g, and the mean
    // distance of the u_i from Iu is at most half their width.
    for (int a = 0; a < d_; ++a) {
      const double radius = (form.slopes[a] - form.slopes[a].mid()).magnitude();
      form.rest += Around(MulUp(radius, MulUp(0.5, u.hull[a].width())));
    }
    form.rest = Intersect(form.rest, GapByScan(u));
    if (u.affine) form.cut = ChooseCut(u, first, last);
    return true;
  }

 private:
  Interval Cell(int axis, int cell) const {
    return {grid_->axes[axis][cell], grid_->axes[axis][cell + 1]};
  }

  ArgumentBox Inside(std::span<const Interval> box) const {
    ArgumentBox inside;
    for (int a = 0; a < d_; ++a) inside[a] = Clamp(box[a], grid_->extent(a));
    return inside;
  }

  bool IsHuge(const ArgumentBox& inside) const {
    return grid_->values.size() > kMostScanned && ScanCost(*grid_, inside) > kMostScanned;
  }

  // On a box within one cell.
  void Hessian(std::span<const Interval> box, std::span<Interval> hessian) const {
    for (int b = 0; b < d_; ++b) {
      hessian[SymmetricIndex(b, b)] = {0, 0};
      for (int a = 0; a < b; ++a)
        hessian[SymmetricIndex(a, b)] = ScanDerivative(*grid_, box, 1 << a | 1 << b);
    }
  }

  void SetSlopes(const ArgumentBox& span, bool scan, CallForm& form) const {
    const ArgumentBox inside = Inside(span);
    for (int a = 0; a < d_; ++a) {
      form.slopes[a] = scan ? ScanDerivative(*grid_, inside, 1 << a)
                            : Around(DivUp(grid_->range.width(), grid_->least_steps[a]));
      if (inside[a] != span[a]) form.slopes[a] = Hull(form.slopes[a], {0, 0});
    }
  }

  // Moves the corners into the cell, where T is smooth. That changes both terms of the gap by at
  // most the slopes times the move.
  void InCell(const ArgumentForms& u, std::span<const int> cell, CallForm& form) const {
    ArgumentForms moved = u;
    for (int a = 0; a < d_; ++a) {
      const Interval side = Cell(a, cell[a]);
      if (side.Contains(u.hull[a])) continue;
      form.rest += 2 * Around(MulUp(form.slopes[a].magnitude(), Overhang(u.hull[a], side)));
      moved.hull[a] = Clamp(u.hull[a], side);
      for (int i = 0; i < u.corner_count; ++i) moved.corners[i][a] = Clamp(u.corners[i][a], side);
    }
    std::array<Interval, EdgeCount(kMaxTableAxes)> hessian;
    Hessian(moved.hull, hessian);
    SetEdges(moved, hessian, form);
  }

  // An affine function has no gap, so that of T is the gap of T less one.
  Interval GapByScan(const ArgumentForms& u) const {
    const ArgumentBox inside = Inside(u.hull);
    if (IsHuge(inside)) return Around(grid_->range.width());
    const Vector tilt = FitSlopes(u, d_);
    Vector origin = {};
    for (int a = 0; a < d_; ++a) origin[a] = inside[a].mid();

    // The point of the grid that is nearest to Iu is within the overhang of it.
    std::array<ArgumentBox, kMaxCorners> corners;
    Interval at_corners = {HUGE_VAL, -HUGE_VAL}, beyond = {0, 0};
    for (int a = 0; a < d_; ++a) {
      const double overhang = Overhang(u.hull[a], inside[a]);
      beyond += tilt[a] * Around(overhang);
      for (int i = 0; i < u.corner_count; ++i) corners[i][a] = u.corners[i][a] + Around(overhang);
    }
    for (int i = 0; i < u.corner_count; ++i) {
      Interval value = u.values[i];
      for (int a = 0; a < d_; ++a) value -= tilt[a] * (u.corners[i][a] - origin[a]);
      at_corners = Hull(at_corners, value);
    }
    return ScanHull(*grid_, inside, std::span(corners).first(u.corner_count), tilt, origin) +
           beyond - at_corners;
  }

  // Of the nodes inside the hull, the one whose number has the most factors of 2. This order is
  // the same for every piece, so each plane is finished before the next and the cutting ends.
  Cut ChooseCut(const ArgumentForms& u, std::span<const int> first,
                std::span<const int> last) const {
    Cut cut = {.rank = -1};
    for (int a = 0; a < d_; ++a) {
      const int rank = std::bit_width(static_cast<unsigned>(first[a] ^ last[a])) - 1;
      if (rank <= cut.rank) continue;
      const auto corners = std::span(u.corners).first(u.corner_count);
      const auto [low, high] =
          std::ranges::minmax_element(corners, {}, [&](const auto& x) { return x[a].mid(); });
      const double node = grid_->axes[a][last[a] >> rank << rank];
      cut = {static_cast<int>(low - corners.begin()), static_cast<int>(high - corners.begin()),
             (node - (*low)[a].mid()) / ((*high)[a].mid() - (*low)[a].mid()), rank};
    }
    return cut;
  }

  std::shared_ptr<const Grid> grid_;
  int d_;
  std::array<Function, kMaxTableAxes> domains_;
};

}  // namespace

std::unique_ptr<const Call> MakeTableCall(std::shared_ptr<const Grid> grid) {
  return std::make_unique<TableCall>(std::move(grid));
}

}  // namespace simplexnet
