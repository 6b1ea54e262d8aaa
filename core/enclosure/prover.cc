#include "core/enclosure/prover.h"

#include <algorithm>
#include <limits>

#include "core/enclosure/quadratic.h"
#include "core/mesh/unroll.h"

namespace simplexnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Interval kNothing = {kInfinity, -kInfinity};  // Neutral under Hull.
// A piece with less of its error on any edge is split for another reason, such as a relative
// tolerance. It must then shrink, also along the edges on which the formula is straight.
constexpr double kLeastBlame = 0x1p-12;

}  // namespace

Prover::Prover(const Formula& formula)
    : encloser_(formula),
      n_(formula.inputs()),
      m_(formula.outputs()),
      frames_((n_ + 1) * (n_ + m_)),
      error_(m_),
      value_(m_),
      seen_(m_) {}

bool Prover::Walk(std::span<const Interval> vertices, std::span<const double> values,
                  Visitor visit) {
  std::ranges::copy(vertices, frames_.begin());
  const std::span<Interval> network = std::span(frames_).subspan(vertices.size());
  std::ranges::transform(values, network.begin(), Interval::Point);
  for (int i = 0; i <= n_ && values.empty(); ++i) {
    const std::span<Interval> row = network.subspan(i * m_, m_);
    if (!encloser_.Values(vertices.subspan(i * n_, n_), row).defined()) {
      std::ranges::fill(row, Interval::Whole());
    }
  }
  return WalkFrom(0, visit);
}

bool Prover::WalkFrom(int depth, Visitor visit) {
  const size_t places = (n_ + 1) * n_, size = places + (n_ + 1) * m_, here = depth * size;
  if (frames_.size() < here + 2 * size) frames_.resize(here + 2 * size);
  const std::span<const Interval> vertices(&frames_[here], places);
  const std::span<const Interval> network(&frames_[here + places], size - places);
  const Verdict verdict = Enclose(vertices, network);
  const std::optional<Cut> cut = encloser_.cut();
  const Step step = visit({depth, vertices, network, verdict, error_, value_, seen_, forms_,
                           cut.has_value(), branches_});
  if (verdict.defined() && forms_.empty() && error_[0].finite()) return true;  // It is outside.
  if (step != Step::kSplit) return step == Step::kKeep;

  // The new vertex's intervals hold an exact point of the edge, so the parts cover the piece.
  const Cut split = EdgeToSplit(vertices, verdict, cut);
  const int i = split.from, j = split.to;
  const double share = split.share > 0 && split.share < 1 ? split.share : 0.5;
  for (const int replaced : {j, i}) {
    Interval* const half = &frames_[here + size];
    std::copy_n(&frames_[here], size, half);
    const auto average = [&](Interval* rows, int width) {
      for (int c = 0; c < width; ++c) {
        const Interval p = rows[i * width + c], q = rows[j * width + c];
        rows[replaced * width + c] =
            share == 0.5 ? (p + q) * 0.5
                         : Intersect(p * (1 - Interval::Point(share)) + q * share, Hull(p, q));
      }
    };
    average(half, n_);
    average(half + places, m_);
    if (!WalkFrom(depth + 1, visit)) return false;
  }
  return true;
}

template <int N>
void Prover::AddBranch(std::span<const Interval> network) {
  for (int k = 0; k < m_; ++k) {
    const SimplexForm& form = forms_[k];
    Quadratic above, below;  // Over f - N - rest, and over its negative.
    Interval heights = kNothing, seen = kNothing;
#pragma GCC unroll 4
    for (int j = 0; j <= N; ++j) {
      const Interval gap = form.corners[j] - network[j * m_ + k];
      above.corners[j] = gap.hi;
      below.corners[j] = -gap.lo;
      heights = Hull(heights, network[j * m_ + k]);
      seen = Hull(seen, {gap.hi, gap.lo});
#pragma GCC unroll 4
      for (int i = 0; i < j; ++i) {
        const Interval edge = form.edges[EdgeIndex(i, j)];
        above.edges[EdgeIndex(i, j)] = edge.hi;
        below.edges[EdgeIndex(i, j)] = -edge.lo;
        seen = Hull(seen, {(above.corners[i] + gap.hi) / 2 + edge.hi / 4,
                           (gap.lo - below.corners[i]) / 2 + edge.lo / 4});
      }
    }
    const Interval curved = {-UpperBound(below, N), UpperBound(above, N)};
    const Interval error = Intersect(curved + form.rest, form.range - heights);
    // A branch that misses its own range is taken nowhere on the piece.
    if (error.empty()) continue;
    error_[k] = Hull(error_[k], error);
    value_[k] = Hull(value_[k], form.range);
    // Any branch may be the true one, so only what all of them show counts as seen.
    seen = Hull({seen.lo + form.rest.hi, seen.hi + form.rest.lo}, {error.hi, error.lo});
    seen_[k] = Intersect(seen_[k], seen);
  }
}

Verdict Prover::Enclose(std::span<const Interval> vertices, std::span<const Interval> network) {
  for (int k = 0; k < m_; ++k) {
    error_[k] = value_[k] = kNothing;
    seen_[k] = Interval::Whole();
  }
  forms_ = {};
  branches_ = 0;
  bool leaves_domain = false;
  const Verdict verdict = encloser_.Forms(vertices, [&](std::span<const SimplexForm> forms) {
    leaves_domain |= forms.empty();
    if (forms.empty()) return;
    forms_ = forms;
    ++branches_;
    WithDimension(n_, [&](auto n) { AddBranch<n>(network); });
  });
  for (int k = 0; k < m_ && leaves_domain; ++k) {
    // Outside a restricted formula's domain, it may be taken to equal the network.
    seen_[k] = Intersect(seen_[k], {0, 0});
    if (!error_[k].empty()) continue;
    double height = 0;
    for (int j = 0; j <= n_; ++j) height = std::max(height, network[j * m_ + k].magnitude());
    error_[k] = {0, 0};
    value_[k] = Interval::Point(height);
  }
  for (int k = 0; k < m_; ++k) {
    if (verdict.defined() && !error_[k].empty()) continue;
    error_[k] = value_[k] = Interval::Whole();
    seen_[k] = kNothing;
  }
  return verdict;
}

// Where the formula is smooth, the edge that it bends along. Otherwise the cut, or else the middle
// of the longest edge, so that the pieces shrink to points.
Cut Prover::EdgeToSplit(std::span<const Interval> vertices, Verdict verdict,
                        std::optional<Cut> cut) const {
  // How much of the error hangs on each edge, and how much on none.
  std::array<double, kMaxEdges> edge_blame = {};
  double other_blame = 0;
  for (size_t k = 0; k < forms_.size(); ++k) {
    const double scale = 1 / (error_[k].magnitude() + std::numeric_limits<double>::min());
    for (int e = 0; e < EdgeCount(n_); ++e) {
      const Interval edge = forms_[k].edges[e];
      edge_blame[e] += scale * (edge.magnitude() / 16 + (edge.hi - edge.lo) / 4);
    }
    other_blame += scale * (forms_[k].rest.hi - forms_[k].rest.lo);
  }
  std::array<double, kMaxDimension> extent;  // Of the whole simplex.
  for (int a = 0; a < n_; ++a) {
    Interval span = frames_[a];
    for (int i = 1; i <= n_; ++i) span = Hull(span, frames_[i * n_ + a]);
    extent[a] = span.hi - span.lo;
  }
  const double most = std::ranges::max(edge_blame);
  const bool smooth = verdict.doubt == Doubt::kNone && most > std::max(other_blame, kLeastBlame) &&
                      most < kInfinity;
  if (cut && !smooth) return *cut;
  Cut best = {0, 1};
  double best_score = 0;
  for (int j = 1; j <= n_; ++j) {
    for (int i = 0; i < j; ++i) {
      double score = smooth ? edge_blame[EdgeIndex(i, j)] : 0;
      for (int a = 0; a < n_ && !smooth; ++a) {
        const double step = (vertices[j * n_ + a].lo - vertices[i * n_ + a].lo) / extent[a];
        score += step * step;
      }
      if (score > best_score) best_score = score, best = {i, j};
    }
  }
  return best;
}

}  // namespace simplexnet
