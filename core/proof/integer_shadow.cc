#include "core/proof/integer_shadow.h"

#include <algorithm>
#include <cmath>

#include "core/mesh/lattice.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// An integer i stands for origin + step * i.
struct Meaning {
  Interval origin = {0, 0}, step = {1, 1};

  Interval Of(Interval i) const { return origin + step * i; }
};

Meaning OfArgument(const IntegerUnit& unit, int a) {
  const Interval lower = Interval::Point(unit.summary.box.lower[a]);
  return {lower, (unit.summary.box.upper[a] - lower) / Enclose(unit.axes[a].width)};
}

Meaning OfEntry(const IntegerUnit& unit) {
  return {Interval::Point(unit.tables[0].origin), Interval::Point(unit.tables[0].quantum)};
}

// Encloses the real place of a vertex along one axis.
Interval Knot(const IntegerUnit& unit, int a, int64_t vertex) {
  const IntegerAxis& axis = unit.axes[a];
  if (vertex == axis.cells()) return Interval::Point(unit.summary.box.upper[a]);
  const IntegerAxis::Block& block = axis.BlockOfCell(vertex);
  return OfArgument(unit, a).Of(Enclose(block.start) +
                                Enclose((vertex - block.first_cell) << block.bits) /
                                    Enclose(block.cells));
}

bool HasMeaning(const IntegerUnit& unit) {
  const Box& box = unit.summary.box;
  const auto is_side = [](double lower, double upper) {
    return lower < upper && std::isfinite(upper - lower);
  };
  const auto is_tiled = [](const IntegerAxis& axis) {
    return axis.blocks.back().end() == axis.width;
  };
  return unit.dimension() <= kMaxUnitInputs && box.dimension() == unit.dimension() &&
         std::ranges::equal(box.lower, box.upper, is_side) &&
         std::ranges::all_of(unit.axes, is_tiled) && unit.tables.size() == 1 &&
         std::isfinite(unit.tables[0].origin) && std::isnormal(unit.tables[0].quantum);
}

class Caster {
 public:
  Caster(const IntegerGraph& graph, std::span<const IntegerRange> ranges)
      : ranges_(ranges), meanings_(graph.domain.dimension()) {
    shadow_.wiring = {.domain = graph.domain, .split = *graph.split};
  }

  void AddUnit(const IntegerUnit& unit) {
    Feed& feed = shadow_.wiring.feeds.emplace_back(Feed{.box = unit.summary.box});
    std::vector<double>& moves = shadow_.roundings.arguments.emplace_back();
    for (int a = 0; a < unit.dimension(); ++a) {
      // Rounding the knots stretches each cell along each axis, and so only moves the argument.
      double stretch = 0;
      for (int64_t v = 0; v < unit.axes[a].cells(); ++v) {
        stretch = std::max(stretch, Knot(unit, a, v).width());
      }
      const double move =
          Cast(unit.axes[a].argument, OfArgument(unit, a), feed.arguments.emplace_back());
      moves.push_back(AddUp(move, stretch));
    }
    shadow_.units.push_back(RealMapOf(unit));

    const Meaning entry = OfEntry(unit);
    const Interval step =
        entry.step * std::ldexp(1, static_cast<int>(unit.shift - unit.fraction_bits));
    double of_vertices = 0;
    for (const int64_t e : unit.tables[0].entries) {
      of_vertices = std::max(of_vertices, entry.Of(Enclose(e)).width());
    }
    const Interval of_shift = Abs(step) * (unit.shift > 0 ? 1 : 0);
    shadow_.roundings.units.push_back(
        (Abs(entry.step) * CutError(unit, unit.tables[0]) + of_shift + of_vertices).hi);
    meanings_.push_back({entry.origin, step});
  }

  void AddOutput(const IntegerSum& sum, double scale) {
    const Meaning meaning = {.step = 1 / Interval::Point(scale)};
    const double move = Cast(sum, meaning, shadow_.wiring.outputs.emplace_back());
    constexpr double kOfQuotient = 0x1p-21;  // In counts, since |y| <= 2^31.
    shadow_.roundings.outputs.push_back((move + meaning.step * kOfQuotient).hi);
  }

  Shadow Finish() && { return std::move(shadow_); }

 private:
  // Finds the real form of a sum, and bounds how far from it the sum's result is.
  double Cast(const IntegerSum& sum, const Meaning& result, Affine& affine) const {
    const double last_place = std::ldexp(1, -static_cast<int>(sum.shift));
    const Interval floor = {AddDown(last_place, -1), 0};
    Interval rest = result.Of(Enclose(sum.offset) + Enclose(sum.bias) * last_place + floor);
    for (const auto& [value, weight] : sum.terms) {
      const Meaning& given = meanings_[value];
      const Interval per_count = result.step * Enclose(weight) * last_place;
      const double real = (per_count / given.step).mid();
      affine.terms.push_back({static_cast<int>(value), real});
      const Interval counts = Hull(Enclose(ranges_[value].lo), Enclose(ranges_[value].hi));
      rest += (per_count - real * given.step) * counts - real * given.origin;
    }
    affine.bias = rest.mid();
    return (rest - affine.bias).magnitude();
  }

  std::span<const IntegerRange> ranges_;
  std::vector<Meaning> meanings_;  // By value.
  Shadow shadow_;
};

}  // namespace

PiecewiseLinear RealMapOf(const IntegerUnit& unit) {
  const int n = unit.dimension();
  const IntegerGrid grid(unit);
  const std::vector<uint32_t> cells = unit.cell_counts();
  const std::vector<AxisOrder> orders = AxisOrders(n);
  PiecewiseLinear map = {{.dimension = n}, 1};
  for (int64_t v = 0; v < std::ssize(unit.tables[0].entries); ++v) {
    map.values.push_back(OfEntry(unit).Of(Enclose(unit.tables[0].entries[v])).mid());
    bool starts_cell = true;
    for (int a = 0; a < n; ++a) {
      const int64_t index = v / grid.stride(a) % (cells[a] + 1);
      map.mesh.vertices.push_back(Knot(unit, a, index).mid());
      starts_cell &= index < cells[a];
    }
    for (size_t s = 0; starts_cell && s < orders.size(); ++s) {
      map.mesh.simplices.push_back(v);
      for (int i = 0; i < n; ++i) {
        map.mesh.simplices.push_back(map.mesh.simplices.back() + grid.stride(orders[s][i]));
      }
    }
  }
  return map;
}

absl::StatusOr<Shadow> ShadowOf(const IntegerGraph& graph, std::span<const IntegerRange> ranges) {
  if (!graph.clamps.empty()) return Invalid("a layered network's outputs take no clamps");
  Caster caster(graph, ranges);
  for (const IntegerUnit& unit : graph.units) {
    if (!HasMeaning(unit)) return Invalid("an integer unit does not stand for a real one");
    caster.AddUnit(unit);
  }
  for (const IntegerSum& sum : graph.outputs) caster.AddOutput(sum, graph.scale);
  return std::move(caster).Finish();
}

}  // namespace simplexnet
