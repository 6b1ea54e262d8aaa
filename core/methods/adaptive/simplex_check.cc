#include "core/methods/adaptive/simplex_check.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace simplexnet {
namespace {

// The load by which a final bound may pass the truth. It costs about that share of the simplices.
constexpr double kLooseness = 0.12, kSmallMeshLooseness = 0.05;
// A narrow enclosure's middle is seldom further from the truth than its radius over this.
constexpr double kOverestimate = 3;
// A smaller cube is not tried if it would still be loose by this multiple of the looseness.
constexpr double kHopelessExcess = 1.5;

}  // namespace

SimplexCheck::SimplexCheck(const Formula& formula, StarProof& proof, const Budget& budget,
                           const Refinement& refinement, const Plan& plan,
                           const BuildOptions& options)
    : budget_(budget),
      refinement_(refinement),
      n_(refinement.mesh().dimension),
      m_(budget.allowance().outputs()),
      looseness_(plan.simplices < kSmallMesh ? kSmallMeshLooseness : kLooseness),
      cells_(proof),
      search_(formula, budget, plan.thorough, options) {}

SimplexCheck::Reading SimplexCheck::Measure(SimplexId s, bool try_hessian, bool tighten) {
  const Fit fit = try_hessian && !tighten ? ByHessian(s) : Fit::kUnknown;
  if (fit != Fit::kUnknown) return {.bisections = fit == Fit::kNo, .by_hessian = true};
  const auto [bisections, doubt, tight] =
      search_.Measure(cells_.forms(), refinement_.bisection().tag(s), tighten,
                      [&](auto steer) { return cells_.EnterByForms(s, steer); });
  return {static_cast<uint8_t>(bisections), false, tight, doubt};
}

SimplexCheck::Outlook SimplexCheck::OutlookOf(const HessianBound& bound) const {
  std::array<std::array<Interval, 3>, kMaxOutputs> ranges;
  const int edges = EdgeCount(n_);
  for (int k = 0; k < m_; ++k) {
    Interval least = {0, 0}, likely = {0, 0}, most = {0, 0};
    for (int e = k * edges; e < (k + 1) * edges; ++e) {
      const double middle = bound.middles()[e], radius = bound.radii()[e];
      const double doubt = 2 * radius < std::abs(middle) ? radius / kOverestimate : radius;
      least = Hull(least, {middle + doubt, middle - doubt});
      likely = Hull(likely, {middle, middle});
      most = Hull(most, {middle - radius, middle + radius});
    }
    ranges[k] = {least, likely, most};
  }
  const auto load = [&](int which, std::span<const double> limits) {
    return budget_.Load([&](int k) { return ranges[k][which]; }, limits) / 4;
  };
  return {load(0, bound.greatest_limits()), load(1, bound.greatest_limits()),
          load(2, bound.least_limits())};
}

SimplexCheck::Fit SimplexCheck::ByHessian(SimplexId s) {
  // First a cube that dozens of simplices share, then smaller ones while they promise to be tight.
  // Below two cells wide, a cube costs as much as its simplices' forms. A loose range would fit
  // here, only to crowd out its neighbours' shifts.
  constexpr int kCoarser[] = {HessianBound::kMostCoarser, 2, 1, 0, 0, 0};
  const HessianBound* bound = nullptr;
  for (int coarser = kCoarser[n_ - 1];;) {
    bound = cells_.Look(s, coarser);
    if (bound == nullptr) return Fit::kUnknown;
    const auto [least, likely, most] = OutlookOf(*bound);
    if (least > 1) return Fit::kNo;
    double excess = most - likely;
    if (most <= 1 && (excess <= looseness_ || !budget_.shifts())) break;
    if (excess <= looseness_) return likely > 1 ? Fit::kNo : Fit::kUnknown;
    if (coarser <= 1 || !std::isfinite(excess)) return Fit::kUnknown;
    for (; coarser > 1 && excess > looseness_; --coarser) excess /= 2;
    if (excess > kHopelessExcess * looseness_) return Fit::kUnknown;
  }
  const std::span<const Interval> ranges = cells_.EnterByHessian();
  return budget_.Load([&](int k) { return ranges[k]; }, bound->least_limits()) > 1 ? Fit::kNo
                                                                                   : Fit::kYes;
}

}  // namespace simplexnet
