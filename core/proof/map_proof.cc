#include "core/proof/map_proof.h"

#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <limits>

#include "core/enclosure/prover.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/tiling.h"
#include "core/parallel.h"
#include "core/proof/drift.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Proves or refutes a tolerance on simplices whose vertex values are given. One per thread.
class SimplexProof {
 public:
  // Both must outlive this object.
  SimplexProof(const Task& task, const BuildOptions& options);

  // `vertices` is [n + 1, n] and `values` [n + 1, m]. `margin`, per output, widens the
  // error on both sides, for the evaluator's rounding. With a `drift`, [n + 1, n], the proof holds
  // for all vertices that far from the given ones. Gives up after `most_pieces`, or when the build
  // is interrupted.
  bool Prove(std::span<const double> vertices, std::span<const double> values,
             std::span<const double> margin, int most_pieces, std::span<const double> drift);

  // After a success: a bound on the error per group of the Allowance.
  const std::vector<double>& bounds() const { return bounds_; }

  // After a failure: a point at which the error is too large, or too close to the limit to prove.
  const std::vector<double>& worst_point() const { return worst_point_; }

 private:
  double FindWorstPoint(std::span<const Interval> piece, std::span<const double> vertices,
                        std::span<const double> values);

  const BuildOptions& options_;
  Allowance allowance_;
  int n_, m_;
  Prover prover_;
  Sampler sampler_;
  std::vector<double> bounds_, worst_point_;
};

SimplexProof::SimplexProof(const Task& task, const BuildOptions& options)
    : options_(options),
      allowance_(task.tolerance, task.formula.outputs()),
      n_(task.formula.inputs()),
      m_(task.formula.outputs()),
      prover_(task.formula),
      sampler_(task.formula) {}

bool SimplexProof::Prove(std::span<const double> vertices, std::span<const double> values,
                         std::span<const double> margin, int most_pieces,
                         std::span<const double> drift) {
  std::array<Interval, kMaxCorners * kMaxDimension> places;
  std::ranges::transform(vertices, places.begin(), Interval::Point);
  for (size_t i = 0; i < drift.size(); ++i) {
    if (drift[i] > 0) places[i] = places[i] + Interval{-drift[i], drift[i]};
  }
  bounds_.assign(allowance_.groups(), 0);
  std::array<Interval, kMaxOutputs> storage;
  const std::span<Interval> errors = std::span(storage).first(m_);
  std::array<double, kMaxOutputs> limits;
  int pieces = 0;
  return prover_.Walk(std::span(places).first(vertices.size()), values, [&](const Piece& piece) {
    for (int k = 0; k < m_; ++k) {
      errors[k] = piece.error[k] + Interval{-1, 1} * margin[k];
    }
    allowance_.Limits(piece.value, limits);
    ++pieces;
    if (allowance_.Admits(errors, limits)) {
      for (int g = 0; g < allowance_.groups(); ++g) {
        bounds_[g] = std::max(bounds_[g], allowance_.Norm(errors, g));
      }
      return Step::kKeep;
    }
    // Outputs reach their extremes at different points, so each must refute the piece alone.
    for (int k = 0; k < m_; ++k) errors[k] = Interval::Point(piece.value[k].magnitude());
    allowance_.Limits(errors, limits);
    bool refuted = false;
    for (int k = 0; k < m_; ++k) {
      const double limit = limits[k / allowance_.group_size()];
      refuted |= piece.seen[k].hi > (allowance_.side() == Side::kAbove ? 0 : limit);
      refuted |= piece.seen[k].lo < (allowance_.side() == Side::kBelow ? 0 : -limit);
    }
    const bool interrupted = pieces % 16 == 0 && !options_.Interrupted().ok();
    const bool last = piece.verdict.doubt == Doubt::kUndefined || interrupted ||
                      pieces >= most_pieces || piece.depth >= 44 * n_;
    if (!refuted && !last) return Step::kSplit;
    // A refuted piece is split on until a point shows the fault, which the caller can then mend.
    if (FindWorstPoint(piece.vertices, vertices, values) <= 1 && !last) return Step::kSplit;
    return Step::kStop;
  });
}

// Tries the corners and the edges' midpoints of the piece, and returns the worst one's load.
double SimplexProof::FindWorstPoint(std::span<const Interval> piece,
                                    std::span<const double> vertices,
                                    std::span<const double> values) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::DontAlign,
                               kMaxDimension, kMaxDimension>;
  Matrix edges(n_, n_);
  for (int i = 0; i < n_; ++i) {
    for (int a = 0; a < n_; ++a) edges(a, i) = vertices[(i + 1) * n_ + a] - vertices[a];
  }
  const Matrix inverse = edges.fullPivLu().inverse();
  std::vector<double> point(n_), errors(m_), limits(m_);
  std::vector<Interval> heights(m_);
  double worst = -1;
  for (int j = 0; j <= n_; ++j) {
    for (int i = 0; i <= j; ++i) {
      for (int a = 0; a < n_; ++a) point[a] = (piece[i * n_ + a].lo + piece[j * n_ + a].lo) / 2;
      sampler_.Sample(point, errors);
      std::ranges::transform(errors, heights.begin(), Interval::Point);
      allowance_.Limits(heights, limits);
      for (int k = 0; k < m_; ++k) errors[k] -= values[k];
      for (int c = 0; c < n_; ++c) {
        double weight = 0;
        for (int a = 0; a < n_; ++a) weight += inverse(c, a) * (point[a] - vertices[a]);
        for (int k = 0; k < m_; ++k) errors[k] -= weight * (values[(c + 1) * m_ + k] - values[k]);
      }
      const double load = allowance_.Load(
          [&](int k) {
            const bool wrong_side =
                allowance_.side() == (errors[k] < 0 ? Side::kBelow : Side::kAbove);
            return std::abs(errors[k]) + (wrong_side ? limits[k / allowance_.group_size()] : 0);
          },
          limits);
      if (load > worst) worst = load, worst_point_ = point;
    }
  }
  return worst;
}

}  // namespace

absl::StatusOr<MapProof::Outcome> MapProof::Prove(const Task& task, PiecewiseLinear map,
                                                  const BuildOptions& options, int most_pieces,
                                                  std::span<const double> least_drift) {
  SN_RETURN_IF_ERROR(CheckShape(map));
  if (map.mesh.dimension != task.formula.inputs() || map.outputs != task.formula.outputs()) {
    return Invalid("the map and the formula differ in their inputs or outputs");
  }
  absl::StatusOr<std::vector<double>> needed =
      CheckTiling(task.domain, map.mesh, options.interrupt);
  SN_RETURN_IF_ERROR(options.Interrupted());
  if (!needed.ok()) return Outcome{.flaw = needed.status()};
  std::ranges::transform(*needed, least_drift, needed->begin(), std::ranges::max);
  const std::span<const double> drift = *needed;

  SN_ASSIGN_OR_RETURN(const std::shared_ptr<const Evaluator> evaluator,
                      Evaluator::OnMesh(std::move(map), options.interrupt));
  const Complex& mesh = evaluator->map().mesh;
  const size_t n = mesh.dimension, m = evaluator->map().outputs;
  const std::vector<double> rounding =
      task.tolerance.relative > 0 ? evaluator->LocalRounding() : evaluator->rounding();
  const size_t rounding_stride = task.tolerance.relative > 0 ? m : 0;

  const double longest = LongestDrift(drift);
  SN_ASSIGN_OR_RETURN(const DriftBound moved,
                      DriftError(task.domain, *evaluator, longest, drift, options.interrupt));

  struct Worker {
    SimplexProof proof;
    std::vector<double> bounds, vertices, values, margin, drifts;
  };
  const std::vector<double> zeros(task.tolerance.absolute.size());
  std::vector<Worker> workers(ThreadCount(), {SimplexProof(task, options), zeros});
  std::vector<std::vector<double>> worst_points(mesh.simplex_count());
  SN_RETURN_IF_ERROR(ParallelFor(mesh.simplex_count(), 4, options, [&](int thread, size_t s) {
    auto& [proof, bounds, vertices, values, margin, drifts] = workers[thread];
    vertices.clear();
    values.clear();
    drifts.clear();
    margin.assign(m, 0);
    for (const VertexId v : mesh.simplex(s)) {
      vertices.insert(vertices.end(), mesh.vertex(v).begin(), mesh.vertex(v).end());
      if (longest > 0) std::ranges::copy(drift.subspan(v * n, n), std::back_inserter(drifts));
      for (size_t k = 0; k < m; ++k) {
        values.push_back(evaluator->map().values[v * m + k]);
        margin[k] = std::max(margin[k], AddUp(rounding[v * rounding_stride + k], moved.bound));
      }
    }
    if (proof.Prove(vertices, values, margin, most_pieces, drifts)) {
      std::ranges::transform(bounds, proof.bounds(), bounds.begin(), std::ranges::max);
    } else {
      worst_points[s] = proof.worst_point();
      worst_points[s].resize(n);
    }
    return absl::OkStatus();
  }));
  SN_RETURN_IF_ERROR(options.Interrupted());

  Outcome result;
  std::vector<double> bounds = zeros;
  for (const Worker& worker : workers) {
    std::ranges::transform(bounds, worker.bounds, bounds.begin(), std::ranges::max);
  }
  for (SimplexId s = 0; s < worst_points.size(); ++s) {
    if (worst_points[s].empty()) continue;
    result.failures.push_back(s);
    result.worst_points.insert(result.worst_points.end(), worst_points[s].begin(),
                               worst_points[s].end());
  }
  if (result.failures.empty()) result.proven = ProvenMap(&task, evaluator, std::move(bounds));
  return result;
}

}  // namespace simplexnet
