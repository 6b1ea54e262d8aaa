#include "core/proof/counterexample.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/enclosure/encloser.h"
#include "core/mesh/exact_simplex.h"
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

class Search {
 public:
  Search(const Task& task, const PiecewiseLinear& map, SimplexId s)
      : task_(task),
        map_(map),
        ids_(map.mesh.simplex(s)),
        simplex_(CornersOf(map.mesh, s), map.mesh.dimension),
        function_(task.formula),
        output_map_(task.output_map) {}

  Objection Run(std::span<const double> hint) {
    std::vector<Point> anchors;  // The corners, then the centre.
    for (const VertexId v : ids_) {
      anchors.emplace_back(map_.mesh.vertex(v).begin(), map_.mesh.vertex(v).end());
    }
    Point centre = anchors[0];
    for (size_t i = 1; i < ids_.size(); ++i) centre = Between(centre, anchors[i], 1.0 / (i + 1));
    anchors.push_back(centre);
    worst_ = {.point = centre, .reason = "the formula's enclosures are too wide there"};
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
      for (const Point& anchor : anchors) Try(Between(worst_.point, anchor, step));
    }
    return worst_;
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

  // `excess` is by how many limits the tolerance is certainly missed, or negative.
  void Note(const Point& point, double excess, const auto& reason) {
    if (!(excess > excess_)) return;
    excess_ = excess;
    worst_ = {excess > 0, point, reason()};
  }

  void Try(const Point& point) {
    const std::optional<std::vector<Interval>> network = NetworkAt(point);
    if (!network) return;
    std::vector<Interval> place(point.size()), f(network->size());
    std::ranges::transform(point, place.begin(), Interval::Point);
    const Verdict verdict = function_.Values(place, f);
    if (verdict.defined()) return Compare(point, f, *network);
    const bool certain = verdict.doubt == Doubt::kUndefined;
    Note(point, certain ? HUGE_VAL : 0, [&] {
      return absl::StrCat("the formula's ", std::string(verdict.operation),
                          certain ? " is" : " may be", " undefined there");
    });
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
  const PiecewiseLinear& map_;
  std::span<const VertexId> ids_;
  ExactSimplex simplex_;
  Encloser function_;
  std::optional<Encloser> output_map_;
  Objection worst_;
  double excess_ = -HUGE_VAL;
};

}  // namespace

Objection FindCounterexample(const Task& task, const PiecewiseLinear& map, SimplexId simplex,
                             std::span<const double> hint) {
  return Search(task, map, simplex).Run(hint);
}

}  // namespace simplexnet
