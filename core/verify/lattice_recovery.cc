#include "core/verify/lattice_recovery.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/mesh/bisection.h"
#include "core/mesh/region.h"

namespace simplexnet {
namespace {

// Reads the knots from the first vertices, which run through the grid with its first axis fastest.
std::optional<Lattice> RootOf(const Complex& mesh) {
  Lattice lattice{BoundsOf(mesh)};
  size_t stride = 1;
  for (int a = 0; a < mesh.dimension; ++a) {
    std::vector<double> knots = {lattice.box.lower[a]};
    while (knots.back() < lattice.box.upper[a]) {
      const size_t v = knots.size() * stride;
      if (v >= mesh.vertex_count() || !(mesh.vertex(v)[a] > knots.back())) return std::nullopt;
      knots.push_back(mesh.vertex(v)[a]);
    }
    stride *= knots.size();
    if (knots.size() < 2 || stride > mesh.vertex_count()) return std::nullopt;
    lattice.cells.push_back(knots.size() - 1);
    bool even = true;
    for (size_t i = 0; i < knots.size(); ++i) {
      even &= lattice.ToReal(a, static_cast<double>(i)) == knots[i];
    }
    if (!even) lattice.knots[a] = std::move(knots);
  }
  if (CellCount(lattice.cells) * Factorial(mesh.dimension) > mesh.simplex_count()) {
    return std::nullopt;
  }
  return lattice;
}

bool HaveSameSimplices(const Complex& a, const Complex& b) {
  const auto sorted = [](const Complex& mesh) {
    std::vector<std::span<const VertexId>> simplices(mesh.simplex_count());
    for (size_t s = 0; s < simplices.size(); ++s) simplices[s] = mesh.simplex(s);
    std::ranges::sort(simplices, std::ranges::lexicographical_compare);
    return simplices;
  };
  return std::ranges::equal(sorted(a), sorted(b), std::ranges::equal);
}

}  // namespace

std::optional<RecoveredLattice> RecoverLattice(const Complex& mesh) {
  const std::optional<Lattice> lattice = RootOf(mesh);
  if (!lattice) return std::nullopt;
  const size_t n = mesh.dimension;
  absl::flat_hash_map<absl::Span<const double>, VertexId> ids(mesh.vertex_count());
  for (VertexId v = 0; v < mesh.vertex_count(); ++v) ids[{mesh.vertex(v).data(), n}] = v;
  const auto midpoint_of = [&](std::span<const double> p, std::span<const double> q) {
    std::array<double, kMaxDimension> real;
    for (size_t a = 0; a < n; ++a)
      real[a] = lattice->ToReal(static_cast<int>(a), (p[a] + q[a]) / 2);
    return ids.find(absl::Span<const double>(real.data(), n));
  };

  // An edge was split exactly if its midpoint is a vertex.
  Bisection replay = Bisection::OfGrid(lattice->cells);
  const Complex& so_far = replay.complex();
  std::vector<SimplexId> open(so_far.simplex_count());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty() && so_far.simplex_count() < mesh.simplex_count()) {
    std::erase_if(open, [&](SimplexId s) {
      const auto p = so_far.vertex(so_far.simplex(s)[0]),
                 q = so_far.vertex(so_far.simplex(s)[replay.tag(s)]);
      const auto middle = midpoint_of(p, q);
      return middle == ids.end() || middle == midpoint_of(p, p) || middle == midpoint_of(q, q);
    });
    open = replay.Refine(open);
  }

  Complex made = std::move(replay).Release();
  if (made.vertex_count() != mesh.vertex_count()) return std::nullopt;
  RecoveredLattice result{*lattice, mesh};
  std::vector<VertexId> renamed(made.vertex_count());
  std::vector<bool> taken(made.vertex_count());
  for (VertexId v = 0; v < made.vertex_count(); ++v) {
    const auto own = midpoint_of(made.vertex(v), made.vertex(v));
    if (own == ids.end() || taken[own->second]) return std::nullopt;
    taken[renamed[v] = own->second] = true;
    std::ranges::copy(made.vertex(v), &result.mesh.vertices[own->second * n]);
  }
  for (VertexId& v : made.simplices) v = renamed[v];
  if (!HaveSameSimplices(made, mesh)) return std::nullopt;
  return result;
}

}  // namespace simplexnet
