#include "core/methods/compact/univariate.h"

#include <algorithm>
#include <cmath>

#include "core/enclosure/sampler.h"
#include "core/methods/compact/corridor.h"
#include "core/methods/compact/residual.h"
#include "core/methods/table_nodes.h"
#include "core/proof/map_proof.h"
#include "core/status_macros.h"

namespace simplexnet::compact {
namespace {

// A margin d costs d / 2 of the pieces, and an accuracy d takes about 2 / sqrt(d) gates a piece.
// Aim to lose a small part of one piece, as long as a few million gates do.
constexpr double kLostPieces = 0.2, kAffordableGates = 3e6, kFineAccuracy = 5e-5,
                 kCoarseAccuracy = 0.01;

// The vertices of each connected part of a mesh, ascending.
std::vector<std::vector<double>> Parts(const Complex& mesh) {
  std::vector<std::pair<double, double>> segments;
  segments.reserve(mesh.simplex_count());
  for (size_t s = 0; s < mesh.simplex_count(); ++s) {
    segments.emplace_back(
        std::minmax(mesh.vertices[mesh.simplex(s)[0]], mesh.vertices[mesh.simplex(s)[1]]));
  }
  std::ranges::sort(segments);
  std::vector<std::vector<double>> parts;
  for (const auto& [from, to] : segments) {
    if (parts.empty() || parts.back().back() != from) parts.push_back({from});
    parts.back().push_back(to);
  }
  return parts;
}

// Adds those of `places` that are within a part to it.
void AddPlaces(std::span<const double> places, std::vector<std::vector<double>>& parts) {
  for (std::vector<double>& xs : parts) {
    const double first = xs.front(), last = xs.back();
    std::ranges::copy_if(places, std::back_inserter(xs),
                         [&](double x) { return first < x && x < last; });
    std::ranges::sort(xs);
    xs.erase(std::unique(xs.begin(), xs.end()), xs.end());
  }
}

// Traces the band that the tolerance allows with a polygon. Both are measured in half-widths of the
// band: the polygon's sides stray by about `accuracy`, and are then moved in by `margin`.
class Tracer {
 public:
  Tracer(const Task& task, double accuracy, double margin)
      : sampler_(task.formula),
        residual_(task.tolerance, 1),
        accuracy_(accuracy),
        margin_(margin),
        tabulated_(!task.formula.tables().empty()) {}

  // Empty if the function has ripples or rounding above the accuracy, which no few gates follow.
  absl::StatusOr<std::vector<Gate>> Trace(const std::vector<double>& xs,
                                          const BuildOptions& options) {
    // A smooth piece takes at most 3 / sqrt(accuracy) gates.
    most_gates_ = 4096 + static_cast<size_t>(4 * xs.size() / std::sqrt(accuracy_));
    // So many nodes of a table are close enough to see inflections, and more gates would fill
    // memory.
    const int first_depth = tabulated_ && xs.size() > 100'000 ? 2 : 0;
    gates_ = {GateAt(xs[0])};
    for (size_t i = 1; i < xs.size(); ++i) {
      if (i % 32 == 0) SN_RETURN_IF_ERROR(options.Interrupted());
      if (!Extend(GateAt(xs[i]), first_depth)) return std::vector<Gate>();
    }
    return std::move(gates_);
  }

 private:
  Gate GateAt(double x) {
    double f = 0;
    sampler_.Sample({&x, 1}, {&f, 1});
    const double radius = residual_.Radius(&f, 0), middle = f - residual_.centre() * radius;
    return {x, middle - (1 - margin_) * radius, middle + (1 - margin_) * radius};
  }

  // False once there are too many gates.
  bool Extend(const Gate& to, int depth) {
    const Gate from = gates_.back(), middle = GateAt(from.x + (to.x - from.x) / 2);
    if (from.x < middle.x && middle.x < to.x) {
      const double t = (middle.x - from.x) / (to.x - from.x);
      const double stray = std::max(std::abs(std::lerp(from.lower, to.lower, t) - middle.lower),
                                    std::abs(std::lerp(from.upper, to.upper, t) - middle.upper));
      // Keeping the middle leaves a quarter of the stray. The first two rounds see inflections.
      if (depth < 2 || (depth < 40 && stray > 2 * accuracy_ * (middle.upper - middle.lower))) {
        return Extend(middle, depth + 1) && Extend(to, depth + 1);
      }
      gates_.push_back(middle);
    }
    gates_.push_back(to);
    return gates_.size() <= most_gates_;
  }

  Sampler sampler_;
  Residual residual_;
  double accuracy_, margin_;
  bool tabulated_;
  size_t most_gates_ = 0;
  std::vector<Gate> gates_;
};

void Append(const std::vector<Knot>& knots, PiecewiseLinear& map) {
  for (const Knot& knot : knots) {
    const auto id = static_cast<VertexId>(map.values.size());
    if (&knot != knots.data()) map.mesh.simplices.insert(map.mesh.simplices.end(), {id - 1, id});
    map.mesh.vertices.push_back(knot.x);
    map.values.push_back(knot.y);
  }
}

}  // namespace

absl::StatusOr<std::optional<ProvenMap>> BuildUnivariate(const Task& task, const Complex& guide,
                                                         const BuildOptions& options) {
  std::vector<std::vector<double>> parts = Parts(guide);
  AddPlaces(TableNodes(task)[0], parts);
  const double pieces = guide.simplex_count(), affordable = pieces / kAffordableGates;
  double accuracy = std::clamp(affordable * affordable,
                               std::min(kLostPieces / pieces, kFineAccuracy), kCoarseAccuracy);
  // NOLINTNEXTLINE(bugprone-float-loop-counter): a round more or less changes no bound.
  for (double margin = 2 * accuracy; margin < 0.5; margin *= 3) {
    PiecewiseLinear map{.mesh = {.dimension = 1}, .outputs = 1};
    bool traced = true;
    for (const std::vector<double>& xs : parts) {
      SN_ASSIGN_OR_RETURN(const auto gates, Tracer(task, accuracy, margin).Trace(xs, options));
      traced = !gates.empty();
      if (!traced) break;
      if (!std::ranges::all_of(gates, [](const Gate& g) { return g.lower < g.upper; }))
        return std::nullopt;
      SN_ASSIGN_OR_RETURN(const auto knots, ShortestChain(gates, options));
      Append(knots, map);
    }
    if (!traced) {
      accuracy *= 3;
      continue;
    }
    SN_ASSIGN_OR_RETURN(MapProof::Outcome result, MapProof::Prove(task, std::move(map), options));
    if (result.proven || !result.flaw.ok()) return std::move(result.proven);
    AddPlaces(result.worst_points, parts);
  }
  return std::nullopt;
}

}  // namespace simplexnet::compact
