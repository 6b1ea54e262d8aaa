#include "core/methods/surface/surface.h"

#include <utility>

namespace simplexnet::surface {
namespace {

std::vector<double> Reciprocals(const std::vector<double>& nodes) {
  std::vector<double> result(nodes.size() - 1);
  for (size_t i = 0; i < result.size(); ++i) result[i] = 1 / (nodes[i + 1] - nodes[i]);
  return result;
}

void LocateOn(const std::vector<double>& nodes, double& x, int& cell) {
  x = std::clamp(x, nodes.front(), nodes.back());
  if (nodes[cell] <= x && x < nodes[cell + 1]) return;
  cell =
      static_cast<int>(std::upper_bound(nodes.begin() + 1, nodes.end() - 1, x) - nodes.begin() - 1);
}

// Steps through the cells of one axis along an edge.
struct Crossings {
  Crossings(const double* nodes, double from, double to, int first, int last)
      : nodes(nodes + (last > first ? 1 : 0)),
        from(from),
        per_length(first == last ? 0 : 1 / (to - from)),
        cell(first),
        last(last),
        step(last > first ? 1 : -1) {}

  // The share of the edge at which it leaves the cell.
  double Exit() const { return cell == last ? 1 : (nodes[cell] - from) * per_length; }

  const double* nodes;
  double from, per_length;
  int cell, last, step;
};

}  // namespace

Surface::Surface(std::vector<double> xs, std::vector<double> ys, std::vector<double> values,
                 Band band)
    : xs_(std::move(xs)),
      ys_(std::move(ys)),
      values_(std::move(values)),
      per_x_(Reciprocals(xs_)),
      per_y_(Reciprocals(ys_)),
      band_(band) {
  if (band_.relative > 0) SetSides();
}

// |f| is not bilinear in a cell where f changes sign, so there the band keeps to its absolute part.
void Surface::SetSides() {
  const size_t stride = ys_.size();
  Values sizes = values_;
  for (size_t first = 0; first + stride + 1 < values_.size(); ++first) {
    const std::array corners = {first, first + 1, first + stride, first + stride + 1};
    const auto [least, most] =
        std::ranges::minmax(corners, {}, [&](size_t k) { return values_[k]; });
    if (first % stride == stride - 1 || values_[least] >= 0 || values_[most] <= 0) continue;
    for (const size_t corner : corners) sizes[corner] = 0;
  }
  for (size_t k = 0; k < values_.size(); ++k) {
    lower_.push_back(values_[k] - (band_.centre + band_.share) * band_.Radius(sizes[k]));
    upper_.push_back(values_[k] - (band_.centre - band_.share) * band_.Radius(sizes[k]));
  }
}

void Surface::Locate(Point& p) const {
  LocateOn(xs_, p.x, p.i);
  LocateOn(ys_, p.y, p.j);
}

double Surface::At(const Values& values, const Point& p) const {
  const double *low = &values[p.i * ys_.size() + p.j], *high = low + ys_.size();
  const double u = (p.x - xs_[p.i]) * per_x_[p.i], v = (p.y - ys_[p.j]) * per_y_[p.j];
  return (1 - u) * (low[0] + v * (low[1] - low[0])) + u * (high[0] + v * (high[1] - high[0]));
}

template <typename Visit>
void Surface::ForEachPlace(const Values& values, Visit visit, const Point& p,
                           const Point& q) const {
  const double dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
  Crossings across(xs_.data(), p.x, q.x, p.i, q.i), up(ys_.data(), p.y, q.y, p.j, q.j);
  const size_t stride = ys_.size();
  for (double from = 0;;) {
    const int i = across.cell, j = up.cell;
    const double exit_x = across.Exit(), exit_y = up.Exit(), to = std::min(exit_x, exit_y);
    const double *low = &values[i * stride + j], *high = low + stride;
    const double by_u = high[0] - low[0], by_v = low[1] - low[0], twist = high[1] - high[0] - by_v;
    const double du = dx * per_x_[i], dv = dy * per_y_[j];
    const double u = (p.x - xs_[i]) * per_x_[i] + to * du, v = (p.y - ys_[j]) * per_y_[j] + to * dv;
    // At s before the exit, the function is f - slope s + bend s^2.
    const double along_u = by_u + twist * v, f = low[0] + by_v * v + along_u * u;
    const double slope = along_u * du + (by_v + twist * u) * dv, bend = twist * du * dv;
    const double tilt = slope - dz;
    if (tilt * (2 * bend * (to - from) - tilt) > 0) {
      const double s = tilt / (2 * bend), t = to - s;
      visit(p.x + t * dx, p.y + t * dy, f - (slope - bend * s) * s, p.z + t * dz);
    }
    if (to >= 1) return;
    visit(p.x + to * dx, p.y + to * dy, f, p.z + to * dz);
    const bool sideways = exit_x <= exit_y;
    across.cell += sideways ? across.step : 0;
    up.cell += sideways ? 0 : up.step;
    from = to;
  }
}

template <typename Visit>
void Surface::ForEachPlace(const Values& values, Visit visit, const Point& p, const Point& q,
                           const Point& r) const {
  const Point *a = &p, *b = &q, *c = &r;
  if (b->x < a->x) std::swap(a, b);
  if (c->x < b->x) std::swap(b, c);
  if (b->x < a->x) std::swap(a, b);
  if (a->i == c->i) return;
  const double ux = b->x - a->x, uy = b->y - a->y, uz = b->z - a->z;
  const double vx = c->x - a->x, vy = c->y - a->y, vz = c->z - a->z;
  const double per_area = 1 / (ux * vy - uy * vx);
  const double by_x = (uz * vy - uy * vz) * per_area, by_y = (ux * vz - uz * vx) * per_area;
  const double long_slope = vy / vx, left_slope = uy / ux, right_slope = (vy - uy) / (vx - ux);
  const int top = static_cast<int>(ys_.size()) - 1;
  int first = a->j;
  for (int i = a->i + 1; i <= c->i; ++i) {
    const double x = xs_[i], on_long = a->y + (x - a->x) * long_slope;
    const double on_short = b->y + (x - b->x) * (i <= b->i ? left_slope : right_slope);
    const double low = std::min(on_long, on_short), high = std::max(on_long, on_short);
    while (first > 0 && ys_[first - 1] > low) --first;
    while (first < top && ys_[first] <= low) ++first;
    const double* column = &values[i * ys_.size()];
    const double z = a->z + (x - a->x) * by_x;
    for (int j = first; j < top && ys_[j] < high; ++j)
      visit(x, ys_[j], column[j], z + (ys_[j] - a->y) * by_y);
  }
}

template <typename Visit, typename... Points>
void Surface::ForEachLoad(Visit visit, const Points&... corners) const {
  if (band_.relative == 0) {
    const double shift = band_.centre * band_.absolute, scale = 1 / (band_.share * band_.absolute);
    const auto by_middle = [&](double x, double y, double f, double z) {
      visit(x, y, std::abs(f - z - shift) * scale);
    };
    return ForEachPlace(values_, by_middle, corners...);
  }
  // These loads are exact where they are 1, and near enough elsewhere.
  for (const double sign : {1, -1}) {
    const auto by_edge = [&](double x, double y, double edge, double z) {
      visit(x, y, 1 + sign * (edge - z) / band_.Radius(edge));
    };
    ForEachPlace(sign > 0 ? lower_ : upper_, by_edge, corners...);
  }
}

template <typename... Points>
double Surface::LargestLoad(const Points&... corners) const {
  double most = 0;
  ForEachLoad([&](double, double, double load) { most = std::max(most, load); }, corners...);
  return most;
}

template <typename... Points>
Point Surface::WorstPlace(const Points&... corners) const {
  double most = 0;
  Point worst;
  ForEachLoad(
      [&](double x, double y, double load) {
        if (load > most) most = load, worst = {x, y};
      },
      corners...);
  return worst;
}

Heights Surface::Allowed(const Point& p) const {
  if (band_.relative == 0)
    return {At(p) - band_.centre * band_.absolute, band_.share * band_.absolute};
  const double lower = At(lower_, p), upper = At(upper_, p);
  return {(lower + upper) / 2, (upper - lower) / 2};
}

double Surface::Load(const Point& p) const {
  const auto [middle, reach] = Allowed(p);
  return std::abs(p.z - middle) / reach;
}
double Surface::Load(const Point& p, const Point& q) const { return LargestLoad(p, q); }
double Surface::Load(const Point& p, const Point& q, const Point& r) const {
  return LargestLoad(p, q, r);
}
Point Surface::Worst(const Point& p, const Point& q) const { return WorstPlace(p, q); }
Point Surface::Worst(const Point& p, const Point& q, const Point& r) const {
  return WorstPlace(p, q, r);
}

}  // namespace simplexnet::surface
