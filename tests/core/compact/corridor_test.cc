#include "core/methods/compact/corridor.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/random.h"

namespace simplexnet::compact {
namespace {

double HeightAt(const std::vector<Knot>& knots, double x) {
  const auto to = std::ranges::lower_bound(knots.begin() + 1, knots.end() - 1, x, {}, &Knot::x);
  return std::lerp(to[-1].y, to->y, (x - to[-1].x) / (to->x - to[-1].x));
}

// A corridor around a hidden chain needs no more pieces than that chain has.
TEST(ShortestChain, StaysInsideAndBeatsAHiddenChain) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const int hidden = 1 + random.Below(12);
    const double width = random.LogUniform(0.01, 2);
    std::vector<Gate> gates;
    std::vector<Knot> floor, ceiling;
    Knot at;
    const auto add = [&] {
      gates.push_back(
          {at.x, at.y - width * random.Uniform(0.01), at.y + width * random.Uniform(0.01)});
      floor.push_back({at.x, gates.back().lower});
      ceiling.push_back({at.x, gates.back().upper});
    };
    add();
    for (int piece = 0; piece < hidden; ++piece) {
      const double slope = random.Uniform(-2, 2);
      for (int steps = 1 + random.Below(8); steps > 0; --steps) {
        const double step = random.Uniform(0.01);
        at = {at.x + step, at.y + slope * step};
        add();
      }
    }
    const std::vector<Knot> knots = *ShortestChain(gates, {});
    ASSERT_LE(knots.size(), hidden + 1);
    ASSERT_EQ(knots.front().x, 0);
    ASSERT_EQ(knots.back().x, at.x);
    ASSERT_EQ(std::ranges::adjacent_find(knots, std::greater_equal(), &Knot::x), knots.end());
    for (const auto& places : {knots, floor}) {
      for (const Knot& place : places) {
        ASSERT_GE(HeightAt(knots, place.x), HeightAt(floor, place.x) - 1e-9);
        ASSERT_LE(HeightAt(knots, place.x), HeightAt(ceiling, place.x) + 1e-9);
      }
    }
  }
}

}  // namespace
}  // namespace simplexnet::compact
