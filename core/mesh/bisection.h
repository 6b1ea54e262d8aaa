#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/mesh/complex.h"
#include "core/mesh/dimensions.h"

namespace simplexnet {

// A complex under Maubach's bisection, conforming after every call. Not thread-safe, except that
// threads may share the const methods.
//
// A simplex [x0, ..., xn] with tag k splits its edge x0-xk at the midpoint z, into
// [x0, ..., x(k-1), z, x(k+1), ...], which keeps the id, and [x1, ..., xk, z, x(k+1), ...].
// Tags count down from n to 1 and start again. Vertices keep their ids.
class Bisection {
 public:
  // The reflected Kuhn grid, in lattice coordinates.
  static Bisection OfGrid(const std::vector<uint32_t>& cells);

  // Any conforming complex in which the simplices around each edge are joined through facets.
  // Simplices keep their ids, but not the order of their vertices. `drift` is that of its
  // vertices, or empty if they are exact.
  static Bisection OfComplex(Complex complex, std::vector<double> drift = {});

  const Complex& complex() const { return complex_; }
  Complex Release() &&;  // Frees the rest.

  // How many bisections lie between a simplex and the first complex.
  int generation(SimplexId s) const { return generations_[s]; }
  int tag(SimplexId s) const { return tags_[s]; }

  // Across each facet, as FacetNeighbors gives them.
  std::span<const SimplexId> neighbors(SimplexId s) const {
    return std::span(neighbors_).subspan(size_t{s} * corners_, corners_);
  }

  // Per coordinate, how far rounding may have put a vertex from the exact midpoint of its exact
  // parents. Empty on a grid, where nothing rounds.
  const std::vector<double>& drift() const { return drift_; }

  // Sets aside address space, so that growing to this size copies nothing.
  void Reserve(size_t simplices);

  // Bisects each of `simplices` once, and whatever else conformity needs. Returns every simplex
  // that is new or changed, once, with siblings next to each other.
  std::vector<SimplexId> Refine(std::span<const SimplexId> simplices);

  // A count of bisections that a simplex is still due, for the caller to act on. Each half of a
  // simplex is due one less.
  int due(SimplexId s) const { return dues_[s]; }
  void set_due(SimplexId s, int bisections) { dues_[s] = bisections; }

 private:
  Bisection(Complex complex, std::vector<SimplexId> neighbors);

  VertexId* Vertices(SimplexId s) { return &complex_.simplices[size_t{s} * corners_]; }
  SimplexId* Neighbors(SimplexId s) { return &neighbors_[size_t{s} * corners_]; }

  // Collects the simplices around the edge that s splits. Returns one of them that has to split
  // another edge first, or kNoSimplex.
  SimplexId Gather(SimplexId s);
  VertexId AddMidpoint(VertexId a, VertexId b);
  void SplitGathered(std::vector<SimplexId>& changed);

  Complex complex_;
  int corners_;
  std::vector<SimplexId> neighbors_;
  std::vector<uint16_t> generations_;
  std::vector<uint8_t> tags_, dues_;
  std::vector<uint8_t> flags_;  // All clear between calls.
  std::vector<double> drift_;
  std::vector<SimplexId> gathered_;
};

// Follows one line of bisections without a mesh. `corners`, [n + 1, n], is a simplex of the given
// generation with its vertices in Bisection's order, and becomes its first or second half. Returns
// the new vertex.
template <typename Number>
std::span<const Number> KeepHalf(std::vector<Number>& corners, int n, int generation, bool second) {
  const auto far = corners.begin() + (n - generation % n) * n;
  std::array<Number, kMaxDimension> midpoint;
  for (int a = 0; a < n; ++a) midpoint[a] = (corners[a] + far[a]) * 0.5;
  if (second) std::copy(corners.begin() + n, far + n, corners.begin());
  std::copy_n(midpoint.begin(), n, far);
  return {far, far + n};
}

}  // namespace simplexnet
