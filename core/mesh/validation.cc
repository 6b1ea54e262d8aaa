#include "core/mesh/validation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/mesh/boundary.h"
#include "core/mesh/geometry.h"
#include "core/mesh/neighbors.h"
#include "core/status_macros.h"

// Neighbours lie on opposite sides of their facet, so the number of simplices over a point changes
// only across a boundary facet. If those meet only in common faces, and nothing covers their outer
// side, that number is at most 1. So only the boundary needs tests of pairs.

namespace simplexnet {
namespace {

absl::Status Overlap(SimplexId s, SimplexId t) {
  return absl::InvalidArgumentError(
      absl::StrFormat("simplices %d and %d overlap", std::min(s, t), std::max(s, t)));
}

class Validator {
 public:
  Validator(const Complex& complex, absl::FunctionRef<absl::Status()> interrupt)
      : complex_(complex),
        n_(complex.dimension),
        rounding_(RoundingLengths(complex)),
        interrupt_(interrupt) {}

  absl::Status Run() {
    for (SimplexId s = 0; s < complex_.simplex_count(); ++s) SN_RETURN_IF_ERROR(CheckVolume(s));
    const std::vector<SimplexId> neighbors = FacetNeighbors(complex_);
    for (SimplexId s = 0; s < complex_.simplex_count(); ++s) {
      SN_RETURN_IF_ERROR(CheckSides(s, std::span(neighbors).subspan(size_t{s} * (n_ + 1), n_ + 1)));
    }
    const Boundary boundary(complex_, neighbors);
    for (size_t f = 0; f < boundary.size(); ++f) {
      absl::Status status;
      boundary.tree().Search(BoxAround(complex_, boundary.vertices(f)), [&](uint32_t g) {
        if (g > f && boundary.owner(f) != boundary.owner(g)) status = CheckFacets(boundary, f, g);
        return status.ok();
      });
      SN_RETURN_IF_ERROR(status);
    }
    return CheckOutside(boundary);
  }

 private:
  absl::Status Poll() { return ++steps_ % 1024 == 0 ? interrupt_() : absl::OkStatus(); }

  absl::Status CheckVolume(SimplexId s) {
    Gradients gradients;
    BarycentricGradients(complex_, s, gradients.data());
    for (int j = 0; j <= n_; ++j) {
      double change = 0;  // Of a barycentric coordinate, within rounding of a point.
      for (int a = 0; a < n_; ++a) change += std::abs(gradients[j * n_ + a]) * rounding_[a];
      if (!(change < 0.5)) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "simplex %d is flat: its vertices %s do not span %d dimension%s", s,
            absl::StrJoin(complex_.simplex(s), ", "), n_,
            n_ > 1 ? "s. If the mesh is a surface or a curve, parametrise it" : ""));
      }
    }
    return Poll();
  }

  absl::Status CheckSides(SimplexId s, std::span<const SimplexId> neighbors) {
    Gradients gradients;
    BarycentricGradients(complex_, s, gradients.data());
    for (int j = 0; j <= n_; ++j) {
      if (neighbors[j] == kNoSimplex || neighbors[j] < s) continue;
      const std::span<const VertexId> ids = complex_.simplex(neighbors[j]);
      const auto apex = std::ranges::find_if(
          ids, [&](VertexId v) { return std::ranges::count(complex_.simplex(s), v) == 0; });
      if (apex == ids.end() ||
          BarycentricCoordinate(complex_, s, gradients, j, complex_.vertex(*apex)).mid() >= 0) {
        return Overlap(s, neighbors[j]);
      }
    }
    return Poll();
  }

  // The least barycentric coordinate of a point that is known to rounding.
  Interval Depth(SimplexId s, std::span<const double> point) const {
    Gradients gradients;
    BarycentricGradients(complex_, s, gradients.data());
    Coordinates margin;
    std::ranges::transform(rounding_, margin.begin(), [](double x) { return x / 8; });
    Interval depth = Interval::Point(1);
    for (int j = 0; j <= n_; ++j) {
      depth = Min(depth, BarycentricCoordinate(complex_, s, gradients, j, point, margin));
    }
    return depth;
  }

  absl::Status CheckFacets(const Boundary& boundary, size_t f, size_t g) {
    const std::span<const VertexId> first = boundary.vertices(f), second = boundary.vertices(g);
    for (PointList* list : {&only_first_, &only_second_, &shared_}) list->clear();
    for (const VertexId v : first) {
      (std::ranges::count(second, v) > 0 ? shared_ : only_first_).push_back(complex_.vertex(v));
    }
    for (const VertexId v : second) {
      if (std::ranges::count(first, v) == 0) only_second_.push_back(complex_.vertex(v));
    }
    if (!HullsMeet(only_first_, only_second_, shared_, rounding_)) return Poll();
    return Diagnose(boundary.owner(f), boundary.owner(g));
  }

  // Says why two simplices meet in more than a common face.
  absl::Status Diagnose(SimplexId first, SimplexId second) const {
    for (const auto& [s, t] : {std::pair(first, second), std::pair(second, first)}) {
      for (const VertexId v : complex_.simplex(t)) {
        if (std::ranges::count(complex_.simplex(s), v) > 0) continue;
        const Interval depth = Depth(s, complex_.vertex(v));
        if (depth.lo > 0) return Overlap(s, t);
        if (depth.hi < 0) continue;
        for (const VertexId w : complex_.simplex(s)) {
          if (std::ranges::equal(complex_.vertex(v), complex_.vertex(w))) {
            return absl::InvalidArgumentError(
                absl::StrFormat("vertex %d of simplex %d and vertex %d of simplex %d are the same "
                                "point; merge them",
                                w, s, v, t));
          }
        }
        return absl::InvalidArgumentError(absl::StrFormat(
            "vertex %d of simplex %d is a hanging vertex: it lies on simplex %d without being one "
            "of its vertices",
            v, t, s));
      }
    }
    return absl::InvalidArgumentError(
        absl::StrFormat("simplices %d and %d overlap, or touch in more than a common face",
                        std::min(first, second), std::max(first, second)));
  }

  // Two facets that alone share a ridge have the same outside, so one of each sheet is enough.
  std::vector<size_t> OneFacetPerSheet(const Boundary& boundary) const {
    struct Ridge {
      int uses = 0;
      std::array<size_t, 2> facets;
    };
    absl::flat_hash_map<std::array<VertexId, kMaxDimension>, Ridge> ridges;
    for (size_t f = 0; f < boundary.size(); ++f) {
      for (const VertexId v : boundary.vertices(f)) {
        std::array<VertexId, kMaxDimension> key = {};
        std::ranges::remove_copy(boundary.vertices(f), key.begin(), v);
        Ridge& ridge = ridges[key];
        ridge.facets[ridge.uses++ % 2] = f;
      }
    }
    std::vector<size_t> parents(boundary.size());
    std::iota(parents.begin(), parents.end(), 0);
    const auto root = [&](size_t f) {
      while (parents[f] != f) f = parents[f] = parents[parents[f]];
      return f;
    };
    for (const auto& [key, ridge] : ridges) {
      if (ridge.uses != 2) continue;
      const size_t a = root(ridge.facets[0]), b = root(ridge.facets[1]);
      parents[std::max(a, b)] = std::min(a, b);
    }
    std::vector<size_t> roots;
    for (size_t f = 0; f < parents.size(); ++f) {
      if (parents[f] == f) roots.push_back(f);
    }
    return roots;
  }

  absl::Status CheckOutside(const Boundary& boundary) {
    const std::vector<size_t> facets = OneFacetPerSheet(boundary);
    std::vector<double> centres(facets.size() * n_);
    for (size_t i = 0; i < facets.size(); ++i) {
      for (const VertexId v : boundary.vertices(facets[i])) {
        for (int a = 0; a < n_; ++a) centres[i * n_ + a] += complex_.vertex(v)[a] / n_;
      }
    }
    std::vector<Interval> boxes(centres.size());
    std::ranges::transform(centres, boxes.begin(), Interval::Point);
    const BoxTree tree(n_, boxes);
    absl::Status status;
    for (SimplexId s = 0; s < complex_.simplex_count() && status.ok(); ++s) {
      tree.Search(BoxAround(complex_, complex_.simplex(s), rounding_), [&](size_t i) {
        const SimplexId owner = boundary.owner(facets[i]);
        const bool covered = owner != s && Depth(s, std::span(centres).subspan(i * n_, n_)).hi >= 0;
        status = covered ? Overlap(s, owner) : Poll();
        return status.ok();
      });
    }
    return status;
  }

  const Complex& complex_;
  int n_;
  Coordinates rounding_;
  absl::FunctionRef<absl::Status()> interrupt_;
  size_t steps_ = 0;
  PointList only_first_, only_second_, shared_;
};

}  // namespace

absl::Status ValidateComplex(const Complex& complex, absl::FunctionRef<absl::Status()> interrupt) {
  return Validator(complex, interrupt).Run();
}

absl::Status CheckBisectable(const Complex& complex) {
  const int corners = complex.dimension + 1;
  if (corners <= 3) return absl::OkStatus();  // An edge is a facet, or the whole simplex.
  const std::vector<SimplexId> neighbors = FacetNeighbors(complex);
  std::vector<uint32_t> reached(complex.simplex_count());  // A bit per edge.
  // Marks the edge in every simplex that facets join to `start`. Returns false if it was marked.
  std::vector<SimplexId> waiting;
  const auto flood = [&](SimplexId start, VertexId a, VertexId b) {
    bool any = false;
    for (waiting.assign(1, start); !waiting.empty();) {
      const SimplexId s = waiting.back();
      waiting.pop_back();
      const std::span<const VertexId> ids = complex.simplex(s);
      const int i = static_cast<int>(std::ranges::find(ids, a) - ids.begin());
      const int j = static_cast<int>(std::ranges::find(ids, b) - ids.begin());
      const uint32_t bit = uint32_t{1} << EdgeIndex(std::min(i, j), std::max(i, j));
      if ((reached[s] & bit) != 0) continue;
      reached[s] |= bit;
      any = true;
      for (int k = 0; k < corners; ++k) {
        const SimplexId next = neighbors[size_t{s} * corners + k];
        if (k != i && k != j && next != kNoSimplex) waiting.push_back(next);
      }
    }
    return any;
  };
  // Every part of a split star reaches the boundary.
  absl::flat_hash_map<std::pair<VertexId, VertexId>, SimplexId> first_parts;
  for (size_t corner = 0; corner < neighbors.size(); ++corner) {
    if (neighbors[corner] != kNoSimplex) continue;
    const SimplexId s = corner / corners;
    const VertexId apex = complex.simplices[corner];
    for (const VertexId a : complex.simplex(s)) {
      for (const VertexId b : complex.simplex(s)) {
        if (a >= b || a == apex || b == apex || !flood(s, a, b)) continue;
        const auto [other, is_first] = first_parts.try_emplace({a, b}, s);
        if (is_first) continue;
        return absl::InvalidArgumentError(absl::StrFormat(
            "simplices %d and %d share the edge from vertex %d to %d, but no chain of facets "
            "around "
            "it joins them, which bisection needs; fill the gap, or build the parts separately",
            other->second, s, a, b));
      }
    }
  }
  return absl::OkStatus();
}

Complex WithoutUnusedVertices(Complex complex) {
  std::vector<VertexId> new_ids(complex.vertex_count());
  for (const VertexId v : complex.simplices) new_ids[v] = 1;
  std::vector<double> vertices;
  for (size_t v = 0; v < new_ids.size(); ++v) {
    if (new_ids[v] == 0) continue;
    new_ids[v] = vertices.size() / complex.dimension;
    vertices.insert(vertices.end(), complex.vertex(v).begin(), complex.vertex(v).end());
  }
  for (VertexId& v : complex.simplices) v = new_ids[v];
  complex.vertices = std::move(vertices);
  return complex;
}

}  // namespace simplexnet
