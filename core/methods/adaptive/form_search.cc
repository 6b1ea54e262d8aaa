#include "core/methods/adaptive/form_search.h"

#include <algorithm>
#include <cmath>

namespace simplexnet {

FormBound::FormBound(const Formula& formula, const Budget& budget, int most_pieces,
                     const BuildOptions& options)
    : budget_(budget),
      options_(options),
      m_(formula.outputs()),
      most_pieces_(most_pieces),
      prover_(formula),
      forecast_(budget, formula.inputs()),
      ranges_(m_),
      seen_(m_),
      limits_(budget.allowance().groups()),
      piece_limits_(limits_.size()) {}

FormBound::Result FormBound::Measure(std::span<const Interval> vertices,
                                     std::span<const double> values, int tag) {
  std::ranges::fill(ranges_, Interval{0, 0});
  std::ranges::fill(seen_, Interval{0, 0});
  std::ranges::fill(limits_, HUGE_VAL);
  int pieces = 0, most_pieces = most_pieces_;
  Result result = {.bisections = 1};
  const bool fits = prover_.Walk(vertices, values, [&](const Piece& piece) {
    result.doubt = std::max(result.doubt, piece.verdict.doubt);
    if (!piece.verdict.defined()) return Step::kStop;
    for (int k = 0; k < m_; ++k) seen_[k] = Hull(seen_[k], piece.seen[k]);
    budget_.allowance().Limits(piece.value, piece_limits_);
    std::ranges::transform(piece_limits_, limits_, piece_limits_.begin(), std::ranges::min);
    // Leave room for what the other pieces are known to need.
    const double load = budget_.Load(
        [&](int k) { return Hull(Hull(ranges_[k], seen_[k]), piece.error[k]); }, piece_limits_);
    if (load <= 1) {
      for (int k = 0; k < m_; ++k) ranges_[k] = Hull(ranges_[k], piece.error[k]);
      limits_ = piece_limits_;
      return Step::kKeep;
    }
    const double least = budget_.Load([&](int k) { return seen_[k]; }, piece_limits_);
    if (piece.depth == 0 && result.doubt == Doubt::kNone && (least > 1.5 || least < 0.5)) {
      // Where the enclosure is the obstacle, a finer proof costs no more than a finer mesh.
      if (forecast_.Read(piece.forms, piece_limits_) < 0.5) most_pieces = std::max(most_pieces, 16);
      if (least > 1.5) result.bisections = forecast_.Bisections(tag);
    }
    const bool hopeless = least > 1 || load > most_pieces || ++pieces * 2 > most_pieces;
    return hopeless || !options_.Interrupted().ok() ? Step::kStop : Step::kSplit;
  });
  return fits ? Result{} : result;
}

}  // namespace simplexnet
