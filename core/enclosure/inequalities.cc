#include "core/enclosure/inequalities.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/numeric/interrupt_scope.h"

namespace simplexnet {
namespace {

constexpr Interval kNothing = {HUGE_VAL, -HUGE_VAL};

// Newton's steps aim this far inside, as a share of the box, and each one four times as far, so
// that they pass rounding and get out of sharp corners.
constexpr double kFirstDepth = 0x1p-50, kDepthGrowth = 4;
// In a corner a step for one margin spoils another. So many rounds get into one of about 30
// degrees.
constexpr size_t kRoundsInCorner = 4;
// A point that was found at a greater depth is moved back to the boundary by bisection.
constexpr double kShallow = 0x1p-26;
constexpr int kBisections = 40;

template <typename Tool>
Tool& Made(std::optional<Tool>& tool, const Formula& formula) {
  return tool ? *tool : tool.emplace(formula);
}

}  // namespace

void Inequalities::WithMembership(absl::FunctionRef<void(Membership&)> use) const {
  std::unique_ptr<Membership> membership(kept_.exchange(nullptr));
  if (!membership) membership = std::make_unique<Membership>(*this);
  use(*membership);
  membership.reset(kept_.exchange(membership.release()));
}

Inequalities::~Inequalities() { delete kept_; }

Membership::Membership(const Inequalities& inequalities)
    : inequalities_(inequalities),
      tools_(inequalities.margins.size()),
      place_(inequalities.box.dimension()),
      gradient_(place_.size()) {}

Encloser& Membership::EncloserOf(size_t i) {
  return Made(tools_[i].encloser, inequalities_.margins[i].formula);
}

template <typename Enclose>
Membership::Place Membership::Locate(const Enclose& enclose) {
  Place place = Place::kInside;
  for (size_t i = 0; i < tools_.size(); ++i) {
    Interval g = kNothing;
    if (!enclose(EncloserOf(i), g).defined() || g.empty()) g = Interval::Whole();
    const bool strict = inequalities_.margins[i].strict;
    if (strict ? g.hi <= 0 : g.hi < 0) return Place::kOutside;
    if (!(strict ? g.lo > 0 : g.lo >= 0)) place = Place::kUnknown;
  }
  return place;
}

Membership::Place Membership::OfBox(std::span<const Interval> box) {
  return Locate([&](Encloser& encloser, Interval& g) { return encloser.Values(box, {&g, 1}); });
}

Membership::Place Membership::OfSimplex(std::span<const Interval> vertices) {
  return Locate([&](Encloser& encloser, Interval& g) {
    return encloser.Forms(vertices, [&](auto forms) { g = Hull(g, forms[0].range); });
  });
}

Interval Membership::MarginAt(size_t i, std::span<const double> point, bool widen) {
  InterruptScope::StopIfInterrupted();
  if (!std::ranges::all_of(point, [](double x) { return std::isfinite(x); })) return kNothing;
  const Box& box = inequalities_.box;
  for (size_t a = 0; a < point.size(); ++a) {
    const double x = std::clamp(point[a], box.lower[a], box.upper[a]) + 0.0;
    const Interval around = {NextDown(NextDown(x)), NextUp(NextUp(x))};
    place_[a] = widen ? Intersect(around, {box.lower[a], box.upper[a]}) : Interval::Point(x);
  }
  Interval g;
  return EncloserOf(i).Values(place_, {&g, 1}).defined() ? g : kNothing;
}

std::vector<int> Membership::Failures(std::span<const double> points) {
  const size_t n = place_.size(), count = points.size() / n;
  std::vector<int> failures(count, -1);
  std::vector<double> sampled(2 * count);
  for (size_t i = 0; i < tools_.size(); ++i) {
    Made(tools_[i].sized, inequalities_.margins[i].sized).Sample(points, sampled);
    for (size_t row = 0; row < count; ++row) {
      if (failures[row] >= 0 || sampled[2 * row] > kMarginRounding * sampled[2 * row + 1]) continue;
      const std::span<const double> point = points.subspan(row * n, n);
      const bool passes = inequalities_.margins[i].strict ? MarginAt(i, point, false).hi > 0
                                                          : MarginAt(i, point, true).hi >= 0 ||
                                                                MarginAt(i, point, false).hi >= 0;
      if (!passes) failures[row] = static_cast<int>(i);
    }
  }
  return failures;
}

bool Membership::IsWellInside(std::span<const double> point) {
  for (size_t i = 0; i < tools_.size(); ++i) {
    const Interval g = MarginAt(i, point, true);
    if (g.empty() || !(g.lo > 0)) return false;
  }
  return true;
}

double Membership::Distance(std::span<const double> from, std::span<const double> to) const {
  const Box& box = inequalities_.box;
  double distance = 0;
  for (size_t a = 0; a < from.size(); ++a) {
    distance = std::max(distance, std::abs(to[a] - from[a]) / (box.upper[a] - box.lower[a]));
  }
  return distance;
}

// Steps of Newton's method for each margin that the point is not `depth` inside of. False if
// some margin shows no way.
bool Membership::StepInside(std::span<double> point, double depth) {
  const Box& box = inequalities_.box;
  const size_t count = tools_.size(), steps = count > 1 ? kRoundsInCorner * count : 1;
  for (size_t turn = 0; turn < steps; ++turn) {
    const size_t i = turn % count;
    double g = 0, squares = 0;
    Made(tools_[i].sampler, inequalities_.margins[i].formula).Sample(point, {&g, 1}, gradient_);
    for (size_t a = 0; a < point.size(); ++a) {
      const bool at_face = point[a] == (gradient_[a] < 0 ? box.lower[a] : box.upper[a]);
      gradient_[a] *= at_face ? 0 : box.upper[a] - box.lower[a];
      squares += gradient_[a] * gradient_[a];
    }
    const double slope = std::sqrt(squares), length = depth - g / slope;
    if (g > 0 && !(length > 0 && std::isfinite(slope))) continue;
    if (!std::isfinite(length) || !std::isfinite(slope)) return false;
    for (size_t a = 0; a < point.size(); ++a) {
      const double step = length * (gradient_[a] / slope) * (box.upper[a] - box.lower[a]);
      point[a] = std::clamp(point[a] + step, box.lower[a], box.upper[a]);
    }
  }
  return true;
}

// Moves a point that is well inside towards `goal`, up to a boundary.
void Membership::Approach(std::span<const double> goal, std::span<double> inside) {
  std::vector<double> outside(goal.begin(), goal.end()), middle(goal.size());
  for (int step = 0; step < kBisections; ++step) {
    for (size_t a = 0; a < goal.size(); ++a) middle[a] = (inside[a] + outside[a]) / 2;
    std::ranges::copy(middle, IsWellInside(middle) ? inside.begin() : std::span(outside).begin());
  }
}

bool Membership::MoveInside(std::span<double> point) {
  const Box& box = inequalities_.box;
  for (size_t a = 0; a < point.size(); ++a)
    point[a] = std::clamp(point[a], box.lower[a], box.upper[a]);
  if (IsWellInside(point)) return true;
  const std::vector<double> start(point.begin(), point.end());
  double depth = kFirstDepth;
  while (depth < 1 && StepInside(point, depth)) {
    if (IsWellInside(point)) {
      if (depth > kShallow) Approach(start, point);
      return true;
    }
    depth *= kDepthGrowth;
  }
  if (inequalities_.anchors.empty()) return false;
  const auto distance = [&](const std::vector<double>& anchor) { return Distance(start, anchor); };
  std::ranges::copy(*std::ranges::min_element(inequalities_.anchors, {}, distance), point.begin());
  Approach(start, point);
  return true;
}

}  // namespace simplexnet
