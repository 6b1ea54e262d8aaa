#include "core/proof/range_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/enclosure/encloser.h"
#include "core/mesh/geometry.h"

namespace simplexnet {
namespace {

// An end may be off by this share of the range, and of its own size: a unit's simplices grow about
// as much.
constexpr double kSlack = 0.02;
// Splits for one end: for a tighter range, and for the formula's being defined or the end's side of
// 0 and 1. Those are the edges of logs, roots and arcs, where a unit has no finite slope.
constexpr int kUsualSplits = 24, kMostSplits = 1000;
// A peak this near to 1 is taken to be 1.
constexpr double kNearlyOne = 0.999;
// A box has n! simplices, and forms on them are tried up to here.
constexpr int kMostAxesForForms = 3;

class Search {
 public:
  Search(const Formula& formula, std::span<const Interval> box)
      : encloser_(formula), n_(box.size()) {
    std::ranges::copy(box, whole_.begin());
  }

  std::optional<Interval> Enclose(const Sides& box) {
    Interval range;
    if (encloser_.Values({box.data(), n_}, {&range, 1}).defined()) return range;
    return n_ >= 1 && n_ <= kMostAxesForForms ? EncloseByForms(box) : std::nullopt;
  }

  const Sides& whole() const { return whole_; }

  // An upper bound on sign * f.
  std::optional<double> Peak(double sign) {
    Parts parts;
    parts.insert(Examine(whole_, sign));
    for (int splits = 0; !undefined_; ++splits) {
      const auto [bound, part] = *parts.begin();
      const double reached = (sign * seen_).hi;
      const bool vital =
          !part.defined || (reached < 0 && bound >= 0) || (reached < kNearlyOne && bound >= 1);
      if (splits >= (vital ? kMostSplits : kUsualSplits) || part.axis < 0 ||
          (!vital && bound - reached <= kSlack * std::min(seen_.width(), std::abs(reached)))) {
        const auto defined = [](const auto& entry) { return entry.second.defined; };
        return std::ranges::all_of(parts, defined) ? std::optional(bound) : std::nullopt;
      }
      parts.erase(parts.begin());
      Sides lower = part.box, upper = part.box;
      lower[part.axis].hi = upper[part.axis].lo = part.box[part.axis].mid();
      parts.insert(Examine(lower, sign));
      parts.insert(Examine(upper, sign));
    }
    return std::nullopt;
  }

 private:
  struct Part {
    Sides box;
    bool defined = false;
    int axis = -1;  // To split, if any can be.
  };
  using Parts = std::multimap<double, Part, std::greater<>>;  // By their bounds.

  // Forms see that x - x^2 stops at 0, which intervals do not.
  std::optional<Interval> EncloseByForms(const Sides& box) {
    Interval range = {HUGE_VAL, -HUGE_VAL};
    std::vector<int> order(n_);
    std::iota(order.begin(), order.end(), 0);
    do {
      std::vector<Interval> vertices((n_ + 1) * n_);
      for (size_t v = 0; v <= n_; ++v) {
        for (size_t a = 0; a < n_; ++a) {
          vertices[v * n_ + a] = Interval::Point(order[a] < v ? box[a].hi : box[a].lo);
        }
      }
      const Verdict verdict = encloser_.Forms(
          vertices, [&](std::span<const SimplexForm> f) { range = Hull(range, f[0].range); });
      if (!verdict.defined() || range.empty()) return std::nullopt;
    } while (std::ranges::next_permutation(order).found);
    return range;
  }

  // Where f is monotone along an axis, its peak is on one face, and the box shrinks to that. False
  // unless f is smooth.
  bool Shrink(Sides& box, double sign, Interval& range, Sides& gradient) {
    for (bool shrunk = true; shrunk;) {
      if (!encloser_.Gradients({box.data(), n_}, {&range, 1}, gradient)) return false;
      shrunk = false;
      for (size_t a = 0; a < n_; ++a) {
        const Interval slope = sign * gradient[a];
        if (box[a].lo == box[a].hi || (slope.lo < 0 && slope.hi > 0)) continue;
        box[a] = Interval::Point(slope.lo >= 0 ? box[a].hi : box[a].lo);
        shrunk = true;
      }
    }
    return true;
  }

  Parts::value_type Examine(Sides box, double sign) {
    Interval smooth_range;
    Sides gradient, middle;
    const bool smooth = Shrink(box, sign, smooth_range, gradient);
    std::optional<Interval> range = smooth ? smooth_range : Enclose(box);

    for (size_t a = 0; a < n_; ++a) middle[a] = Interval::Point(box[a].mid());
    Interval value;
    const Verdict verdict = encloser_.Values({middle.data(), n_}, {&value, 1});
    undefined_ |= !verdict.defined();
    seen_ = seen_known_ ? Hull(seen_, value) : value;
    seen_known_ = true;

    Part part = {box, range.has_value()};
    double widest = 0;
    for (size_t a = 0; a < n_; ++a) {
      // f(x) = f(c) + f'(z) (x - c), for some z of the box.
      if (smooth) value += gradient[a] * (box[a] - middle[a]);
      const double width =
          box[a].width() * (smooth ? gradient[a].magnitude() : 1 / whole_[a].width());
      if (width > widest && box[a].lo < middle[a].lo && middle[a].lo < box[a].hi) {
        widest = width;
        part.axis = static_cast<int>(a);
      }
    }
    if (smooth) range = Intersect(*range, value);
    return {range ? (sign * *range).hi : HUGE_VAL, part};
  }

  Encloser encloser_;
  size_t n_;
  Sides whole_ = {};
  Interval seen_ = {};  // Around the values at single points. It only steers.
  bool seen_known_ = false, undefined_ = false;
};

}  // namespace

std::optional<Interval> SearchRange(const Formula& formula, std::span<const Interval> box,
                                    bool subdivide) {
  Search search(formula, box);
  if (!subdivide) {
    if (const std::optional<Interval> range = search.Enclose(search.whole())) return range;
  }
  const std::optional<double> above = search.Peak(1);
  const std::optional<double> below = above ? search.Peak(-1) : std::nullopt;
  if (!below) return std::nullopt;
  return Interval{-*below, *above};
}

}  // namespace simplexnet
