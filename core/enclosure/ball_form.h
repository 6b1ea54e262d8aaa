#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "core/enclosure/ball.h"
#include "core/enclosure/encloser.h"
#include "core/mesh/dimensions.h"
#include "core/numeric/rough.h"

namespace simplexnet {

// A few doubles, handled in pairs. An odd count has a spare entry.
template <int kCount>
struct Lanes {
  static constexpr int kPairs = (kCount + 1) / 2;

  // Calls f(k) for each pair, unrolled.
  template <typename F>
  [[gnu::always_inline]] static void ForEach(F f) {
    [&]<int... k>(std::integer_sequence<int, k...>)
        __attribute__((always_inline)) { (f(k), ...); }(std::make_integer_sequence<int, kPairs>());
  }

  double operator[](int i) const { return pairs[i / 2][i % 2]; }

  // Entry i is f(i), for i below `kUsed`, and the rest are f(kUsed - 1) or 0.
  template <int kUsed, bool kRepeat, typename F>
  [[gnu::always_inline]] static Lanes Of(F f) {
    Lanes lanes;
    ForEach([&](int k) __attribute__((always_inline)) {
      const double first = 2 * k < kUsed ? f(2 * k) : 0;
      lanes.pairs[k] = Pair{first, 2 * k + 1 < kUsed ? f(2 * k + 1) : kRepeat ? first : 0};
    });
    return lanes;
  }

  std::array<Pair, kPairs> pairs;
};

// A simplex form in n dimensions with centres and radii in place of intervals.
template <int kN>
struct BallForm {
  static constexpr int kEdges = EdgeCount(kN);
  using Corners = Lanes<kN + 1>;    // A spare entry repeats the last.
  using Terms = Lanes<kEdges + 1>;  // The C_ij, then R.

  // Entry EdgeIndex(i, j) is f(corners[i], corners[j]), and the rest are 0.
  template <typename F>
  [[gnu::always_inline]] Terms OnEdges(F f) const {
    return Terms::template Of<kEdges, false>([&](int edge) __attribute__((always_inline)) {
      return f(corners[kEnds[edge].first], corners[kEnds[edge].second]);
    });
  }

  static void Read(const BallForm& u, SimplexForm& form) {
    const auto around = [](double c, double r) { return MidRadius(c, r).interval(); };
    const auto term = [&](int k) {
      return u.flat ? Interval{0, 0} : around(u.centres[k], u.radii[k]);
    };
    for (int i = 0; i <= kN; ++i) form.corners[i] = around(u.corners[i], u.blur);
    for (int k = 0; k < kEdges; ++k) form.edges[k] = term(k);
    form.rest = term(kEdges);
    form.range = u.range;
  }

  static void SetConstant(double value, double blur, BallForm& w) {
    w = {.blur = blur,
         .hull = {value, value},
         .range = {value, value},
         .size = std::abs(value),
         .flat = true};
    w.corners.pairs.fill(Pair{value, value});
  }

  // Sets `hull` and `bend` from the corners and the terms.
  [[gnu::always_inline]] static void Measure(BallForm& w) {
    Pair lo = w.corners.pairs[0], hi = lo, bend = {};
    Corners::ForEach([&](int k) {
      lo = Smaller(lo, w.corners.pairs[k]);
      hi = Larger(hi, w.corners.pairs[k]);
    });
    w.hull = {std::min(lo[0], lo[1]), std::max(hi[0], hi[1])};
    if (!w.flat)
      Terms::ForEach([&](int k) { bend += Size(w.centres.pairs[k]) + w.radii.pairs[k]; });
    w.bend = bend[0] + bend[1];
  }

  [[gnu::always_inline]] static void SetRange(Interval range, BallForm& w) {
    w.range = Hull(range, w.hull);
    w.size = std::max(-w.range.lo, w.range.hi);
  }

  // As SimplexForms::BernsteinRange.
  [[gnu::always_inline]] static Interval BernsteinRange(const BallForm& w) {
    const double size = w.hull.magnitude() + w.bend;
    if (w.flat) return Padded(w.hull.lo, w.hull.hi, w.blur, size);
    const Terms sums = w.OnEdges(std::plus());
    Pair lo = Pair{} + 2 * w.hull.lo, hi = Pair{} + 2 * w.hull.hi;
    Lanes<kEdges>::ForEach([&](int k) {
      Pair centre = sums.pairs[k] + w.centres.pairs[k], radius = w.radii.pairs[k];
      if (2 * k + 1 == kEdges) centre[1] = centre[0], radius[1] = radius[0];
      lo = Smaller(lo, centre - radius);
      hi = Larger(hi, centre + radius);
    });
    const double rest = w.centres[kEdges];
    return Padded(0.5 * std::min(lo[0], lo[1]) + rest, 0.5 * std::max(hi[0], hi[1]) + rest,
                  w.blur + w.radii[kEdges] + kFewRoundings * size, size);
  }

  // Sets the terms of w to -factor (u_i - u_j)(v_i - v_j).
  [[gnu::always_inline]] static void SetCurvature(MidRadius factor, const BallForm& u,
                                                  const BallForm& v, BallForm& w) {
    const Terms du = u.OnEdges(std::minus());
    const Terms dv = v.OnEdges(std::minus());
    const double from_blur =
        2 * factor.size() *
        (u.blur * (v.hull.hi - v.hull.lo + 2 * v.blur) + v.blur * (u.hull.hi - u.hull.lo));
    Terms::ForEach([&](int k) {
      const Pair product = du.pairs[k] * dv.pairs[k];
      w.centres.pairs[k] = -factor.centre * product;
      w.radii.pairs[k] = RoundedUp(factor.slop() * Size(product) + from_blur);
    });
    w.flat = false;
  }

  // Adds factor e_u to the terms of w.
  [[gnu::always_inline]] static void AddError(MidRadius factor, const BallForm& u, BallForm& w) {
    if (u.flat) return;
    Terms::ForEach([&](int k) {
      w.centres.pairs[k] += factor.centre * u.centres.pairs[k];
      w.radii.pairs[k] = RoundedUp(w.radii.pairs[k] + factor.size() * u.radii.pairs[k] +
                                   factor.slop() * Size(u.centres.pairs[k]));
    });
  }

  [[gnu::always_inline]] static void MultiplyCorners(const BallForm& u, const BallForm& v,
                                                     BallForm& w) {
    Corners::ForEach([&](int k) { w.corners.pairs[k] = u.corners.pairs[k] * v.corners.pairs[k]; });
    w.blur = RoundedUp(u.size * v.blur + v.size * u.blur + 0x1p-53 * u.size * v.size);
    SetCurvature(MidRadius(1, 0), u, v, w);
  }

  Corners corners;
  Terms centres, radii;  // Both are 0 if `flat`.
  double blur;           // The radius of every corner.
  Interval hull;         // Of the corners' centres.
  Interval range;        // Holds `hull` too.
  double size;           // Of `range`.
  double bend;           // The sum of the terms' sizes, to rounding.
  bool flat;

 private:
  static constexpr auto kEnds = [] {
    std::array<std::pair<int, int>, kEdges> ends;
    for (int j = 1; j <= kN; ++j) {
      for (int i = 0; i < j; ++i) ends[EdgeIndex(i, j)] = {i, j};
    }
    return ends;
  }();
};

}  // namespace simplexnet
