#include "core/methods/adaptive/editable_mesh.h"

#include <algorithm>
#include <iterator>

#include "core/mesh/gradients.h"
#include "core/mesh/neighbors.h"
#include "core/mesh/validation.h"

namespace simplexnet {
namespace {

// Merges may take a simplex down to this share of its volume, which keeps it far from flat.
constexpr double kLeastFullness = 0.1;

}  // namespace

EditableMesh::EditableMesh(const Complex& complex)
    : all_{complex.dimension, complex.vertices, {}},
      given_vertices_(complex.vertex_count()),
      stars_(given_vertices_),
      facets_(given_vertices_) {
  const std::vector<SimplexId> neighbors = FacetNeighbors(complex);
  const int corners = complex.dimension + 1;
  for (uint32_t s = 0, facet = 0; s < complex.simplex_count(); ++s) {
    Ids ids;
    std::ranges::copy(complex.simplex(s), ids.begin());
    Add(ids, 1);
    for (int opposite = 0; opposite < corners; ++opposite) {
      if (neighbors[size_t{s} * corners + opposite] != kNoSimplex) continue;
      for (int i = 0; i < corners; ++i) {
        if (i != opposite) facets_[ids[i]].push_back(facet);
      }
      ++facet;
    }
  }
}

bool EditableMesh::Holds(SimplexId s, VertexId v) const {
  return std::ranges::count(all_.simplex(s), v) > 0;
}

EditableMesh::Ids EditableMesh::With(SimplexId s, VertexId old_vertex, VertexId new_vertex) const {
  Ids ids = {};
  std::ranges::replace_copy(all_.simplex(s), ids.begin(), old_vertex, new_vertex);
  return ids;
}

void EditableMesh::Add(const Ids& ids, double fullness) {
  for (const VertexId v : std::span(ids).first(all_.dimension + 1)) {
    all_.simplices.push_back(v);
    stars_[v].push_back(alive_.size());
  }
  alive_.push_back(true);
  fullness_.push_back(fullness);
  ++size_;
}

void EditableMesh::Remove(SimplexId s) {
  for (const VertexId v : all_.simplex(s)) std::erase(stars_[v], s);
  alive_[s] = false;
  --size_;
}

void EditableMesh::Split(VertexId a, VertexId b) {
  const VertexId middle = stars_.size();
  for (int axis = 0; axis < all_.dimension; ++axis) {
    all_.vertices.push_back((all_.vertex(a)[axis] + all_.vertex(b)[axis]) / 2);
  }
  stars_.emplace_back();
  facets_.emplace_back();
  std::ranges::set_intersection(facets_[a], facets_[b], std::back_inserter(facets_[middle]));
  for (const SimplexId s : std::vector(stars_[a])) {
    if (!Holds(s, b)) continue;
    Remove(s);
    Add(With(s, a, middle), fullness_[s]);
    Add(With(s, b, middle), fullness_[s]);
  }
}

// The volume changes by the factor that is v's barycentric coordinate at w.
double EditableMesh::FullnessWith(SimplexId s, VertexId v, VertexId w) const {
  const int n = all_.dimension;
  Gradients gradients;
  BarycentricGradients(all_, s, gradients.data());
  const auto corner = std::ranges::find(all_.simplex(s), v) - all_.simplex(s).begin();
  const double *from = all_.vertex(v).data(), *to = all_.vertex(w).data();
  return fullness_[s] * AlongGradient(&gradients[corner * n], from, to, n, {1, 0}).value;
}

bool EditableMesh::CanMerge(VertexId v, VertexId w) const {
  if (v < given_vertices_ || !std::ranges::includes(facets_[w], facets_[v])) return false;
  return std::ranges::all_of(stars_[v], [&](SimplexId s) {
    return Holds(s, w) || FullnessWith(s, v, w) >= kLeastFullness;
  });
}

void EditableMesh::Merge(VertexId v, VertexId w) {
  for (const SimplexId s : std::vector(stars_[v])) {
    Remove(s);
    if (!Holds(s, w)) Add(With(s, v, w), std::min(1.0, FullnessWith(s, v, w)));
  }
}

Complex EditableMesh::Extract() const {
  Complex complex = {all_.dimension, all_.vertices, {}};
  for (SimplexId s = 0; s < alive_.size(); ++s) {
    if (alive_[s]) std::ranges::copy(all_.simplex(s), std::back_inserter(complex.simplices));
  }
  return WithoutUnusedVertices(std::move(complex));
}

}  // namespace simplexnet
