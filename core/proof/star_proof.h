#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/proof/packed.h"
#include "core/proof/refined_mesh.h"
#include "core/proof/shares.h"
#include "core/proof/task.h"

namespace simplexnet {

// Turns errors on the simplices of a bisected mesh into a bound for any values at its vertices.
//
// Let I interpolate the values y_v, and let f - I lie in E_T on the simplex T. Shifting each y_v by
// s_v makes the error sum l_v (f - I - s_v). So if E_v is the hull of E_T over the star of v, the
// error is a convex combination of members of the sets E_v - s_v, and it is allowed if they all
// are.
//
// In shares, E_T encloses (f - I) / W instead, where W interpolates the weights w_v. Then f - I is
// sum l_v w_v e for an e in E_T, so w_v E_T takes the place of E_T, and likewise for the limits.
//
// Only CellProof and SampleProof enter y_v and E_T, and an entry lapses when its simplex is split.
class StarProof {
 public:
  // Both must outlive this object. `expected_simplices` only serves the memory layout.
  StarProof(const Task& task, BisectedMesh& mesh, double expected_simplices,
            ErrorUnit unit = ErrorUnit::kAbsolute)
      : StarProof(&task, {task.tolerance, task.formula.outputs()}, mesh, expected_simplices) {
    unit_ = UsableUnit(allowance_, unit);
  }

  // Makes room for the vertices and simplices that the mesh has gained.
  void Grow();

  size_t vertex_count() const { return values_.size() / m_; }
  std::span<const double> values(VertexId v) const { return {&values_[v * m_], m_}; }
  // What s adds to the hull of its vertex v.
  Interval range(SimplexId s, VertexId v, size_t k) const {
    const Interval entry = ranges_[s * m_ + k].get();
    return unit_ == ErrorUnit::kShare ? entry * Weight(v, k) : entry;
  }

  // Finds E_v, and the limits on the star, for every vertex. Fails if a simplex has no entry.
  absl::Status GatherStars(const BuildOptions& options);
  // The same for some vertices, from the simplices that the caller takes for their stars. This can
  // guide refinement, but the proof does not rely on it.
  void GatherStars(std::span<const SimplexId> simplices, std::span<const VertexId> vertices);

  Interval hull(VertexId v, size_t k) const { return hulls_[v * m_ + k].get(); }
  void VertexLimits(VertexId v, std::span<double> limits) const;

  struct Outcome {
    std::optional<ProvenMap> proven;
    // If there is none: the share of the tolerance that rounding needs, and a cause as in GapBound.
    double rounding_share = 0;
    std::string cause;
  };
  // Lets `shift` change each y_v, adds the evaluator's rounding, and tests the tolerance on every
  // star. The mesh is spent too.
  absl::StatusOr<Outcome> Finish(absl::FunctionRef<void(VertexId, std::span<double>)> shift,
                                 const BuildOptions& options) &&;

 private:
  friend class CellProof;
  friend class SampleProof;

  StarProof(const Task* task, Allowance allowance, BisectedMesh& mesh, double expected_simplices);

  // Threads may set different vertices and simplices at once. `ranges` encloses f - I on s, and
  // `limits` hold on all of it. A simplex with a vertex that is not set stays without an entry.
  void SetVertex(VertexId v, std::span<const Interval> f);
  void SetSimplex(SimplexId s, std::span<const Interval> ranges, std::span<const double> limits);
  double radius(VertexId v, size_t k) const { return radii_[v * m_ + k].get(); }

  Interval Weight(VertexId v, size_t k) const {
    return WeightOf(task_->tolerance, k, Interval::Point(values_[v * m_ + k]));
  }
  void ClearStar(VertexId v);
  void AddToStars(SimplexId s);
  Outcome Test(const RefinedMesh::Finished& finished, std::span<const double> roundings,
               size_t stride) const;

  const Task* task_;  // Null for samples.
  const Allowance allowance_;
  ErrorUnit unit_ = ErrorUnit::kAbsolute;
  BisectedMesh& mesh_;
  size_t m_;
  size_t stored_limits_;  // Per simplex and vertex: none unless they vary from place to place.
  std::vector<double> fixed_limits_;
  std::vector<double> values_;
  std::vector<PackedBound> radii_;                   // At least |f(v) - y_v|; infinite until set.
  std::vector<PackedInterval> ranges_, hulls_;       // E_T and E_v.
  std::vector<PackedBound> limits_, vertex_limits_;  // Negated, to round down.
  std::vector<uint16_t> entered_;  // One more than each simplex's generation at its entry.
  size_t gathered_ = 0;            // The simplices that the mesh had when all hulls were found.
};

}  // namespace simplexnet
