#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/methods/budget.h"
#include "core/methods/refinement.h"
#include "core/proof/packed.h"

namespace simplexnet {

// Turns errors on simplices into vertex values and a bound.
//
// Let I interpolate the values y_v, and let f - I lie in E_T on the simplex T. Shifting each y_v by
// s_v makes the error sum l_v (f - I - s_v). So if E_v is the hull of E_T over the star of v, the
// error is a convex combination of members of the sets E_v - s_v, and it is allowed if they all
// are.
//
// Threads may set different vertices and simplices at once.
class Ledger {
 public:
  Ledger(const Budget& budget, int inputs, double expected_simplices);

  // Makes room for the vertices and simplices that the mesh has gained.
  void Grow(const Complex& mesh);
  size_t vertex_count() const { return values_.size() / m_; }

  void SetVertex(VertexId v, std::span<const Interval> f);
  std::span<const double> values(VertexId v) const { return {&values_[v * m_], m_}; }
  // At least |f(v) - y_v|.
  double radius(VertexId v, int k) const { return radii_[v * m_ + k].get(); }

  // `ranges` encloses f - I on s, and `limits` hold on all of it.
  void SetSimplex(SimplexId s, std::span<const Interval> ranges, std::span<const double> limits);

  // Judges, and splits where no shift suits a star, until all fits; then shifts and adds rounding.
  // `judge` enters each simplex that it passes; `too_small` refuses a simplex that cannot be split.
  // After the judge's error, a later call carries on. After a result, the refinement is spent.
  struct Outcome {
    ProvenMap approximation;  // Without error bounds if rounding needs more than was reserved.
    double reserve = 0;       // Then, the share of the tolerance that it needs.
    std::string cause;        // As in GapBound.
  };
  absl::StatusOr<Outcome> Settle(Refinement& refinement, Refinement::Judge judge,
                                 absl::FunctionRef<absl::Status(SimplexId)> too_small,
                                 const BuildOptions& options);

 private:
  // The simplices to split because no one shift suits the whole star of some vertex. Every simplex
  // must have been set since it last changed.
  absl::StatusOr<std::vector<SimplexId>> Conflicts(const Bisection& bisection,
                                                   const BuildOptions& options);

  // The same among some vertices, given the simplices of their stars. It sets their hulls.
  template <typename Simplices, typename Vertices>
  absl::StatusOr<std::vector<SimplexId>> Conflicts(const Complex& mesh, const Simplices& simplices,
                                                   const Vertices& vertices,
                                                   const BuildOptions& options);

  // The vertices of the fresh simplices, and their stars. Empty if that is much of the mesh.
  struct Region {
    std::vector<SimplexId> simplices;
    std::vector<VertexId> vertices;
  };
  Region Changes(const Bisection& bisection);

  // Once there are no conflicts: gives up the shifted values.
  std::vector<double> Shift();

  struct Balance {
    std::vector<double> bounds;  // Per group. Empty if rounding breaks the tolerance.
    double reserve = 0;          // The share of the tolerance that rounding needs.
  };
  // After Shift: the last step of the proof, which adds the evaluator's rounding.
  Balance Close(const Refinement::Finished& finished) const;

  Balance Close(const Refinement::Finished& finished, std::span<const double> roundings,
                size_t stride) const;
  void VertexLimits(VertexId v, std::span<double> limits) const;
  bool IsCulprit(SimplexId s, VertexId v) const;

  const Budget& budget_;
  size_t m_;
  size_t stored_limits_;  // Per simplex and vertex: none unless they vary from place to place.
  std::vector<double> fixed_limits_;
  std::vector<double> values_;
  std::vector<PackedBound> radii_;
  std::vector<PackedInterval> ranges_, hulls_;       // E_T and E_v.
  std::vector<PackedBound> limits_, vertex_limits_;  // Negated, to round down.
  std::vector<char> fresh_;                          // Simplices set since the last Conflicts.
  std::vector<uint8_t> states_;                      // Of vertices, within Conflicts.
};

}  // namespace simplexnet
