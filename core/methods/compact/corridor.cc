#include "core/methods/compact/corridor.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/status_macros.h"

namespace simplexnet::compact {
namespace {

struct Line {
  Knot through;
  double slope = 0;

  double At(double x) const { return through.y + slope * (x - through.x); }
};

double Slope(const Knot& a, const Knot& b) { return (b.y - a.y) / (b.x - a.x); }

// One side of the corridor, as far as the current piece has passed it. With `sign` 1 it is the
// ceiling; with -1 it is the floor, and every comparison is mirrored.
struct Side {
  double sign;
  std::vector<Knot> hull{};
  size_t first = 0;  // No later line can touch the hull before this.
  // Of the lines that fit so far, the one that leans most towards this side, through the last
  // point where it touches it.
  std::optional<Line> extreme{};

  Knot Post(const Gate& gate) const { return {gate.x, sign > 0 ? gate.upper : gate.lower}; }

  // Adds a point of this side.
  void Pass(const Knot& point, Side& other) {
    if (!extreme || sign * (extreme->At(point.x) - point.y) > 0) {
      const auto usable = [&](size_t i) {
        return i < other.hull.size() && other.hull[i].x < point.x;
      };
      const auto lean = [&](size_t i) { return sign * Slope(other.hull[i], point); };
      size_t& i = other.first;
      while (usable(i + 1) && lean(i + 1) <= lean(i)) ++i;
      if (usable(i)) extreme = Line{point, Slope(other.hull[i], point)};
    }
    while (hull.size() >= first + 2 &&
           sign * (Slope(hull.end()[-2], hull.back()) - Slope(hull.back(), point)) >= 0) {
      hull.pop_back();
    }
    hull.push_back(point);
  }

  // How far the other side's post is beyond the reach of every line.
  double Miss(const Side& other, const Gate& gate) const {
    return extreme ? sign * (other.Post(gate).y - extreme->At(gate.x)) : 0;
  }
};

}  // namespace

absl::StatusOr<std::vector<Knot>> ShortestChain(std::span<const Gate> gates,
                                                const BuildOptions& options) {
  std::vector<Knot> knots;
  std::optional<Line> previous;
  double exit = gates.front().x;  // Where `previous` leaves the corridor.
  const auto add = [&](const Line& line) {
    double x = exit;
    if (previous && line.slope != previous->slope) {
      x -= (line.At(exit) - previous->At(exit)) / (line.slope - previous->slope);
      x = std::min(std::max(x, previous->through.x), exit);
    }
    if (knots.empty() || x > knots.back().x) knots.push_back({x, line.At(x)});
    previous = line;
  };

  Side ceiling{1}, floor{-1};
  for (size_t g = 0; g < gates.size(); ++g) {
    if (g % 65536 == 0) SN_RETURN_IF_ERROR(options.Interrupted());
    Side& near = ceiling.Miss(floor, gates[g]) > 0 ? ceiling : floor;
    Side& far = &near == &ceiling ? floor : ceiling;
    if (const double miss = near.Miss(far, gates[g]); miss > 0) {
      // The piece grazes the near side and leaves through the far one. The next must cross it
      // between those two places.
      const double clearance = std::max(-near.Miss(far, gates[g - 1]), 0.0);
      add(*near.extreme);
      exit = std::lerp(gates[g - 1].x, gates[g].x, clearance / (clearance + miss));
      near = {near.sign};
      far = {far.sign};
      size_t grazed = g - 1;
      while (grazed > 0 && gates[grazed].x > previous->through.x) --grazed;
      for (; grazed < g; ++grazed) near.Pass(near.Post(gates[grazed]), far);
      if (exit < gates[g].x) far.Pass({exit, previous->At(exit)}, near);
    }
    ceiling.Pass(ceiling.Post(gates[g]), floor);
    floor.Pass(floor.Post(gates[g]), ceiling);
  }
  // Any line between the extremes will do for the last piece.
  const Line up = ceiling.extreme ? *ceiling.extreme : *floor.extreme,
             down = floor.extreme.value_or(up);
  const double end = gates.back().x;
  const Line last{{end, (up.At(end) + down.At(end)) / 2}, (up.slope + down.slope) / 2};
  add(last);
  if (knots.back().x < end) knots.push_back(last.through);
  return knots;
}

}  // namespace simplexnet::compact
