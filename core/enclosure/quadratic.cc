#include "core/enclosure/quadratic.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <limits>

#include "core/mesh/unroll.h"

// Write q(l) = l'Bl, with B_ii = corners[i] and B_ij = (corners[i] + corners[j] + edge_ij) / 2.
// Let the maximum M lie at l, inside the face G. Then (Bl)_i = M for all i in G, so for any weights
// w on G that sum to 1,
//   M = w'Bl = l'Bw <= max over j in G of (Bw)_j.
// This needs no concavity, and w may be any guess: a good one only makes the bound tight. The
// search below covers every face with such a bound.

namespace simplexnet {
namespace {

using Face = unsigned;  // A set of corners.

template <int K>
class Search {
 public:
  explicit Search(const Quadratic& q) {
#pragma GCC unroll 4
    for (int j = 0; j < K; ++j) {
      b_[j][j] = q.corners[j];
      bound_ = std::max(bound_, q.corners[j]);
      size_ += std::abs(q.corners[j]);
#pragma GCC unroll 4
      for (int i = 0; i < j; ++i) {
        const double edge = q.edges[EdgeIndex(i, j)];
        b_[i][j] = b_[j][i] = (q.corners[i] + q.corners[j] + edge) / 2;
        size_ += std::abs(edge);
        bulges_ |= edge > 0;
        longest_ = std::max(longest_, std::abs(edge));
      }
    }
  }

  double Run() {
    if (!(size_ < 1e300)) return std::numeric_limits<double>::infinity();
    if (bulges_) Cover((1 << K) - 1);
    // Each bound takes fewer than 32 roundings of terms below size_, or underflows.
    return size_ == 0 ? 0 : bound_ + (0x1p-47 * size_ + std::numeric_limits<double>::min());
  }

 private:
  using Weights = std::array<double, K>;

  // Whether a face with this bound is worth no more work.
  bool Settle(double bound, double attained) {
    attained = std::max(attained, bound_);
    if (bound > attained + (K > 3 ? 0.002 * longest_ : 0) + 0x1p-46 * size_) {
      return false;
    }
    bound_ = std::max(bound_, bound);
    return true;
  }

  // Covers all subsets of `face`: those with its best edge, then those without either end.
  void Cover(Face face) {
    int count = 0;
#pragma GCC unroll 7
    for (int j = 0; j < K; ++j) count += Has(face, j) ? 1 : 0;
    if (count < 2 || (K > 3 && covered_[face])) return;
    covered_[face] = true;
    double corner = -size_, entry = -size_;
#pragma GCC unroll 4
    for (int j = 0; j < K; ++j) {
      if (!Has(face, j)) continue;
      corner = std::max(corner, b_[j][j]);
#pragma GCC unroll 4
      for (int i = 0; i <= j; ++i) entry = Has(face, i) ? std::max(entry, b_[i][j]) : entry;
    }
    // The diagonal carries the weight sum l_i^2 >= 1 / count.
    const double cap = entry - (entry - corner) * kShare[count];
    if (Settle(cap, bound_)) return;

    int a = 0, b = 0;
    double best = -std::numeric_limits<double>::infinity(), share = 0;
#pragma GCC unroll 4
    for (int j = 1; j < K; ++j) {
#pragma GCC unroll 4
      for (int i = 0; i < j; ++i) {
        const double rise = b_[i][j] - b_[i][i], fall = b_[i][j] - b_[j][j];
        if (!Has(face, i) || !Has(face, j)) continue;
        const double t = rise <= 0 || fall <= 0 ? (rise > fall ? 1 : 0)
                         : rise == fall         ? 0.5
                                                : rise / (rise + fall);
        const double value = t == 1 ? b_[j][j] : b_[i][i] + t * rise;
        if (value > best) best = value, share = t, a = i, b = j;
      }
    }
    Weights w = {};
    w[a] = 1 - share;
    w[b] = share;
    Grow((share < 1 ? 1 << a : 0) | (share > 0 ? 1 << b : 0), face, w, best, cap);
    if (share < 1) Cover(face & ~(1 << a));
    if (share > 0) Cover(face & ~(1 << b));
  }

  // Covers the faces between `held` and `face`, which `cap` already bounds. The weights lie on
  // `held`, and q is about `attained` there.
  void Grow(Face held, Face face, const Weights& w, double attained, double cap) {
    Weights slopes = {};
#pragma GCC unroll 4
    for (int i = 0; i < K; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < K; ++j) slopes[j] += w[i] * b_[i][j];
    }
    while (true) {
      double bound = -size_;
      int steepest = -1;
#pragma GCC unroll 4
      for (int j = 0; j < K; ++j) {
        if (!Has(face, j)) continue;
        bound = std::max(bound, slopes[j]);
        if (!Has(held, j) && (steepest < 0 || slopes[j] > slopes[steepest])) steepest = j;
      }
      cap = std::min(cap, bound);
      if (Settle(cap, steepest < 0 ? cap : attained)) return;
      Weights wider = w;
      const double value = Climb(held | 1 << steepest, wider);
      Grow(held | 1 << steepest, face, wider, value, cap);
      face &= ~(1 << steepest);
    }
  }

  // Moves the weights toward the critical point of q on `face`, as far as they stay in it, and
  // returns q there.
  double Climb(Face face, Weights& w) const {
    std::array<int, K> ids;
    int count = 0;
    for (int j = 0; j < K; ++j) {
      if (Has(face, j)) ids[count++] = j;
    }
    const int last = ids[--count];
    std::array<std::array<double, K>, K> rows;
    for (int r = 0; r < count; ++r) {
      rows[r][count] = b_[ids[r]][last] - b_[last][last];
      for (int c = 0; c < count; ++c) {
        rows[r][c] = rows[r][count] + b_[ids[c]][last] - b_[ids[r]][ids[c]];
      }
    }
    bool concave = true;
    for (int p = 0; p < count && concave; ++p) {
      concave = rows[p][p] > 0x1p-44 * size_;
      for (int r = 0; r < count && concave; ++r) {
        const double factor = r == p ? 0 : rows[r][p] / rows[p][p];
        for (int c = p; c <= count; ++c) rows[r][c] -= factor * rows[p][c];
      }
    }
    if (concave) {
      Weights goal = {};
      goal[last] = 1;
      for (int r = 0; r < count; ++r) goal[last] -= goal[ids[r]] = rows[r][count] / rows[r][r];
      double step = 1, sum = 0;
      for (int j = 0; j < K; ++j) {
        if (goal[j] < 0) step = std::min(step, w[j] / (w[j] - goal[j]));
      }
      for (int j = 0; j < K; ++j) sum += goal[j] = std::max(0.0, w[j] + step * (goal[j] - w[j]));
      for (int j = 0; j < K && std::isnormal(sum); ++j) w[j] = goal[j] / sum;
    }
    double value = 0;
    for (int i = 0; i < K; ++i) {
      for (int j = 0; j < K; ++j) value += w[i] * w[j] * b_[i][j];
    }
    return value;
  }

  static bool Has(Face face, int corner) { return (face >> corner & 1) != 0; }

  static constexpr double kShare[] = {0, 1, 1. / 2, 1. / 3, 1. / 4, 1. / 5, 1. / 6, 1. / 7};

  std::array<std::array<double, K>, K> b_;
  std::bitset<1 << K> covered_;
  double bound_ = -std::numeric_limits<double>::infinity();
  double longest_ = 0, size_ = 0;
  bool bulges_ = false;  // Otherwise the maximum is at a corner.
};

}  // namespace

double UpperBound(const Quadratic& q, int n) {
  return WithDimension(n, [&](auto dimension) { return Search<dimension + 1>(q).Run(); });
}

}  // namespace simplexnet
