#include "core/methods/adaptive/simplex_test.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace simplexnet {

SimplexTest::SimplexTest(const Formula& formula, const Budget& budget, const Refinement& refinement,
                         double expected_simplices, const BuildOptions& options)
    : budget_(budget),
      refinement_(refinement),
      n_(formula.inputs()),
      m_(formula.outputs()),
      looseness_(expected_simplices < kSmallMesh ? 0.05 : 0.12),
      forms_(formula, budget, PiecesFor(expected_simplices), options),
      ranges_(m_),
      limits_(budget.allowance().groups()),
      values_((n_ + 1) * m_) {
  if (refinement.lattice()) curvature_.emplace(formula, budget, refinement);
}

SimplexTest::Reading SimplexTest::Measure(SimplexId s, bool try_curvature, Ledger& ledger) {
  const Fit fit = curvature_ && try_curvature ? ByCurvature(s, ledger) : Fit::kUnknown;
  if (fit == Fit::kUnknown) return ByForms(s, ledger);
  if (fit == Fit::kYes) ledger.SetSimplex(s, ranges_, limits_);
  return {.bisections = fit == Fit::kNo, .by_curvature = true};
}

SimplexTest::Fit SimplexTest::ByCurvature(SimplexId s, const Ledger& ledger) {
  // First a cube that dozens of simplices share, then smaller ones while they promise to be tight.
  // Below two cells wide, a cube costs as much as its simplices' forms. A loose range would fit
  // here, only to crowd out its neighbours' shifts.
  constexpr int kCoarser[] = {HessianBound::kMostCoarser, 2, 1, 0, 0, 0};
  for (int coarser = kCoarser[n_ - 1];;) {
    const auto [least, likely, most] = curvature_->Look(s, coarser);
    if (least > 1) return Fit::kNo;
    double excess = most - likely;
    if (most <= 1 && (excess <= looseness_ || !budget_.shifts())) break;
    if (excess <= looseness_) return likely > 1 ? Fit::kNo : Fit::kUnknown;
    if (coarser <= 1 || !std::isfinite(excess)) return Fit::kUnknown;
    for (; coarser > 1 && excess > looseness_; --coarser) excess /= 2;
    if (excess > 1.5 * looseness_) return Fit::kUnknown;
  }
  curvature_->Bound(ranges_, limits_);
  if (budget_.Load([&](int k) { return ranges_[k]; }, limits_) > 1) return Fit::kNo;
  const std::span<const VertexId> ids = refinement_.mesh().simplex(s);
  // The network interpolates the ledger's values, which are near those of f.
  for (int k = 0; k < m_; ++k) {
    double radius = 0;
    for (const VertexId v : ids) radius = std::max(radius, ledger.radius(v, k));
    ranges_[k] += Interval{-radius, radius};
  }
  return Fit::kYes;
}

SimplexTest::Reading SimplexTest::ByForms(SimplexId s, Ledger& ledger) {
  std::array<Interval, kMaxCorners * kMaxDimension> storage;
  const std::span<Interval> places = std::span(storage).first((n_ + 1) * n_);
  refinement_.EncloseSimplex(s, places);
  for (int i = 0; i <= n_; ++i) {
    std::ranges::copy(ledger.values(refinement_.mesh().simplex(s)[i]), &values_[i * m_]);
  }
  const auto [bisections, doubt] = forms_.Measure(places, values_, refinement_.bisection().tag(s));
  if (bisections == 0) ledger.SetSimplex(s, forms_.ranges(), forms_.limits());
  return {static_cast<uint8_t>(bisections), false, doubt};
}

}  // namespace simplexnet
