#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/methods/adaptive/form_search.h"
#include "core/methods/budget.h"
#include "core/methods/vertex_shifts.h"
#include "core/proof/hessian_bound.h"

namespace simplexnet {

// Encloses the interpolation error on a simplex by the cheapest bound that decides it. The result
// depends on the arguments alone. One per thread.
class SimplexTest {
 public:
  SimplexTest(const Formula& formula, const Budget& budget, const Refinement& refinement,
              double expected_simplices, const BuildOptions& options);

  struct Reading {
    uint8_t bisections = 0;     // That s needs, at least.
    bool by_curvature = false;  // Whether the cheaper bound decided.
    Doubt doubt = Doubt::kNone;
  };

  // If s fits the budget, enters its error in the ledger.
  Reading Measure(SimplexId s, bool try_curvature, Ledger& ledger);

 private:
  enum class Fit { kYes, kNo, kUnknown };

  Fit ByCurvature(SimplexId s, const Ledger& ledger);
  Reading ByForms(SimplexId s, Ledger& ledger);

  const Budget& budget_;
  const Refinement& refinement_;
  int n_, m_;
  double looseness_;  // A bound that is within this much load of the truth is final.
  FormBound forms_;
  std::optional<HessianBound> curvature_;
  std::vector<Interval> ranges_;
  std::vector<double> limits_, values_;
};

}  // namespace simplexnet
