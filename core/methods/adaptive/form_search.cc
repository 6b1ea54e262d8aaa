#include "core/methods/adaptive/form_search.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace simplexnet {
namespace {

// Above the first of these sampled loads, a star would seldom fit. Above the second, pieces cost
// more time than they save.
constexpr double kHopeful = 0.85, kPlainlyHopeful = 0.5;
// By the number of inputs. An enclosure with a higher load would take more pieces than a simplex
// may have. Terms that cancel, as in x / (c + x), tighten fast, but with more inputs a split does
// less.
constexpr double kMostLoad[kMaxDimension] = {300, 300, 30, 30, 30, 30};
// Eight for each corner of a cube, since 2^n pieces halve the size. From five inputs on, a cube has
// so many simplices that this would take minutes.
constexpr int kMostSplits[kMaxDimension] = {16, 32, 64, 128, 32, 16};
// Enough to part a simplex of up to three dimensions among a few cells of a table. With more
// dimensions that takes thousands of cuts, and bisection is cheaper.
constexpr int kMostCuts[kMaxDimension] = {256, 256, 256, 0, 0, 0};
// Below this load one bisection nearly always serves, so no forecast is made.
constexpr double kFarOver = 1.5;
constexpr double kTight = 0.1;  // The load by which a tight range may pass the true one.

// Of rows of `width` intervals: the means of each pair of rows, and then of all.
void Midpoints(std::span<const Interval> rows, size_t width, std::vector<double>& means) {
  const size_t count = rows.size() / width;
  double* mean = means.data();
  for (size_t j = 1; j < count; ++j) {
    for (size_t i = 0; i < j; ++i) {
      for (size_t c = 0; c < width; ++c)
        *mean++ = (rows[i * width + c].lo + rows[j * width + c].lo) / 2;
    }
  }
  for (size_t c = 0; c < width; ++c, ++mean) {
    *mean = 0;
    for (size_t i = 0; i < count; ++i) *mean += rows[i * width + c].lo;
    *mean /= count;
  }
}

}  // namespace

FormSearch::FormSearch(const Formula& formula, const Budget& budget, bool thorough,
                       const BuildOptions& options)
    : budget_(budget),
      options_(options),
      n_(formula.inputs()),
      m_(formula.outputs()),
      hopeful_(thorough ? kHopeful : kPlainlyHopeful),
      forecast_(budget, n_),
      sampler_(formula),
      seen_(m_),
      sampled_(m_),
      points_((EdgeCount(n_) + 1) * n_),
      values_((EdgeCount(n_) + 1) * m_),
      network_(values_.size()) {}

double FormSearch::SampledLoad(const Piece& simplex) {
  Midpoints(simplex.vertices, n_, points_);
  Midpoints(simplex.network, m_, network_);
  sampler_.Sample(points_, values_);
  const Allowance& allowance = budget_.allowance();
  std::ranges::fill(sampled_, Interval{0, 0});
  std::array<Interval, kMaxOutputs> value;
  std::array<double, kMaxOutputs> limits;
  for (size_t first = 0; first < values_.size(); first += m_) {
    for (int k = 0; k < m_; ++k) value[k] = Interval::Point(values_[first + k]);
    if (first == 0 || allowance.relative()) allowance.Limits(value, limits);
    for (int k = 0; k < m_; ++k) {
      const double share = (value[k].lo - network_[first + k]) / limits[k / allowance.group_size()];
      if (!std::isfinite(share)) return HUGE_VAL;
      sampled_[k] = Hull(sampled_[k], Interval::Point(share));
    }
  }
  std::fill_n(limits.begin(), allowance.groups(), 1);
  return budget_.Load([&](int k) { return sampled_[k]; }, limits);
}

FormSearch::Result FormSearch::Measure(const FormBound& bound, int tag, bool tighten,
                                       absl::FunctionRef<bool(FormBound::Steer)> walk) {
  std::ranges::fill(seen_, Interval{0, 0});
  const std::span<const double> limits = bound.piece_limits();
  // From three inputs on, a crowded star costs enough simplices to be worth twice the pieces.
  const int most_splits = kMostSplits[n_ - 1] * (tighten && n_ > 2 ? 2 : 1);
  int splits_left = 0, cuts = 0;
  double goal = 1;
  Result result = {.bisections = 1};
  const bool fits = walk([&](const Piece& piece) {
    result.doubt = std::max(result.doubt, piece.verdict.doubt);
    if (!piece.verdict.defined()) return Step::kStop;
    for (int k = 0; k < m_; ++k) seen_[k] = Hull(seen_[k], piece.seen[k]);
    // Leave room for what the other pieces are known to need.
    const double load = budget_.Load(
        [&](int k) { return Hull(Hull(bound.ranges()[k], seen_[k]), piece.error[k]); }, limits);
    const double least = budget_.Load([&](int k) { return seen_[k]; }, limits);
    if (piece.depth == 0 && result.doubt == Doubt::kNone && least > kFarOver) {
      forecast_.Read(piece.forms, limits);
      result.bisections = forecast_.Bisections(tag);
    }
    if (least > 1) return Step::kStop;
    if (piece.depth == 0) {
      result.tight = tighten || load - least <= kTight;
      const bool wanted = (load > 1 && least < hopeful_) || (tighten && load - least > kTight);
      if (wanted && load < kMostLoad[n_ - 1] && result.doubt == Doubt::kNone) {
        const double sampled = SampledLoad(piece);
        if (sampled < hopeful_ || tighten) splits_left = most_splits;
        if (tighten) goal = sampled + kTight;
      }
    }
    // Narrowing may take half of the splits.
    const bool narrow = load <= std::max(goal, least + kTight) || 2 * splits_left <= most_splits;
    if (load <= 1 && narrow) return Step::kKeep;
    const bool split = (piece.cuts && ++cuts <= kMostCuts[n_ - 1]) || splits_left-- > 0;
    return split && options_.Interrupted().ok() ? Step::kSplit : Step::kStop;
  });
  if (fits) result.bisections = 0, result.doubt = Doubt::kNone;
  return result;
}

}  // namespace simplexnet
