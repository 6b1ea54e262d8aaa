#include "core/proof/counterexample.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/domain/chart.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/inequalities.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/exact_simplex.h"
#include "core/network/influence.h"
#include "core/network/integer.h"
#include "core/network/layered.h"
#include "core/text.h"

namespace simplexnet {
namespace {

using Point = std::vector<double>;

constexpr int kClimbRounds = 60;
constexpr double kStepFactor = 0.7;  // The last round's step is 2^-32 of the simplex.
constexpr Interval kWeightRounding = {1 - 0x1p-50, 1 + 0x1p-50};  // Covers ExactSimplex's 5u.

Corners CornersOf(const Complex& mesh, SimplexId s) {
  Corners corners = {};
  for (int i = 0; i <= mesh.dimension; ++i) corners[i] = mesh.vertex(mesh.simplex(s)[i]).data();
  return corners;
}

// Keeps the point at which the network most certainly misses the tolerance.
class WorstPoint {
 public:
  WorstPoint(const Task& task, Objection first)
      : task_(task), function_(task.formula), worst_(std::move(first)) {
    if (task.inequalities) cut_.emplace(*task.inequalities);
  }

  const Objection& get() const { return worst_; }

  // `network` encloses the exact network there.
  void Try(const Point& point, std::span<const Interval> network) {
    if (cut_ && !cut_->IsWellInside(point)) return;
    std::vector<Interval> place(point.size()), f(network.size());
    std::ranges::transform(point, place.begin(), Interval::Point);
    const Verdict verdict = function_.Values(place, f);
    if (verdict.defined()) return Compare(point, f, network);
    const bool certain = verdict.doubt == Doubt::kUndefined;
    Note(point, certain ? HUGE_VAL : 0, [&] {
      return absl::StrCat("the formula's ", std::string(verdict.operation),
                          certain ? " is" : " may be", " undefined there");
    });
  }

 private:
  // `excess` is by how many limits the tolerance is certainly missed, or negative.
  void Note(const Point& point, double excess, const auto& reason) {
    if (!(excess > excess_)) return;
    excess_ = excess;
    worst_ = {excess > 0, point, reason()};
  }

  void Compare(const Point& point, std::span<const Interval> f, std::span<const Interval> network) {
    const Tolerance& tolerance = task_.tolerance;
    const size_t groups = tolerance.absolute.size(), size = f.size() / groups;
    for (size_t g = 0; g < groups; ++g) {
      Interval error = Interval::Point(0), height = error;
      double crossing = -HUGE_VAL;
      for (size_t k = g * size; k < (g + 1) * size; ++k) {
        const Interval gap = f[k] - network[k];
        error = size == 1 ? Abs(gap) : Sqrt(Square(error) + Square(gap));
        height = size == 1 ? Abs(f[k]) : Sqrt(Square(height) + Square(f[k]));
        crossing = std::max(crossing, tolerance.side == Side::kAbove ? gap.lo : -gap.hi);
      }
      const double limit = (tolerance.absolute[g] + tolerance.relative * height).hi;
      const std::string whose = groups > 1 ? absl::StrCat(" of output ", g + 1) : "";
      Note(point, (error.lo - limit) / limit, [&] {
        if (error.lo <= limit) {
          return absl::StrCat("the enclosures of the error", whose, " there stay above ",
                              FormatNumber(limit));
        }
        return absl::StrCat("the error", whose, " there is at least ", FormatNumber(error.lo),
                            ", and the limit is ", FormatNumber(limit));
      });
      if (tolerance.side == Side::kBoth || !(crossing > 0)) continue;
      Note(point, crossing / limit, [&] {
        return absl::StrCat("the network is ", FormatNumber(crossing),
                            tolerance.side == Side::kAbove ? " below" : " above",
                            " the function there, on the wrong side");
      });
    }
  }

  const Task& task_;
  Encloser function_;
  std::optional<Membership> cut_;
  Objection worst_;
  double excess_ = -HUGE_VAL;
};

class Search {
 public:
  Search(const Task& task, const PiecewiseLinear& map, SimplexId s)
      : task_(task),
        map_(map),
        ids_(map.mesh.simplex(s)),
        simplex_(CornersOf(map.mesh, s), map.mesh.dimension),
        output_map_(task.output_map) {}

  Objection Run(std::span<const double> hint) {
    std::vector<Point> anchors;  // The corners, then the centre.
    for (const VertexId v : ids_) {
      anchors.emplace_back(map_.mesh.vertex(v).begin(), map_.mesh.vertex(v).end());
    }
    Point centre = anchors[0];
    for (size_t i = 1; i < ids_.size(); ++i) centre = Between(centre, anchors[i], 1.0 / (i + 1));
    anchors.push_back(centre);
    worst_.emplace(
        task_, Objection{.point = centre, .reason = "the formula's enclosures are too wide there"});
    for (size_t j = 0; j < anchors.size(); ++j) {
      for (size_t i = 0; i <= j; ++i) Try(Between(anchors[i], anchors[j], 0.5));
    }
    if (!hint.empty()) {
      // A hint on a facet may have been rounded to the outside.
      const Point point(hint.begin(), hint.end());
      for (const double share : {0.0, 0x1p-30, 0x1p-10}) Try(Between(point, centre, share));
    }
    double step = 0.5;
    for (int round = 0; round < kClimbRounds; ++round, step *= kStepFactor) {
      for (const Point& anchor : anchors) Try(Between(worst_->get().point, anchor, step));
    }
    return worst_->get();
  }

 private:
  static Point Between(Point from, const Point& to, double share) {
    for (size_t a = 0; a < from.size(); ++a) from[a] = std::lerp(from[a], to[a], share);
    return from;
  }

  // The exact network at a point, unless that is outside the simplex.
  std::optional<std::vector<Interval>> NetworkAt(const Point& point) {
    const size_t m = map_.outputs;
    std::vector<Interval> values(m, Interval::Point(0));
    for (size_t i = 0; i < ids_.size(); ++i) {
      const double weight = simplex_.Weight(static_cast<int>(i), point.data());
      if (weight < 0) return std::nullopt;
      for (size_t k = 0; k < m; ++k) {
        values[k] += weight * kWeightRounding * map_.values[ids_[i] * m + k];
      }
    }
    if (output_map_ && !output_map_->Values(std::vector(values), values).defined()) {
      return std::nullopt;
    }
    return values;
  }

  void Try(const Point& point) {
    if (const auto network = NetworkAt(point)) worst_->Try(point, *network);
  }

  const Task& task_;
  const PiecewiseLinear& map_;
  std::span<const VertexId> ids_;
  ExactSimplex simplex_;
  std::optional<Encloser> output_map_;
  std::optional<WorstPoint> worst_;
};

// A layered graph has no simplices in the domain to look in. So random points are tried, and the
// worst few climb.
constexpr size_t kLayeredPoints = 1 << 15, kClimbers = 8, kStepsPerRound = 64;

// In exact arithmetic.
std::vector<Interval> EncloseLayered(const Graph& graph, const Point& point) {
  std::vector<Interval> values(point.size()), outputs;
  if (graph.integer) {
    IntegerMachine machine(*graph.integer);
    for (const int64_t y : machine.Run(point)) outputs.push_back(Enclose(y) / graph.integer->scale);
    return outputs;
  }
  std::ranges::transform(point, values.begin(), Interval::Point);
  for (size_t i = 0; i < graph.units.size(); ++i) {
    const Feed& feed = graph.wiring->feeds[i];
    const Evaluator& unit = *graph.units[i].evaluator;
    Point middle;
    double distance = 0, value = 0;
    for (int a = 0; a < feed.box.dimension(); ++a) {
      const Interval argument = RangeOf(feed.arguments[a], values);
      middle.push_back(std::clamp(argument.mid(), feed.box.lower[a], feed.box.upper[a]));
      distance = AddUp(distance, argument.width());
    }
    unit.Evaluate(middle, {&value, 1}, {}, Outside::kClamp);
    values.push_back(value + Interval{-1, 1} *
                                 AddUp(unit.rounding()[0], MulUp(unit.lipschitz(), distance)));
  }
  for (const Affine& output : graph.wiring->outputs) outputs.push_back(RangeOf(output, values));
  return outputs;
}

// The points, [count, n], that take the most of the tolerance in plain doubles.
std::vector<Point> WorstOf(const Task& task, const Graph& graph, Sampler& sampler,
                           std::vector<double> points, size_t wanted) {
  const size_t n = graph.inputs(), m = graph.outputs(), count = points.size() / n;
  std::vector<double> exact(count * m), served(count * m), limits(m);
  if (graph.integer) {
    for (double& x : points) x = std::round(x) + 0.0;
    EvaluateIntegers(*graph.integer, points, served, Outside::kClamp, {});
  } else {
    EvaluateLayered(graph, points, served, {}, Outside::kClamp, {});
  }
  sampler.Sample(points, exact);
  const Allowance allowance(task.tolerance, static_cast<int>(m));
  std::vector<std::pair<double, size_t>> loads;
  std::vector<Interval> heights(m);
  std::vector<int> failures;
  if (task.inequalities) failures = Membership(*task.inequalities).Failures(points);
  for (size_t i = 0; i < count; ++i) {
    std::ranges::transform(std::span(exact).subspan(i * m, m), heights.begin(), Interval::Point);
    allowance.Limits(heights, limits);
    const auto size = [&](int k) {
      const double error = exact[i * m + k] - served[i * m + k];
      const bool wrong_side = allowance.side() == (error < 0 ? Side::kBelow : Side::kAbove);
      return std::abs(error) + (wrong_side ? limits[k / allowance.group_size()] : 0);
    };
    const bool outside = !failures.empty() && failures[i] >= 0;
    loads.emplace_back(outside ? HUGE_VAL : -allowance.Load(size, limits), i);
  }
  std::ranges::partial_sort(loads, loads.begin() + static_cast<ptrdiff_t>(wanted));
  std::vector<Point> worst;
  for (const auto& [load, i] : std::span(loads).first(wanted)) {
    worst.emplace_back(&points[i * n], &points[i * n] + n);
  }
  return worst;
}

}  // namespace

Objection FindCounterexample(const Task& task, const PiecewiseLinear& map, SimplexId simplex,
                             std::span<const double> hint) {
  return Search(task, map, simplex).Run(hint);
}

Objection FindCounterexample(const Task& task, const Graph& graph, std::span<const Point> hints,
                             const Interrupt& interrupt) {
  const Box& box = graph.integer ? graph.integer->domain : graph.wiring->domain;
  const size_t n = box.dimension();
  Sampler sampler(task.formula);
  WorstPoint worst(task, {});
  std::vector<double> points = SamplePoints(box, kLayeredPoints);
  for (const Point& hint : hints) points.insert(points.end(), hint.begin(), hint.end());
  std::minstd_rand random;
  for (Point point : WorstOf(task, graph, sampler, points, kClimbers)) {
    double step = 0.5;
    for (int round = 0; round < kClimbRounds && Poll(interrupt).ok();
         ++round, step *= kStepFactor) {
      // Each try moves along one axis, which leaves most units as bad as they are.
      std::vector<double> tries = point;
      for (size_t i = 1; i < kStepsPerRound; ++i) {
        tries.insert(tries.end(), point.begin(), point.end());
        const size_t a = random() % n;
        const double target = points[random() % kLayeredPoints * n + a];
        tries[i * n + a] = std::lerp(point[a], target, i % 2 == 0 ? step : 1);
      }
      point = WorstOf(task, graph, sampler, tries, 1)[0];
    }
    worst.Try(point, EncloseLayered(graph, point));
  }
  return worst.get();
}

}  // namespace simplexnet
