#include "core/proof/simplex_proof.h"

#include <Eigen/LU>
#include <algorithm>

namespace simplexnet {

SimplexCorners::SimplexCorners(const PiecewiseLinear& map, SimplexId s,
                               std::span<const double> drift) {
  const size_t n = map.mesh.dimension, m = map.outputs;
  for (const VertexId v : map.mesh.simplex(s)) {
    for (size_t i = v * n; i < (v + 1) * n; ++i, ++coordinate_count_) {
      const double x = vertices_[coordinate_count_] = map.mesh.vertices[i];
      places_[coordinate_count_] =
          drift[i] > 0 ? x + Interval{-drift[i], drift[i]} : Interval::Point(x);
    }
    std::copy_n(&map.values[v * m], m, &values_[value_count_]);
    value_count_ += m;
  }
}

SimplexProof::SimplexProof(const Task& task, const BuildOptions& options)
    : options_(options),
      allowance_(task.tolerance, task.formula.outputs()),
      n_(task.formula.inputs()),
      m_(task.formula.outputs()),
      prover_(task.formula),
      sampler_(task.formula) {}

bool SimplexProof::Prove(const SimplexCorners& corners, std::span<const double> margin,
                         int most_pieces) {
  const std::span<const double> vertices = corners.vertices(), values = corners.values();
  bounds_.assign(allowance_.groups(), 0);
  std::array<Interval, kMaxOutputs> storage;
  const std::span<Interval> errors = std::span(storage).first(m_);
  std::array<double, kMaxOutputs> limits;
  int64_t pieces = 0, free_pieces = 0;
  return prover_.Walk(corners.places(), values, [&](const Piece& piece) {
    for (int k = 0; k < m_; ++k) {
      errors[k] = piece.error[k] + Interval{-1, 1} * margin[k];
    }
    allowance_.Limits(piece.value, limits);
    ++pieces;
    // Cuts come to an end by themselves, and a large simplex may need one for each of a table's
    // cells.
    if (piece.cuts) free_pieces += 2;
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
                      pieces - free_pieces >= most_pieces || piece.depth >= 44 * n_;
    if (!refuted && !last) return Step::kSplit;
    // A refuted piece is split on until a point shows the fault, which the caller can then mend.
    if (FindWorstPoint(piece.vertices, vertices, values) <= 1 && !last) return Step::kSplit;
    return Step::kStop;
  });
}

// f minus its interpolant is -1/2 sum l_i l_j d^T H d over the edges d, for some H in the
// enclosure, and the products l_i l_j sum to less than 1/2.
bool SimplexProof::ProveByHessian(const SimplexCorners& corners, std::span<const double> margin) {
  const std::span<const Interval> places = corners.places();
  std::vector<Interval> box(places.begin(), places.begin() + n_);
  for (size_t i = n_; i < places.size(); ++i) box[i % n_] = Hull(box[i % n_], places[i]);
  std::vector<Interval> ranges(m_), f(m_), errors(m_);
  std::vector<Interval> hessians(ranges.size() * EdgeCount(n_));
  if (!prover_.encloser().Hessians(box, ranges, hessians)) return false;
  for (int i = 0; i <= n_; ++i) {
    if (!prover_.encloser().Values(places.subspan(i * n_, n_), f).defined()) return false;
    for (int k = 0; k < m_; ++k) {
      const Interval gap = f[k] - corners.values()[i * m_ + k];
      errors[k] = i == 0 ? gap : Hull(errors[k], gap);
    }
  }
  for (int k = 0; k < m_; ++k) {
    Interval bend = Interval::Point(0);  // Its upper end bounds |d^T H d|.
    for (int a = 0; a < n_; ++a) {
      for (int b = 0; b < n_; ++b) {
        const int entry = k * EdgeCount(n_) + SymmetricIndex(std::min(a, b), std::max(a, b));
        bend += Abs(hessians[entry]) * box[a].width() * box[b].width();
      }
    }
    errors[k] += Interval{-1, 1} * (bend * 0.25 + margin[k]);
  }
  std::array<double, kMaxOutputs> limits;
  allowance_.Limits(ranges, limits);
  bounds_.resize(allowance_.groups());
  for (int g = 0; g < allowance_.groups(); ++g) bounds_[g] = allowance_.Norm(errors, g);
  return allowance_.Admits(errors, limits);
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

}  // namespace simplexnet
