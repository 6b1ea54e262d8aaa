#pragma once

#include "core/methods/adaptive/form_search.h"
#include "core/methods/adaptive/plan.h"
#include "core/methods/budget.h"
#include "core/methods/refinement.h"
#include "core/options.h"
#include "core/proof/cell_proof.h"

namespace simplexnet {

// Has the error on a simplex proven by the cheapest bound that decides whether it fits the budget.
// The result depends on the arguments alone. One per thread.
class SimplexCheck {
 public:
  SimplexCheck(const Formula& formula, StarProof& proof, const Budget& budget,
               const Refinement& refinement, const Plan& plan, const BuildOptions& options);

  struct Reading {
    uint8_t bisections = 0;   // That s needs, at least.
    bool by_hessian = false;  // Whether the cheaper bound decided.
    bool tight = false;       // As in FormSearch.
    Doubt doubt = Doubt::kNone;
  };

  // If s needs no bisection, it is entered in the proof.
  Reading Measure(SimplexId s, bool try_hessian, bool tighten);

  CellProof& cells() { return cells_; }

 private:
  enum class Fit { kYes, kNo, kUnknown };

  // The loads of the error at the edges' midpoints, which are quick to find.
  struct Outlook {
    double least;   // About the least that a tighter enclosure could give.
    double likely;  // By the middle of this enclosure.
    double most;    // By all of it.
  };
  Outlook OutlookOf(const HessianBound& bound) const;
  Fit ByHessian(SimplexId s);

  const Budget& budget_;
  const Refinement& refinement_;
  int n_, m_;
  double looseness_;  // A bound that is within this much load of the truth is final.
  CellProof cells_;
  FormSearch search_;
};

}  // namespace simplexnet
