#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/formula/formula.h"
#include "core/mesh/geometry.h"
#include "core/mesh/region.h"
#include "core/network/evaluator.h"
#include "core/proof/certificate.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

struct Inequalities;

// What a method is given: a claim with its domain's map composed into the formula.
struct Task {
  Formula formula;
  Region domain;
  Tolerance tolerance;  // It has no absolute part if any bound will do.
  bool interpolate = false;
  // If not empty, a box's root grid is a whole multiple of this one, so that kinks stay on facets.
  std::vector<uint32_t> cells;
  std::optional<Formula> to_real;  // From the domain to the caller's coordinates, for messages.
  // If there is one, N's values are clamped to `output_bounds` and reach the caller through it.
  std::optional<Formula> output_map;
  Sides output_bounds = {};
  // That cut the domain. Only searches read them: the formula carries all that a proof needs.
  std::shared_ptr<const Inequalities> inequalities = nullptr;
};

// A piecewise-linear map with a bound on its error. It is all that a method can hand back, and only
// the proof can make one.
class ProvenMap {
 public:
  const Evaluator& evaluator() const { return *evaluator_; }
  const PiecewiseLinear& map() const { return evaluator_->map(); }
  const std::vector<double>& error_bounds() const { return error_bounds_; }  // As in Certificate.

 private:
  friend class StarProof;
  friend class MapProof;
  friend class DistanceProof;
  friend class SampleProof;
  friend class Claim;

  ProvenMap(const Task* task, std::shared_ptr<const Evaluator> evaluator,
            std::vector<double> error_bounds)
      : task_(task), evaluator_(std::move(evaluator)), error_bounds_(std::move(error_bounds)) {}

  const Task* task_;  // That it meets; null if the bound rests on samples. It is only compared.
  std::shared_ptr<const Evaluator> evaluator_;
  std::vector<double> error_bounds_;
  // If the bound is through the task's output map: how much further N's value may be off within it.
  std::optional<double> value_slack_;
};

}  // namespace simplexnet
