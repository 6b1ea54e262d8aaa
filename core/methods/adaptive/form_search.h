#pragma once

#include <span>
#include <vector>

#include "core/enclosure/sampler.h"
#include "core/methods/adaptive/forecast.h"
#include "core/methods/budget.h"
#include "core/options.h"
#include "core/proof/form_bound.h"

namespace simplexnet {

// In a mesh of fewer simplices, more work goes into saving one.
inline constexpr double kSmallMesh = 1000;

// Steers a FormBound. Where samples show that a simplex fits and only its enclosure is loose, it
// subdivides the proof, which costs no more than a finer mesh would. One per thread.
class FormSearch {
 public:
  // Unless `thorough`, only an enclosure that is plainly loose is subdivided.
  FormSearch(const Formula& formula, const Budget& budget, bool thorough,
             const BuildOptions& options);

  struct Result {
    int bisections = 0;  // That the simplex needs, at least.
    Doubt doubt = Doubt::kNone;
    bool tight = false;  // If it fits: no more work would narrow its range much.
  };

  // `walk` runs `bound` on a simplex whose tag, as in Bisection, is `tag`. With `tighten`, a range
  // that fits is narrowed further, to leave room for the neighbours' shifts.
  Result Measure(const FormBound& bound, int tag, bool tighten,
                 absl::FunctionRef<bool(FormBound::Steer)> walk);

  // Whether the exact interpolant on these vertices, [n + 1, n], fits the budget. False once
  // interrupted.
  bool Fits(FormBound& bound, std::span<const Interval> vertices) {
    return options_.Interrupted().ok() && Measure(bound, 1, false, [&](auto steer) {
                                            return bound.Walk(vertices, {}, steer);
                                          }).bisections == 0;
  }

 private:
  // Sets `sampled_` from the midpoints of a simplex's edges and its centre, and returns the load.
  double SampledLoad(const Piece& simplex);

  const Budget& budget_;
  const BuildOptions& options_;
  int n_, m_;
  double hopeful_;  // A simplex with a higher sampled load is bisected.
  Forecast forecast_;
  Sampler sampler_;
  std::vector<Interval> seen_;
  std::vector<Interval> sampled_;  // The range of each output's error, over its limit.
  std::vector<double> points_, values_, network_;
};

}  // namespace simplexnet
