#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/layered/layout.h"
#include "core/methods/layered/line_fit.h"
#include "core/options.h"
#include "core/proof/graph_proof.h"

namespace simplexnet::layered {

// A mesh for each unit of a layout. The vectors are by unit.
struct Fit {
  std::vector<UnitFit> units;
  // How far each may move an output, in yardsticks.
  std::vector<double> shares;
  std::vector<std::vector<double>> reaches;  // By output: the part of its share that it does.
  std::vector<double> tolerances;            // Of those with several inputs.

  double demand() const;
  int64_t simplex_count() const;
};

struct FittedUnit {
  int index = 0;
  const Formula& function;
  const Box& box;
  absl::FunctionRef<double(Interval values)> radius;  // As in LineRequest.
  const PiecewiseLinear& map;
};

// Makes the network in another arithmetic than float64.
class Finish {
 public:
  virtual ~Finish() = default;

  virtual double reserve() const = 0;  // The share of the tolerance that its rounding takes.
  // Gives another map in the same band. A failure's message goes on from the unit's name.
  virtual absl::StatusOr<PiecewiseLinear> Refit(const FittedUnit& unit) = 0;
  // In place of GraphProof::Prove, for the last maps that it gave.
  virtual absl::StatusOr<GraphProof::Outcome> Prove(const Split& split, Wiring wiring,
                                                    std::vector<PiecewiseLinear> maps) = 0;
};

struct FitOptions {
  double accuracy = 0;  // As in LineRequest.
  double most_simplices = 0;
  const Fit* earlier = nullptr;  // It shows how far the maps leave their functions' ranges.
  Finish* finish = nullptr;
};

// Fits the units from the last to the first, so that each knows its influence on the outputs. A
// unit that cannot keep to its share, as at a jump, takes a larger one.
absl::StatusOr<Fit> FitUnits(const Layout& layout, std::vector<double> shares,
                             const FitOptions& fit_options, const BuildOptions& options);

}  // namespace simplexnet::layered
