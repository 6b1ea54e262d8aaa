#include "core/methods/shape/extremes.h"

#include <algorithm>
#include <cmath>

#include "core/enclosure/sampler.h"
#include "core/status_macros.h"

namespace simplexnet::shape {
namespace {

// A climb halves its step this often, which leaves 4^-12 of the error at a smooth peak.
constexpr int kHalvings = 12, kMostSteps = 100;
// Simplices whose values stay below the best peak cannot lead to a clamp. So many are climbed all
// the same, since a higher peak spares clamps elsewhere.
constexpr size_t kSpareClimbs = 256;
// Rounding may leave a point of a slanted boundary outside, so one this much further in is offered
// too.
constexpr double kInwards = 0x1p-30;

// Searches for the greatest sign * f of one output.
class Climber {
 public:
  Climber(const Task& task, const PiecewiseLinear& map, int output, double sign)
      : sampler_(task.formula), map_(map), n_(map.mesh.dimension), output_(output), sign_(sign) {}

  absl::Status Run(double error, const BuildOptions& options, std::vector<double>& points) {
    std::vector<std::pair<double, SimplexId>> tops;
    tops.reserve(map_.mesh.simplex_count());
    for (SimplexId s = 0; s < map_.mesh.simplex_count(); ++s) tops.emplace_back(Value(Top(s)), s);
    std::ranges::make_heap(tops);
    Peak best;
    for (size_t climbs = 0; !tops.empty(); ++climbs, tops.pop_back()) {
      std::ranges::pop_heap(tops);
      const auto [top, s] = tops.back();
      if (top + (climbs < kSpareClimbs ? error : 0) <= best.height) break;
      SN_RETURN_IF_ERROR(options.Interrupted());
      if (const Peak peak = Climb(s); peak.height > best.height) best = peak;
    }
    points.insert(points.end(), best.point.begin(), best.point.begin() + n_);
    for (const VertexId v : map_.mesh.simplex(best.simplex))
      best.point = Toward(best.point, v, kInwards);
    points.insert(points.end(), best.point.begin(), best.point.begin() + n_);
    return absl::OkStatus();
  }

 private:
  struct Peak {
    Coordinates point = {};
    double height = -HUGE_VAL;
    SimplexId simplex = 0;
  };

  double Value(size_t v) const { return sign_ * map_.values[v * map_.outputs + output_]; }

  VertexId Top(SimplexId s) const {
    return std::ranges::max(map_.mesh.simplex(s), {}, [&](VertexId v) { return Value(v); });
  }

  Coordinates Toward(Coordinates point, VertexId v, double share) const {
    for (int a = 0; a < n_; ++a) point[a] = std::lerp(point[a], map_.mesh.vertex(v)[a], share);
    return point;
  }

  // Steps towards the corners span every direction that stays in the simplex.
  Peak Climb(SimplexId s) {
    Peak peak = {.simplex = s};
    std::array<double, kMaxOutputs> values;
    for (int step = 0, halvings = 0; step < kMostSteps && halvings <= kHalvings; ++step) {
      const double before = peak.height;
      for (const VertexId v : map_.mesh.simplex(s)) {
        const Coordinates point = Toward(peak.point, v, std::ldexp(1.0, -halvings));
        sampler_.Sample(std::span(point).first(n_), std::span(values).first(map_.outputs));
        if (sign_ * values[output_] > peak.height) peak = {point, sign_ * values[output_], s};
      }
      halvings += peak.height == before;
    }
    return peak;
  }

  Sampler sampler_;
  const PiecewiseLinear& map_;
  int n_, output_;
  double sign_;
};

}  // namespace

absl::StatusOr<std::vector<double>> FindExtremes(const Task& task, const ProvenMap& guide,
                                                 const BuildOptions& options) {
  const std::vector<double>& errors = guide.error_bounds();
  std::vector<double> points;
  for (int j = 0; j < task.formula.outputs(); ++j) {
    for (const double sign : {-1, 1}) {
      SN_RETURN_IF_ERROR(
          Climber(task, guide.map(), j, sign).Run(errors[j % errors.size()], options, points));
    }
  }
  return points;
}

}  // namespace simplexnet::shape
