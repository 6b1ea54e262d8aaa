#include "core/proof/shares.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/enclosure/quadratic.h"

namespace simplexnet {
namespace {

using CornerWeights = std::array<Interval, kMaxCorners>;

// An upper bound on q / W, where W is affine and within `range`. For any h, q - h W is a quadratic
// too, and if it is at most e, then q / W <= h + e / W. So h is tried twice, near the maximum.
double UpperShare(const Quadratic& q, const CornerWeights& weights, Interval range, int n) {
  double guess = -HUGE_VAL, bound = HUGE_VAL;
  for (int j = 0; j <= n; ++j) {
    guess = std::max(guess, q.corners[j] / weights[j].lo);
    for (int i = 0; i < j; ++i) {
      const double roots = std::sqrt(weights[i].lo) + std::sqrt(weights[j].lo);
      const double peak = 2 * (q.corners[i] + q.corners[j]) + q.edges[EdgeIndex(i, j)];
      guess = std::max(guess, peak / (roots * roots));
    }
  }
  Quadratic rest = q;
  for (int attempt = 0; attempt < 2 && std::isfinite(guess); ++attempt) {
    for (int j = 0; j <= n; ++j) rest.corners[j] = AddUp(q.corners[j], (weights[j] * -guess).hi);
    const double excess = UpperBound(rest, n);
    if (!std::isfinite(excess)) break;
    bound = std::min(bound, AddUp(guess, (excess / range).hi));
    guess += excess / range.mid();
  }
  return bound;
}

}  // namespace

Shares::Shares(Tolerance tolerance, int inputs)
    : tolerance_(std::move(tolerance)),
      n_(inputs),
      m_(static_cast<int>(tolerance_.absolute.size())),
      heights_(m_),
      weights_(m_),
      error_(m_),
      seen_(m_) {}

const Piece& Shares::Convert(const Piece& piece, std::span<double> limits) {
  for (int k = 0; k < m_; ++k) {
    CornerWeights corners;
    Interval heights = piece.network[k], range = WeightOf(tolerance_, k, heights);
    for (int j = 0; j <= n_; ++j) {
      heights = Hull(heights, piece.network[j * m_ + k]);
      corners[j] = WeightOf(tolerance_, k, piece.network[j * m_ + k]);
      range = Hull(range, corners[j]);
    }
    if (piece.depth == 0) heights_[k] = heights, weights_[k] = range;
    // Where I keeps its sign, W is the weight of I at every point.
    const bool one_sign = heights_[k].lo >= 0 || heights_[k].hi <= 0;
    if (!one_sign) range = weights_[k];
    seen_[k] = {piece.seen[k].lo / range.hi, piece.seen[k].hi / range.hi};
    if (!(range.lo > 0) || !range.finite() || !piece.error[k].finite()) {
      error_[k] = Interval::Whole();
      limits[k] = 0;
      continue;
    }
    error_[k] = piece.error[k] / range;
    limits[k] = DivDown(limits[k], range.hi);
    if (!one_sign) continue;

    if (piece.branches == 1) {
      const SimplexForm& form = piece.forms[k];
      Quadratic above, below;
      for (int j = 0; j <= n_; ++j) {
        const Interval gap = form.corners[j] - piece.network[j * m_ + k] + form.rest;
        above.corners[j] = gap.hi;
        below.corners[j] = -gap.lo;
      }
      for (int e = 0; e < EdgeCount(n_); ++e) {
        above.edges[e] = form.edges[e].hi;
        below.edges[e] = -form.edges[e].lo;
      }
      error_[k] = Intersect(error_[k], {-UpperShare(below, corners, range, n_),
                                        UpperShare(above, corners, range, n_)});
    }
    // |f| >= |I| - |f - I|, so the limit is at least W - relative |f - I|.
    limits[k] = std::max(limits[k], AddDown(1, -MulUp(tolerance_.relative, error_[k].magnitude())));
  }
  piece_ = piece;
  piece_.error = error_;
  piece_.seen = seen_;
  return piece_;
}

}  // namespace simplexnet
