#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/formula/formula.h"
#include "core/network/evaluator.h"
#include "core/numeric/interval.h"
#include "core/options.h"

namespace simplexnet::layered {

struct UnitFit {
  PiecewiseLinear map;
  // The simplices that curvature asks for, with their fraction. With d inputs, it goes as
  // tolerance^(-d/2).
  double demand = 0;
  // The function is much steeper somewhere than the map, as a root is at 0. Then a tighter
  // tolerance makes the map steeper, and the units before it pay for that.
  bool steep = false;
};

struct LineRequest {
  const Formula& function;
  Interval side;
  // How far the map may be from the function, where that takes these values.
  absl::FunctionRef<double(Interval values)> radius;
  // The band is traced to this share of its radius. That loses about an eighth as large a share of
  // the simplices, and takes about 2 / sqrt(accuracy) enclosures for each.
  double accuracy = 0;
  double most_simplices = 0;
};

// The fewest pieces that stay in the band. A failure's message goes on from the unit's name.
absl::StatusOr<UnitFit> FitLine(const LineRequest& request, const BuildOptions& options);

}  // namespace simplexnet::layered
