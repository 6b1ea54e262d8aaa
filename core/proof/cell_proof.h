#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/proof/form_bound.h"
#include "core/proof/hessian_bound.h"
#include "core/proof/star_proof.h"

namespace simplexnet {

// Proves what a formula does at the vertices and on the simplices of a StarProof's mesh, and enters
// it there. The caller chooses which bound to spend time on. One per thread.
class CellProof {
 public:
  // `stars` was made for a task, and must outlive this object.
  explicit CellProof(StarProof& stars);

  // Gives the vertex's `place`, [n], and encloses the formula there in `values`, [m].
  Verdict EnterVertex(VertexId v, std::span<Interval> place, std::span<Interval> values);

  // As FormBound::Walk.
  bool EnterByForms(SimplexId s, FormBound::Steer steer);
  const FormBound& forms() const { return forms_; }

  // Only on a lattice, in absolute terms: as HessianBound::Look, and null where that is false.
  const HessianBound* Look(SimplexId s, int coarser);
  // Enters the simplex of the last Look, which gave a bound. Returns f less its exact interpolant.
  std::span<const Interval> EnterByHessian();

 private:
  StarProof& stars_;
  const BisectedMesh& mesh_;
  int n_, m_;
  FormBound forms_;
  std::optional<HessianBound> hessian_;
  SimplexId looked_at_ = 0;
  int looked_generation_ = -1;
  std::vector<Interval> ranges_;
  std::vector<double> values_;
};

}  // namespace simplexnet
