#include <algorithm>
#include <cmath>

#include "core/enclosure/sampler.h"
#include "core/methods/integer/counts.h"
#include "core/methods/integer/integer.h"
#include "core/methods/integer/search.h"
#include "core/methods/integer/sums.h"
#include "core/methods/layered/layered.h"
#include "core/proof/integer_proof.h"
#include "core/proof/integer_shadow.h"
#include "core/proof/map_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace integer {
namespace {

// Of the room that the outputs' rounding leaves: what all the other roundings may take.
constexpr double kRoundingShare = 0.06;
constexpr double kWorkPerUnit = 1e6;  // Visits to points: about a hundredth of a second.
// Of a unit's band. The proof takes influences over whole pieces, and so finds them a little
// larger.
constexpr double kUsedShare = 0.97;

// Puts integer tables in the place of the layered method's meshes.
class Layers : public layered::Finish {
 public:
  Layers(const IntegerRequest& request, double output_load, const BuildOptions& options)
      : request_(request), output_load_(output_load), options_(options) {
    options_.on_progress = nullptr;
  }

  double reserve() const override { return output_load_ + kRoundingShare * (1 - output_load_); }

  absl::StatusOr<PiecewiseLinear> Refit(const layered::FittedUnit& real) override {
    const Box& box = real.box;
    const size_t n = box.dimension();
    constexpr double kWidth = 1 << kMaxBlockBits;  // Sums shrinks it to what is needed.
    const auto arguments_of = [&](std::span<const double> places) {
      std::vector<Point> points(places.size() / n, Point(n));
      for (size_t i = 0; i < places.size(); ++i) {
        const double share = (places[i] - box.lower[i % n]) / (box.upper[i % n] - box.lower[i % n]);
        points[i / n][i % n] = std::round(std::clamp(share, 0.0, 1.0) * kWidth);
      }
      return points;
    };
    Sampler sampler(real.function);
    std::vector<double> places, values;
    Goal goal = {.widths = std::vector<int64_t>(n, kWidth)};
    goal.bands = [&](std::span<const double> points, std::span<Interval> bands) -> absl::Status {
      places.resize(points.size());
      values.resize(bands.size());
      for (size_t i = 0; i < points.size(); ++i) {
        places[i] = std::lerp(box.lower[i % n], box.upper[i % n], points[i] / kWidth);
      }
      sampler.Sample(places, values);
      for (size_t i = 0; i < values.size(); ++i) {
        const double radius = kUsedShare * real.radius(Interval::Point(values[i]));
        bands[i] = {values[i] - radius, values[i] + radius};
        if (!(bands[i].lo < bands[i].hi)) return Invalid("needs more digits than a table has");
      }
      return options_.Interrupted();
    };
    // The real line has a vertex at each kink. A mesh is checked by its own proof.
    if (n == 1) goal.probes = arguments_of(real.map.mesh.vertices);
    const auto check = [&](IntegerUnit unit) -> absl::StatusOr<std::vector<Point>> {
      if (n == 1) return std::vector<Point>();
      unit.summary.box = box;
      const Task task = {real.function, box, {{real.radius(Interval::Whole())}}};
      SN_ASSIGN_OR_RETURN(const MapProof::Outcome outcome,
                          MapProof::Prove(task, RealMapOf(unit), options_));
      SN_RETURN_IF_ERROR(outcome.flaw);
      return arguments_of(outcome.worst_points);
    };
    SN_ASSIGN_OR_RETURN(Found found, SearchUnit(goal, kWorkPerUnit, check, options_));
    if (!found.unit) return Invalid("has no integer table");
    units_.resize(std::max<size_t>(units_.size(), real.index + 1), {{}});
    IntegerUnit& unit = units_[real.index] = *std::move(found.unit);
    unit.summary.box = box;
    return RealMapOf(unit);
  }

  absl::StatusOr<GraphProof::Outcome> Prove(const Split& split, Wiring wiring,
                                            std::vector<PiecewiseLinear> maps) override {
    SN_ASSIGN_OR_RETURN(const Graph real,
                        MakeLayered(std::move(wiring), std::move(maps), options_.interrupt));
    SN_ASSIGN_OR_RETURN(IntegerGraph graph,
                        WithSums(real, split, units_, request_.scale, reserve() - output_load_));
    SN_ASSIGN_OR_RETURN(IntegerProof::Outcome outcome,
                        IntegerProof::Prove(request_.task, std::move(graph), options_));
    if (!outcome.proven && !(outcome.rounding_load < 1)) {
      return Invalid("the tolerance is below what 32-bit tables can hold through the layered ",
                     "network; choose a larger tolerance or scale");
    }
    return outcome;
  }

 private:
  const IntegerRequest& request_;
  double output_load_;
  BuildOptions options_;
  std::vector<IntegerUnit> units_;
};

}  // namespace
}  // namespace integer

absl::StatusOr<ProvenGraph> BuildIntegerLayers(const IntegerRequest& request,
                                               const BuildOptions& options) {
  SN_ASSIGN_OR_RETURN(const integer::Counts counts,
                      integer::Counts::Survey(request, /*exhaustive=*/false, options));
  integer::Layers layers(request, 1 / counts.narrowest(), options);
  return BuildLayered(request.task, options, &layers);
}

}  // namespace simplexnet
