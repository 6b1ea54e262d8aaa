#include "core/proof/cell_proof.h"

#include <algorithm>
#include <array>

namespace simplexnet {

CellProof::CellProof(StarProof& stars)
    : stars_(stars),
      mesh_(stars.mesh_),
      n_(mesh_.mesh().dimension),
      m_(stars.m_),
      forms_(*stars.task_, stars.unit_),
      ranges_(m_),
      values_((n_ + 1) * m_) {
  if (mesh_.lattice() && stars.unit_ == ErrorUnit::kAbsolute) {
    hessian_.emplace(stars.task_->formula, stars.allowance_, mesh_);
  }
}

Verdict CellProof::EnterVertex(VertexId v, std::span<Interval> place, std::span<Interval> values) {
  mesh_.EncloseVertex(v, place);
  const Verdict verdict = forms_.encloser().Values(place, values);
  if (verdict.defined() && std::ranges::all_of(values, &Interval::finite))
    stars_.SetVertex(v, values);
  return verdict;
}

bool CellProof::EnterByForms(SimplexId s, FormBound::Steer steer) {
  std::array<Interval, kMaxCorners * kMaxDimension> storage;
  const std::span<Interval> places = std::span(storage).first((n_ + 1) * n_);
  mesh_.EncloseSimplex(s, places);
  for (int i = 0; i <= n_; ++i)
    std::ranges::copy(stars_.values(mesh_.mesh().simplex(s)[i]), &values_[i * m_]);
  if (!forms_.Walk(places, values_, steer)) return false;
  stars_.SetSimplex(s, forms_.ranges(), forms_.limits());
  return true;
}

const HessianBound* CellProof::Look(SimplexId s, int coarser) {
  const bool smooth = hessian_ && hessian_->Look(s, coarser);
  looked_at_ = s;
  looked_generation_ = smooth ? mesh_.bisection().generation(s) : -1;
  return smooth ? &*hessian_ : nullptr;
}

std::span<const Interval> CellProof::EnterByHessian() {
  if (looked_generation_ != mesh_.bisection().generation(looked_at_)) {
    std::ranges::fill(ranges_, Interval::Whole());
    return ranges_;
  }
  hessian_->Bound(ranges_);
  // I interpolates the entered values, which are near those of f.
  std::array<Interval, kMaxOutputs> errors;
  for (int k = 0; k < m_; ++k) {
    double radius = 0;
    for (const VertexId v : mesh_.mesh().simplex(looked_at_))
      radius = std::max(radius, stars_.radius(v, k));
    errors[k] = ranges_[k] + Interval{-radius, radius};
  }
  stars_.SetSimplex(looked_at_, errors, hessian_->least_limits());
  return ranges_;
}

}  // namespace simplexnet
