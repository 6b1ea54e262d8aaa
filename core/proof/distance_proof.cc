#include "core/proof/distance_proof.h"
#include "core/enclosure/encloser.h"
#include "core/parallel.h"
#include "core/status_macros.h"
#include "core/text.h"

#include <algorithm>
#include <limits>

namespace simplexnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kMostPieces = 2048;

// Adds to each edge's score its squared length, in units of the rows' extent.
void ScoreEdges(std::span<const Interval> rows, int corners, int width, std::span<double> scores) {
  for (int c = 0; c < width; ++c) {
    Interval extent = rows[c];
    for (int i = 1; i < corners; ++i) extent = Hull(extent, rows[i * width + c]);
    for (int j = 1; j < corners && extent.hi > extent.lo; ++j) {
      for (int i = 0; i < j; ++i) {
        const double step = (rows[j * width + c].lo - rows[i * width + c].lo) / extent.width();
        scores[EdgeIndex(i, j)] += step * step;
      }
    }
  }
}

// The same on one simplex. One per thread.
class SimplexDistance {
 public:
  // `output_map` takes the values of N to the real space. They may be off by `slack`, but are
  // clamped to `bounds`.
  SimplexDistance(const Formula& function, const std::optional<Formula>& output_map, double slack,
                  const Sides& bounds);

  // On the simplex with vertices `places`, [n + 1, n], where N takes `values`, [n + 1, m]. It
  // subdivides the proof for a while to reach `goal`.
  double Bound(std::span<const Interval> places, std::span<const double> values, double goal);

 private:
  struct Frame {
    std::array<Interval, kMaxCorners * kMaxDimension> places, values;
  };

  double Refine(const Frame& frame, int depth, double goal);
  double Enclose(const Frame& frame);

  int n_, m_;
  Encloser function_;
  std::optional<Encloser> output_map_;
  double slack_;
  Sides bounds_;
  int pieces_left_ = 0;
};

SimplexDistance::SimplexDistance(const Formula& function, const std::optional<Formula>& output_map,
                                 double slack, const Sides& bounds)
    : n_(function.inputs()),
      m_(function.outputs()),
      function_(function),
      output_map_(output_map),
      slack_(slack),
      bounds_(bounds) {}

double SimplexDistance::Bound(std::span<const Interval> places, std::span<const double> values,
                              double goal) {
  Frame frame;
  std::ranges::copy(places, frame.places.begin());
  std::ranges::transform(values, frame.values.begin(), Interval::Point);
  pieces_left_ = kMostPieces;
  return Refine(frame, 0, goal);
}

double SimplexDistance::Refine(const Frame& frame, int depth, double goal) {
  const double whole = Enclose(frame);
  if (whole <= goal || depth == 6 * n_ + 6 || --pieces_left_ <= 0) return whole;
  std::array<double, kMaxEdges> scores = {};
  ScoreEdges(frame.places, n_ + 1, n_, scores);
  ScoreEdges(frame.values, n_ + 1, m_, scores);
  int i = static_cast<int>(std::ranges::max_element(scores) - scores.begin()), j = 1;
  while (i >= j) i -= j++;

  double parts = 0;
  for (const int replaced : {i, j}) {
    Frame half = frame;
    for (const auto& [rows, width] : {std::pair(&half.places, n_), std::pair(&half.values, m_)}) {
      for (int c = 0; c < width; ++c) {
        (*rows)[replaced * width + c] = ((*rows)[i * width + c] + (*rows)[j * width + c]) * 0.5;
      }
    }
    parts = std::max(parts, Refine(half, depth + 1, std::max(goal, parts)));
    if (parts >= whole) return whole;
  }
  return parts;
}

double SimplexDistance::Enclose(const Frame& frame) {
  // The distance to a box is convex, so without an output map it peaks at a corner's value.
  std::span<const Interval> images = std::span(frame.values).first((n_ + 1) * m_);
  Sides box, mapped;
  if (output_map_) {
    for (int k = 0; k < m_; ++k) {
      box[k] = images[k];
      for (int i = 1; i <= n_; ++i) box[k] = Hull(box[k], images[i * m_ + k]);
      box[k] = Intersect(box[k] + Interval{-slack_, slack_}, bounds_[k]);
    }
    const std::span<Interval> image = std::span(mapped).first(m_);
    if (!output_map_->Values(std::span(box).first(m_), image).defined()) return kInfinity;
    images = image;
  }
  double bound = 0;
  const auto measure = [&](std::span<const SimplexForm> forms) {
    for (size_t row = 0; row < images.size(); row += m_) {
      Interval squares = Interval::Point(0);
      for (int k = 0; k < m_; ++k) squares += Square(forms[k].range - images[row + k]);
      bound = std::max(bound, Sqrt(squares).hi);
    }
  };
  const Verdict verdict = function_.Forms(std::span(frame.places).first((n_ + 1) * n_), measure);
  return verdict.defined() ? bound : kInfinity;
}

}  // namespace

absl::StatusOr<std::vector<double>> DistanceProof::Measure(std::vector<double> values,
                                                           double goal) {
  const Complex& mesh = mesh_.mesh();
  const size_t n = mesh.dimension, m = task_.formula.outputs();
  if (m > kMaxDimension || values.size() != mesh.vertex_count() * m) {
    return absl::InternalError("the values do not fit the mesh");
  }
  options_.Report({"proving", 0.9, static_cast<int64_t>(mesh.simplex_count())});
  std::vector<SimplexDistance> provers(
      ThreadCount(), {task_.formula, task_.output_map, slack_, task_.output_bounds});
  std::vector<double> distances(mesh.simplex_count());
  SN_RETURN_IF_ERROR(ParallelFor(distances.size(), 64, options_, [&](int thread, size_t s) {
    std::array<Interval, kMaxCorners * kMaxDimension> places;
    mesh_.EncloseSimplex(s, places);
    std::array<double, kMaxCorners * kMaxDimension> corners;
    double* end = corners.data();
    for (const VertexId v : mesh.simplex(s)) end = std::copy_n(&values[v * m], m, end);
    distances[s] =
        provers[thread].Bound(std::span(places).first((n + 1) * n), {corners.data(), end}, goal);
    return absl::OkStatus();
  }));
  values_ = std::move(values);
  measured_ = distances.size();
  bound_ = std::ranges::max(distances);
  return distances;
}

absl::StatusOr<ProvenMap> DistanceProof::Finish() && {
  const Tolerance& tolerance = task_.tolerance;
  if (measured_ != mesh_.mesh().simplex_count() || mesh_.region() != task_.domain ||
      tolerance.absolute.size() > 1 || tolerance.side != Side::kBoth) {
    return absl::InternalError("the distance that was measured is not the task's");
  }
  SN_ASSIGN_OR_RETURN(
      const RefinedMesh::Finished finished,
      std::move(mesh_).Finish(std::move(values_), task_.formula.outputs(), options_));
  Interval squares = Interval::Point(0);
  for (const double r : finished.evaluator->rounding())
    squares += Square(Interval::Point(r) + finished.drift.bound);
  const double rounding = Sqrt(squares).hi;
  const double bound = task_.output_map ? bound_ : AddUp(bound_, rounding);
  ProvenMap proven(&task_, finished.evaluator, {bound});
  if (task_.output_map) proven.value_slack_ = AddDown(slack_, -rounding);
  if (!std::isfinite(bound) || !(proven.value_slack_.value_or(0) >= 0) ||
      (!tolerance.absolute.empty() && bound > tolerance.absolute[0])) {
    return Invalid("the tolerance is below what float64 can hold: rounding alone may reach ",
                   FormatNumber(rounding), finished.drift.cause);
  }
  return proven;
}

}  // namespace simplexnet
