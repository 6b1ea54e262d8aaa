#pragma once

#include <span>
#include <vector>

#include "core/enclosure/prover.h"
#include "core/methods/adaptive/forecast.h"
#include "core/methods/budget.h"
#include "core/options.h"

namespace simplexnet {

// The larger the mesh is expected to be, the less work goes into saving a simplex.
inline constexpr double kSmallMesh = 1000;
inline int PiecesFor(double expected_simplices) { return expected_simplices < kSmallMesh ? 24 : 1; }

// The bound by simplex forms, which serves any simplex. It subdivides the proof for as long as that
// is cheaper than a finer mesh. One per thread.
class FormBound {
 public:
  // Any simplex may take `most_pieces`, and one whose enclosure is plainly loose a few more.
  FormBound(const Formula& formula, const Budget& budget, int most_pieces,
            const BuildOptions& options);

  struct Result {
    int bisections = 0;  // That the simplex needs, at least.
    Doubt doubt = Doubt::kNone;
  };

  // `vertices` and `values` are as for Prover::Walk, and `tag` as in Bisection.
  Result Measure(std::span<const Interval> vertices, std::span<const double> values, int tag);
  bool Fits(std::span<const Interval> vertices) { return Measure(vertices, {}, 1).bisections == 0; }

  // After a fit: an enclosure of f - (its interpolant) per output, and limits that hold on it all.
  std::span<const Interval> ranges() const { return ranges_; }
  std::span<const double> limits() const { return limits_; }

  Encloser& encloser() { return prover_.encloser(); }

 private:
  const Budget& budget_;
  const BuildOptions& options_;
  int m_, most_pieces_;
  Prover prover_;
  Forecast forecast_;
  std::vector<Interval> ranges_, seen_;
  std::vector<double> limits_, piece_limits_;
};

}  // namespace simplexnet
