#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/enclosure/prover.h"
#include "core/enclosure/sampler.h"
#include "core/proof/task.h"
#include "core/proof/tolerance.h"

namespace simplexnet {

// Proves or refutes a tolerance on simplices whose vertex values are given. One per thread.
class SimplexCertifier {
 public:
  // Both must outlive this object.
  SimplexCertifier(const Task& task, const BuildOptions& options);

  // `vertices` is [n + 1, n] and `values` [n + 1, m]. `margin`, per output or empty, widens the
  // error on both sides, for the evaluator's rounding. With a `drift`, [n + 1, n], the proof holds
  // for all vertices that far from the given ones. Gives up after `most_pieces`, or when the build
  // is interrupted.
  bool Certify(std::span<const double> vertices, std::span<const double> values,
               std::span<const double> margin = {}, int most_pieces = 4096,
               std::span<const double> drift = {});

  // After a success: a bound on the error per group of the Allowance.
  const std::vector<double>& bounds() const { return bounds_; }

  // After a failure: a point at which the error is too large, or too close to the limit to prove.
  const std::vector<double>& worst_point() const { return worst_point_; }

 private:
  double FindWorstPoint(std::span<const Interval> piece, std::span<const double> vertices,
                        std::span<const double> values);

  const BuildOptions& options_;
  Allowance allowance_;
  int n_, m_;
  Prover prover_;
  Sampler sampler_;
  std::vector<double> bounds_, worst_point_;
};

struct Certification {
  ProvenMap approximation;  // Proven only if `failures` is empty.
  std::vector<SimplexId> failures;
  std::vector<double> worst_points;  // [failures, n]
};

// Certifies every simplex of a map, with the evaluator's rounding, on all cores. The caller
// vouches that the mesh conforms and covers the task's domain, or would if each vertex were moved
// by at most its `drift`, [vertex_count, n].
absl::StatusOr<Certification> Certify(const Task& task, PiecewiseLinear map,
                                      const BuildOptions& options, int most_pieces = 4096,
                                      std::span<const double> drift = {});

}  // namespace simplexnet
