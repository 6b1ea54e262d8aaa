#include "core/network/influence.h"

#include <array>
#include <cmath>

namespace simplexnet {
namespace {

constexpr Interval kZero = {0, 0};
constexpr Interval kNothing = {HUGE_VAL, -HUGE_VAL};  // Neutral under Hull.

using Matrix = std::array<std::array<Interval, 3>, 3>;
static_assert(kMaxUnitInputs == 3);

Interval Determinant(const Matrix& a) {
  Interval sum = kZero;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    sum += a[0][i] * (a[1][j] * a[2][k] - a[1][k] * a[2][j]);
  }
  return sum;
}

// Encloses the map's slope along an axis in all its simplices, by Cramer's rule.
Interval SlopesAlong(const PiecewiseLinear& map, int axis) {
  const Complex& mesh = map.mesh;
  Interval hull = kNothing;
  for (size_t s = 0; s < mesh.simplex_count(); ++s) {
    const std::span<const VertexId> v = mesh.simplex(s);
    Matrix edges = {};
    edges[2][2] = {1, 1};
    for (int i = 0; i < mesh.dimension; ++i) {
      for (int a = 0; a < mesh.dimension; ++a) {
        edges[i][a] = Interval::Point(mesh.vertex(v[i + 1])[a]) - mesh.vertex(v[0])[a];
      }
    }
    const Interval volume = Determinant(edges);
    if (volume.Contains(0)) return Interval::Whole();
    for (int i = 0; i < mesh.dimension; ++i) {
      edges[i][axis] = Interval::Point(map.values[v[i + 1]]) - map.values[v[0]];
    }
    hull = Hull(hull, Determinant(edges) / volume);
  }
  return hull;
}

// Most weights are 1 or -1, and a build spends a fifth of its time on influences.
inline Interval Scale(double weight, Interval x) {
  return weight == 1 ? x : weight == -1 ? -x : weight * x;
}

Interval RangeOf(const PiecewiseLinear& map) {
  const auto [least, most] = std::ranges::minmax(map.values);
  return {least, most};
}

}  // namespace

std::vector<Interval> ValueRanges(const Graph& graph) {
  const Box& domain = graph.wiring->domain;
  std::vector<Interval> ranges;
  ranges.reserve(domain.dimension() + graph.units.size());
  for (int a = 0; a < domain.dimension(); ++a) ranges.push_back({domain.lower[a], domain.upper[a]});
  for (const Unit& unit : graph.units) ranges.push_back(RangeOf(unit.evaluator->map()));
  return ranges;
}

Interval RangeOf(const Affine& affine, std::span<const Interval> ranges) {
  Interval sum = Interval::Point(affine.bias);
  for (const auto& [value, weight] : affine.terms) sum += weight * ranges[value];
  return sum;
}

Influence::Profile::Profile(std::vector<double> cuts, std::span<const Interval> slopes)
    : cuts_(std::move(cuts)), tree_(2 * slopes.size()) {
  std::ranges::copy(slopes, tree_.begin() + std::ssize(slopes));
  for (size_t i = slopes.size() - 1; i > 0; --i) tree_[i] = Hull(tree_[2 * i], tree_[2 * i + 1]);
}

Interval Influence::Profile::On(Interval where) const {
  if (cuts_.empty()) return kZero;
  // Beyond the cuts the argument is clamped.
  Interval hull = where.lo < cuts_.front() || where.hi > cuts_.back() ? kZero : kNothing;
  // The closed stretches that meet `where`.
  const size_t size = cuts_.size() - 1;
  const auto begin = cuts_.begin(), end = cuts_.end();
  size_t from = size + (std::lower_bound(begin + 1, end, where.lo) - begin - 1);
  size_t to = size + (std::upper_bound(begin, end - 1, where.hi) - begin);
  for (; from < to; from /= 2, to /= 2) {
    if (from % 2 == 1) hull = Hull(hull, tree_[from++]);
    if (to % 2 == 1) hull = Hull(hull, tree_[--to]);
  }
  return hull;
}

Influence::Influence(const Wiring& wiring, std::span<const Interval> ranges, int output,
                     Yardstick yardstick)
    : wiring_(wiring),
      ranges_(ranges),
      yardstick_(yardstick),
      uses_(ranges.size()),
      profiles_(wiring.feeds.size() * kMaxUnitInputs) {
  AddUses(wiring.outputs[output], -1);
}

Influence::Influence(const Graph& graph, std::span<const Interval> ranges, int output,
                     Yardstick yardstick)
    : Influence(*graph.wiring, ranges, output, yardstick) {
  for (int i = static_cast<int>(graph.units.size()) - 1; i >= 0; --i) {
    Add(i, graph.units[i].evaluator->map());
  }
}

void Influence::AddUses(const Affine& affine, int profile) {
  const Interval all = RangeOf(affine, ranges_);
  for (const auto& [value, weight] : affine.terms) {
    const Interval own = weight * ranges_[value];
    const Interval rest = {AddDown(all.lo, -own.lo), AddUp(all.hi, -own.hi)};
    uses_[value].push_back({profile, weight, all.finite() ? rest : Interval::Whole()});
  }
}

void Influence::Add(int unit, const PiecewiseLinear& map) {
  const int value = wiring_.domain.dimension() + unit;
  if (!Reaches(value)) return;
  const Feed& feed = wiring_.feeds[unit];
  for (int a = 0; a < map.mesh.dimension; ++a) {
    std::vector<double> cuts = {feed.box.lower[a], feed.box.upper[a]};
    std::vector<Interval> slopes;
    if (map.mesh.dimension == 1) {
      cuts = map.mesh.vertices;
      for (size_t s = 0; s + 1 < cuts.size(); ++s) {
        const Interval from = Interval::Point(map.values[s]);
        const Interval to = Interval::Point(map.values[s + 1]);
        const Interval slope = (to - from) / (Interval::Point(cuts[s + 1]) - cuts[s]);
        slopes.push_back(slope * OfValue(value, Hull(from, to)));
      }
    } else {
      slopes = {SlopesAlong(map, a) * OfValue(value, RangeOf(map))};
    }
    profiles_[unit * kMaxUnitInputs + a] = Profile(std::move(cuts), slopes);
    AddUses(feed.arguments[a], unit * kMaxUnitInputs + a);
  }
}

Interval Influence::OfValue(int value, Interval where) const {
  Interval sum = kZero;
  for (const auto& [profile, weight, rest] : uses_[value]) {
    const Interval reached = Scale(weight, where) + rest;
    sum += Scale(weight, profile < 0 ? OfOutput(reached) : profiles_[profile].On(reached));
  }
  return sum;
}

Interval Influence::OfArgument(int unit, int axis) const {
  return profiles_[unit * kMaxUnitInputs + axis].On(Interval::Whole());
}

Interval Influence::OfOutput(Interval where) const {
  const double size = yardstick_.absolute;
  if (yardstick_.relative == 0 && size > 0) return {DivDown(1, size), DivUp(1, size)};
  return 1 / yardstick_.At(where);
}

double LayeredSlope(const Graph& graph) {
  const std::vector<Interval> ranges = ValueRanges(graph);
  Interval squares = kZero;
  for (int k = 0; k < graph.outputs(); ++k) {
    const Influence influence(graph, ranges, k);
    for (int a = 0; a < graph.inputs(); ++a) squares += Square(influence.OfValue(a, ranges[a]));
  }
  return Sqrt(squares).hi;
}

}  // namespace simplexnet
