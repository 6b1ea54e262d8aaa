#pragma once

#include <span>
#include <vector>

#include "core/methods/adaptive/forecast.h"
#include "core/methods/budget.h"
#include "core/options.h"
#include "core/proof/form_bound.h"

namespace simplexnet {

// The larger the mesh is expected to be, the less work goes into saving a simplex.
inline constexpr double kSmallMesh = 1000;
inline int PiecesFor(double expected_simplices) { return expected_simplices < kSmallMesh ? 24 : 1; }

// Steers a FormBound: subdivides the proof for as long as that is cheaper than a finer mesh. One
// per thread.
class FormSearch {
 public:
  // Any simplex may take `most_pieces`, and one whose enclosure is plainly loose a few more.
  FormSearch(const Budget& budget, int inputs, int most_pieces, const BuildOptions& options);

  struct Result {
    int bisections = 0;  // That the simplex needs, at least.
    Doubt doubt = Doubt::kNone;
  };

  // `walk` runs `bound` on a simplex whose tag, as in Bisection, is `tag`.
  Result Measure(const FormBound& bound, int tag, absl::FunctionRef<bool(FormBound::Steer)> walk);

  // Whether the exact interpolant on these vertices, [n + 1, n], fits the budget. False once
  // interrupted.
  bool Fits(FormBound& bound, std::span<const Interval> vertices) {
    return options_.Interrupted().ok() && Measure(bound, 1, [&](auto steer) {
                                            return bound.Walk(vertices, {}, steer);
                                          }).bisections == 0;
  }

 private:
  const Budget& budget_;
  const BuildOptions& options_;
  int m_, most_pieces_;
  Forecast forecast_;
  std::vector<Interval> seen_;
};

}  // namespace simplexnet
