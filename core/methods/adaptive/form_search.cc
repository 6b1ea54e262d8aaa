#include "core/methods/adaptive/form_search.h"

#include <algorithm>
#include <cmath>

namespace simplexnet {
namespace {

// Enough to part a simplex of up to three dimensions among a few cells of a table.
constexpr int kMostCuts = 256;

}  // namespace

FormSearch::FormSearch(const Budget& budget, int inputs, int most_pieces,
                       const BuildOptions& options)
    : budget_(budget),
      options_(options),
      m_(budget.allowance().outputs()),
      most_pieces_(most_pieces),
      forecast_(budget, inputs),
      seen_(m_) {}

FormSearch::Result FormSearch::Measure(const FormBound& bound, int tag,
                                       absl::FunctionRef<bool(FormBound::Steer)> walk) {
  std::ranges::fill(seen_, Interval{0, 0});
  const std::span<const double> limits = bound.piece_limits();
  int pieces = 0, cuts = 0, most_pieces = most_pieces_;
  Result result = {.bisections = 1};
  const bool fits = walk([&](const Piece& piece) {
    result.doubt = std::max(result.doubt, piece.verdict.doubt);
    if (!piece.verdict.defined()) return Step::kStop;
    for (int k = 0; k < m_; ++k) seen_[k] = Hull(seen_[k], piece.seen[k]);
    // Leave room for what the other pieces are known to need.
    const double load = budget_.Load(
        [&](int k) { return Hull(Hull(bound.ranges()[k], seen_[k]), piece.error[k]); }, limits);
    if (load <= 1) return Step::kKeep;
    const double least = budget_.Load([&](int k) { return seen_[k]; }, limits);
    if (piece.depth == 0 && result.doubt == Doubt::kNone && (least > 1.5 || least < 0.5)) {
      // Where the enclosure is the obstacle, a finer proof costs no more than a finer mesh.
      if (forecast_.Read(piece.forms, limits) < 0.5) most_pieces = std::max(most_pieces, 16);
      if (least > 1.5) result.bisections = forecast_.Bisections(tag);
    }
    if (piece.cuts && least <= 1 && ++cuts <= kMostCuts && options_.Interrupted().ok())
      return Step::kSplit;
    const bool hopeless = least > 1 || load > most_pieces || ++pieces * 2 > most_pieces;
    return hopeless || !options_.Interrupted().ok() ? Step::kStop : Step::kSplit;
  });
  return fits ? Result{} : result;
}

}  // namespace simplexnet
