#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/formula/function.h"
#include "core/proof/claim.h"
#include "core/proof/star_proof.h"

namespace simplexnet {

// From what the function declares, a bound on |f - I| on any simplex within a box of these sides.
double ErrorWithin(const SampledFunction& function, std::span<const double> sides);

// What CellProof is for a formula, for a function that is known by its samples. Errors follow from
// its declaration or, if it has none, are the caller's estimates. The certificate says which.
class SampleProof {
 public:
  // `function` and `mesh` must outlive this object.
  SampleProof(const SampledFunction& function, const Tolerance& tolerance, int outputs,
              BisectedMesh& mesh)
      : function_(function), stars_(nullptr, {LessSpare(tolerance), outputs}, mesh, 0) {}

  StarProof& stars() { return stars_; }

  void EnterVertex(VertexId v, std::span<const double> values);
  // `ranges` brings the estimate of f - I per output, if there is no declaration. It leaves with
  // what was entered, and `limits` with the limits that hold on s.
  void EnterSimplex(SimplexId s, std::span<Interval> ranges, std::span<double> limits);

  // A map that the caller estimates to be within a tolerance of a function with no declaration.
  static absl::StatusOr<ProvenMap> Estimate(const SampledFunction& function, PiecewiseLinear map,
                                            const Tolerance& tolerance,
                                            const BuildOptions& options);

  // The bounds are raised to `at_least`, if that is not empty. `assumption` says what they rest on.
  // They then cover the rounding of the domain's map, which must be affine.
  static CertifiedGraph Certify(const SampledFunction& function, const Chart& domain,
                                const ProvenMap& map, std::string assumption,
                                std::span<const double> at_least = {});

 private:
  const SampledFunction& function_;
  StarProof stars_;
};

}  // namespace simplexnet
