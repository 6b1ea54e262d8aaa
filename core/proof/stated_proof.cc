#include "core/proof/stated_proof.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/enclosure/sampler.h"
#include "core/mesh/tiling.h"
#include "core/network/mesh_gaps.h"
#include "core/parallel.h"
#include "core/proof/counterexample.h"
#include "core/proof/drift.h"
#include "core/proof/graph_proof.h"
#include "core/proof/integer_proof.h"
#include "core/proof/simplex_distance.h"
#include "core/proof/simplex_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// A stated bound has next to no room, so its worst simplices take far more pieces than in a build.
constexpr int kMostPieces = 1 << 17;
// Simplices whose proof may fail before the search for a counterexample ends.
constexpr int kMostFailures = 16;
constexpr size_t kGrain = 16;  // Simplices between polls.

}  // namespace

class StatedProof::Run {
 public:
  Run(const Claim& claim, const StatedBounds& stated, const BuildOptions& options)
      : claim_(claim), task_(claim.task()), stated_(stated), options_(options) {}

  // Leaves an objection unless the mesh tiles the domain.
  absl::Status FindDrift(const PiecewiseLinear& map) {
    SN_RETURN_IF_ERROR(CheckShape(map));
    const Tolerance& tolerance = claim_.terms_.tolerance;
    const size_t count = stated_.errors.size(), limits = tolerance.absolute.size();
    const auto sound = [](double x) { return x >= 0 && std::isfinite(x); };
    if (map.mesh.dimension != task_.formula.inputs() || map.outputs != task_.formula.outputs() ||
        count != std::max<size_t>(limits, 1) || !std::ranges::all_of(stated_.errors, sound) ||
        !sound(stated_.input_rounding) || !sound(stated_.output_rounding) ||
        (by_distance() &&
         (count > 1 || map.outputs > kMaxDimension || tolerance.side != Side::kBoth))) {
      return Invalid("the network's sizes or bounds do not fit its request");
    }
    std::vector<double> place;
    absl::StatusOr<std::vector<double>> drift =
        CheckTiling(task_.domain, map.mesh, options_.interrupt, &place);
    SN_RETURN_IF_ERROR(options_.Interrupted());
    if (drift.ok()) {
      drift_ = *std::move(drift);
    } else {
      objection_ = {.point = place, .reason = std::string(drift.status().message())};
    }
    return absl::OkStatus();
  }

  // A point of the domain that misses the mesh gets the affine map of a simplex that is that near.
  void AllowForDrift(const Evaluator& evaluator) {
    everywhere_ = MulUp(evaluator.lipschitz(), LongestDrift(drift_));
  }

  absl::Status AllowForEvaluation(const Evaluator& evaluator) {
    SN_ASSIGN_OR_RETURN(
        const DriftBound moved,
        DriftError(task_.domain, evaluator, LongestDrift(drift_), drift_, options_.interrupt));
    everywhere_ = moved.bound;
    rounding_ = evaluator.LocalRounding();
    if (!claim_.domain_.to_mesh) return absl::OkStatus();
    double distance = stated_.input_rounding;
    input_change_ = MulUp(evaluator.lipschitz(), distance);
    if (const auto* mesh = std::get_if<Complex>(&task_.domain)) {
      SN_ASSIGN_OR_RETURN(input_change_,
                          NarrowForGaps(*mesh, evaluator, distance, HUGE_VAL, distance));
    }
    return absl::OkStatus();
  }

  bool failed() const { return objection_.has_value(); }
  Outcome Failure() const { return {.objection = InDomain(claim_, *objection_)}; }

  absl::StatusOr<Outcome> Prove(const Unit& unit) {
    evaluator_ = unit.evaluator.get();
    const Tolerance& tolerance = claim_.terms_.tolerance;
    SN_ASSIGN_OR_RETURN(std::vector<double> reached, ProveAll({stated_.errors}));
    if (!failed() && !tolerance.absolute.empty() &&
        (tolerance.side != Side::kBoth ||
         !std::ranges::equal(stated_.errors, LessSpare(tolerance).absolute, std::less_equal()))) {
      SN_RETURN_IF_ERROR(ProveAll(tolerance).status());
    }
    if (!failed() && unit.vertex_map) CheckVertexMap(*unit.vertex_map);
    if (failed()) return Failure();

    SN_ASSIGN_OR_RETURN(CertifiedGraph network, claim_.Assemble(unit));
    Certificate& certificate = network.certificate;
    certificate.error_bounds.value_ = stated_.errors;
    certificate.input_rounding.value_ = stated_.input_rounding;
    certificate.output_rounding.value_ = stated_.output_rounding;
    claim_.StateBasis(certificate);
    return Outcome{std::move(network), std::move(reached)};
  }

 private:
  struct Worker {
    SimplexProof by_forms;
    SimplexDistance by_distance;
    std::vector<double> reached, margin;
    std::pair<size_t, std::vector<double>> failure;  // Its first simplex that failed, and a point.
  };

  // Each method's bound is proven the way that it was found, since it may have no room for another.
  bool by_distance() const { return claim_.terms_.into_target_mesh; }
  const PiecewiseLinear& map() const { return evaluator_->map(); }

  // For a point of the mesh. Only the cube around a ball has others.
  bool IsInDomain(std::span<const double> point) const {
    if (!claim_.domain_.to_mesh || claim_.ball_ || claim_.declared_domain_) return true;
    Interval squares = Interval::Point(0);
    for (const double x : point) squares += Square(Interval::Point(x));
    return squares.hi <= 1;
  }

  void CheckVertexMap(const VertexMap& vertex_map) {
    SimplexId culprit = 0;
    const absl::Status status = CheckSimplicial(map().mesh, vertex_map, &culprit);
    if (status.ok()) return;
    const std::span<const double> vertex = map().mesh.vertex(map().mesh.simplex(culprit)[0]);
    objection_ = {.point = {vertex.begin(), vertex.end()}, .reason = std::string(status.message())};
  }

  // Per output, how far the value that counts may be from the map on the moved simplex.
  void FindMargin(SimplexId s, double more, std::vector<double>& margin) const {
    const size_t m = map().outputs;
    margin.assign(m, 0);
    for (size_t k = 0; k < m; ++k) {
      if (!rounding_.empty()) {
        for (const VertexId v : map().mesh.simplex(s)) {
          margin[k] = std::max(margin[k], rounding_[v * m + k]);
        }
        margin[k] = std::min(margin[k], evaluator_->rounding()[k]);
      }
      margin[k] = AddUp(AddUp(margin[k], everywhere_), more);
    }
  }

  bool ProveByDistance(Worker& worker, SimplexId s, double limit) const {
    FindMargin(s, 0, worker.margin);
    Interval squares = Interval::Point(0);
    for (const double r : worker.margin) squares += Square(Interval::Point(r));
    // An output map takes the values' rounding with it, and adds its own.
    const bool mapped = task_.output_map.has_value();
    const double before = AddUp(Sqrt(squares).hi, input_change_);
    const double after = mapped ? (rounding_.empty() ? 0 : stated_.output_rounding) : before;
    const SimplexCorners corners(map(), s, drift_);
    const double distance = worker.by_distance.Bound(corners.places(), corners.values(),
                                                     mapped ? before : 0, AddDown(limit, -after));
    const double bound = AddUp(distance, after);
    worker.reached[0] = std::max(worker.reached[0], bound);
    return bound <= limit;
  }

  bool ProveByForms(Worker& worker, SimplexId s, double more_margin) const {
    FindMargin(s, more_margin, worker.margin);
    const SimplexCorners corners(map(), s, drift_);
    SimplexProof& proof = worker.by_forms;
    if (!proof.Prove(corners, worker.margin, kMostPieces) &&
        !proof.ProveByHessian(corners, worker.margin)) {
      return false;
    }
    std::ranges::transform(worker.reached, proof.bounds(), worker.reached.begin(),
                           std::ranges::max);
    return true;
  }

  // Returns the bounds reached, or leaves an objection.
  absl::StatusOr<std::vector<double>> ProveAll(const Tolerance& tolerance) {
    const Task goal = {.formula = task_.formula,
                       .tolerance = tolerance,
                       .output_map = task_.output_map,
                       .inequalities = task_.inequalities};
    // The input map's rounding is a norm. Where only norms count, it comes off the limits.
    const bool off_limits = tolerance.side == Side::kBoth && !by_distance();
    const double change = off_limits ? input_change_ : 0;
    Task lowered = goal;
    lowered.tolerance = LessSpare(tolerance);
    for (double& limit : lowered.tolerance.absolute) limit = AddDown(limit, -change);

    std::vector<double> reached(tolerance.absolute.size());
    std::vector<Worker> workers(ThreadCount(),
                                {{lowered, options_}, SimplexDistance(task_), reached});
    const size_t count = map().mesh.simplex_count();
    size_t next = 0;
    const auto prove = [&](int thread, size_t i) {
      Worker& worker = workers[thread];
      const auto s = static_cast<SimplexId>(next + i);
      if (by_distance() ? ProveByDistance(worker, s, tolerance.absolute[0])
                        : ProveByForms(worker, s, off_limits ? 0 : input_change_)) {
        return absl::OkStatus();
      }
      worker.failure = std::min(worker.failure, {s, worker.by_forms.worst_point()});
      return absl::AbortedError("a simplex failed");
    };
    for (int failures = 0; next < count && failures < kMostFailures; ++failures) {
      for (Worker& worker : workers) worker.failure = {count, {}};
      absl::Status status = ParallelFor(count - next, kGrain, options_, prove);
      SN_RETURN_IF_ERROR(options_.Interrupted());
      if (status.ok()) break;
      // All simplices before the least failure have been tried, whatever the threads did.
      const auto& [s, hint] = std::ranges::min_element(workers, {}, &Worker::failure)->failure;
      if (s == count) return status;
      Objection found = FindCounterexample(goal, map(), s, hint);
      found.refuted = found.refuted && IsInDomain(found.point);
      if (!failed() || found.refuted) objection_ = std::move(found);
      next = objection_->refuted ? count : s + 1;
    }
    for (const Worker& worker : workers) {
      std::ranges::transform(reached, worker.reached, reached.begin(), std::ranges::max);
    }
    for (double& bound : reached) bound = AddUp(bound, change);
    return reached;
  }

  const Claim& claim_;
  const Task& task_;
  const StatedBounds& stated_;
  const BuildOptions& options_;
  const Evaluator* evaluator_ = nullptr;
  std::vector<double> drift_;
  std::vector<double> rounding_;  // The evaluator's LocalRounding, or empty for the exact map.
  double everywhere_ = 0;         // What the drift adds to each output.
  double input_change_ = 0;       // How far the input map's rounding moves N, in the norm.
  std::optional<Objection> objection_;
};

absl::StatusOr<StatedProof::Outcome> StatedProof::OfExactMap(const Claim& claim,
                                                             PiecewiseLinear map,
                                                             std::optional<VertexMap> vertex_map,
                                                             const StatedBounds& stated,
                                                             const BuildOptions& options) {
  Run run(claim, stated, options);
  SN_RETURN_IF_ERROR(run.FindDrift(map));
  if (run.failed()) return run.Failure();
  SN_ASSIGN_OR_RETURN(auto evaluator, Evaluator::OnMesh(std::move(map), options.interrupt));
  run.AllowForDrift(*evaluator);
  return run.Prove({std::move(evaluator), std::move(vertex_map)});
}

absl::StatusOr<StatedProof::Outcome> StatedProof::OfUnit(const Claim& claim, const Unit& unit,
                                                         const StatedBounds& stated,
                                                         const BuildOptions& options) {
  Run run(claim, stated, options);
  SN_RETURN_IF_ERROR(run.FindDrift(unit.evaluator->map()));
  if (run.failed()) return run.Failure();
  SN_RETURN_IF_ERROR(run.AllowForEvaluation(*unit.evaluator));
  return run.Prove(unit);
}

absl::StatusOr<StatedProof::Outcome> StatedProof::OfGraph(const Claim& claim, const Graph& graph,
                                                          const StatedBounds& stated,
                                                          const BuildOptions& options) {
  Task task = claim.task();
  if (graph.inputs() != task.formula.inputs() || graph.outputs() != task.formula.outputs() ||
      stated.errors.size() != task.tolerance.absolute.size()) {
    return Invalid("the network's sizes or bounds do not fit its request");
  }
  std::vector<PiecewiseLinear> maps;
  maps.reserve(graph.units.size());
  for (const Unit& unit : graph.units) maps.push_back(unit.evaluator->map());
  const absl::StatusOr<GraphProof::Outcome> proof =
      graph.integer ? IntegerProof::Prove(claim.task(), *graph.integer, options)
                    : GraphProof::Prove(claim.task(), *graph.wiring, std::move(maps), options);
  SN_RETURN_IF_ERROR(options.Interrupted());
  if (proof.ok() && proof->proven &&
      std::ranges::equal(proof->proven->error_bounds(), stated.errors, std::less_equal())) {
    SN_ASSIGN_OR_RETURN(CertifiedGraph network, claim.Certify(*proof->proven));
    network.certificate.error_bounds.value_ = stated.errors;
    return Outcome{std::move(network), proof->proven->error_bounds()};
  }

  using Points = std::vector<std::vector<double>>;
  task.tolerance = claim.terms_.tolerance;
  Objection objection =
      FindCounterexample(task, graph, proof.ok() ? proof->failures : Points(), options.interrupt);
  task.tolerance = {stated.errors};
  if (!objection.refuted) {
    Points failures;
    if (graph.integer && !graph.integer->split) {
      failures = IntegerProof::Prove(task, *graph.integer, options)
                     .value_or(GraphProof::Outcome())
                     .failures;
    }
    objection = FindCounterexample(task, graph, failures, options.interrupt);
  }
  SN_RETURN_IF_ERROR(options.Interrupted());
  if (!objection.refuted) {
    objection.reason = proof.ok() ? "the errors that can be proven add up to more than is stated"
                                  : std::string(proof.status().message());
  }
  return Outcome{.objection = std::move(objection)};
}

Certificate StatedProof::OnTrust(Basis basis, std::string assumption, const StatedBounds& stated) {
  Certificate certificate;
  certificate.basis.value_ = basis;
  certificate.assumption.value_ = std::move(assumption);
  certificate.error_bounds.value_ = stated.errors;
  certificate.input_rounding.value_ = stated.input_rounding;
  certificate.output_rounding.value_ = stated.output_rounding;
  return certificate;
}

Objection InDomain(const Claim& claim, Objection objection) {
  const std::optional<Formula>& to_real = claim.domain().from_mesh;
  if (to_real && !objection.point.empty()) {
    Sampler(*to_real).Sample(std::vector(objection.point), objection.point);
  }
  return objection;
}

}  // namespace simplexnet
