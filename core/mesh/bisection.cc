#include "core/mesh/bisection.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/mesh/lattice.h"
#include "core/mesh/neighbors.h"
#include "core/numeric/interval.h"

namespace simplexnet {
namespace {

constexpr uint8_t kWanted = 1, kGathered = 2, kChanged = 4;

// Greedy colours, different within each simplex.
std::vector<uint32_t> ColorVertices(const Complex& complex) {
  const size_t count = complex.vertex_count();
  std::vector<size_t> ends(count + 1);
  for (const VertexId v : complex.simplices) ++ends[v + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<SimplexId> stars(complex.simplices.size());
  for (size_t i = 0; i < stars.size(); ++i) {
    stars[ends[complex.simplices[i]]++] = i / (complex.dimension + 1);
  }
  std::vector<uint32_t> colors(count);
  std::vector<size_t> barred_at(count + 1, count);
  for (size_t v = 0, i = 0; v < count; ++v) {
    for (; i < ends[v]; ++i) {
      for (const VertexId w : complex.simplex(stars[i])) {
        if (w < v) barred_at[colors[w]] = v;
      }
    }
    while (barred_at[colors[v]] == v) ++colors[v];
  }
  return colors;
}

}  // namespace

Bisection::Bisection(Complex complex, std::vector<SimplexId> neighbors)
    : complex_(std::move(complex)),
      corners_(complex_.dimension + 1),
      neighbors_(std::move(neighbors)),
      generations_(complex_.simplex_count()),
      tags_(complex_.simplex_count(), complex_.dimension),
      dues_(complex_.simplex_count()),
      flags_(complex_.simplex_count()) {}

Bisection Bisection::OfGrid(const std::vector<uint32_t>& cells) {
  return {KuhnGrid(cells), KuhnNeighbors(cells)};
}

// With its vertices in the order of N + 1 colours, each simplex bisects as a face of one
// N-simplex would, so neighbours agree on their common facet. Few colours keep the closure small.
Bisection Bisection::OfComplex(Complex complex, std::vector<double> drift) {
  const std::vector<uint32_t> colors = ColorVertices(complex);
  const int corners = complex.dimension + 1;
  for (auto s = complex.simplices.begin(); s != complex.simplices.end(); s += corners) {
    std::sort(s, s + corners, [&](VertexId a, VertexId b) { return colors[a] < colors[b]; });
  }
  std::vector<SimplexId> neighbors = FacetNeighbors(complex);
  Bisection mesh(std::move(complex), std::move(neighbors));
  mesh.drift_ = std::move(drift);
  mesh.drift_.resize(mesh.complex_.vertices.size());
  return mesh;
}

Complex Bisection::Release() && {
  Bisection spent = std::move(*this);
  return std::move(spent.complex_);
}

void Bisection::Reserve(size_t simplices) {
  complex_.simplices.reserve(simplices * corners_);
  complex_.vertices.reserve(simplices + corners_);  // There are about n! simplices per vertex.
  neighbors_.reserve(simplices * corners_);
  generations_.reserve(simplices);
  tags_.reserve(simplices);
  dues_.reserve(simplices);
  flags_.reserve(simplices);
}

SimplexId Bisection::Gather(SimplexId s) {
  const VertexId a = Vertices(s)[0], b = Vertices(s)[tags_[s]];
  gathered_.assign(1, s);
  flags_[s] |= kGathered;
  SimplexId blocker = kNoSimplex;
  for (size_t next = 0; next < gathered_.size() && blocker == kNoSimplex; ++next) {
    const SimplexId t = gathered_[next];
    for (int i = 1; i < corners_; ++i) {
      const SimplexId u = Neighbors(t)[i];
      if (i == tags_[t] || u == kNoSimplex || (flags_[u] & kGathered) != 0) continue;
      const VertexId p = Vertices(u)[0], q = Vertices(u)[tags_[u]];
      if (!((p == a && q == b) || (p == b && q == a))) {
        blocker = u;
        break;
      }
      flags_[u] |= kGathered;
      gathered_.push_back(u);
    }
  }
  for (const SimplexId t : gathered_) flags_[t] &= ~kGathered;
  return blocker;
}

VertexId Bisection::AddMidpoint(VertexId a, VertexId b) {
  const size_t n = complex_.dimension;
  const VertexId z = complex_.vertex_count();
  for (size_t i = 0; i < n; ++i) {
    const double p = complex_.vertices[a * n + i], q = complex_.vertices[b * n + i];
    complex_.vertices.push_back((p + q) / 2);
    if (drift_.empty()) continue;
    const Interval error = (Interval::Point(p) + q) * 0.5 - complex_.vertices.back();
    drift_.push_back(
        AddUp(MulUp(AddUp(drift_[a * n + i], drift_[b * n + i]), 0.5), error.magnitude()));
  }
  return z;
}

void Bisection::SplitGathered(std::vector<SimplexId>& changed) {
  const SimplexId seed = gathered_[0];
  const VertexId z = AddMidpoint(Vertices(seed)[0], Vertices(seed)[tags_[seed]]);
  const SimplexId first_new = flags_.size();
  complex_.simplices.resize((first_new + gathered_.size()) * corners_);
  neighbors_.resize(complex_.simplices.size());

  // The vertices, and the neighbours across the facets that stay whole.
  SimplexId sibling = first_new;
  for (const SimplexId t : gathered_) {
    const int k = tags_[t];
    for (int i = 0; i < corners_; ++i) Vertices(sibling)[i] = Vertices(t)[i < k ? i + 1 : i];
    Vertices(t)[k] = Vertices(sibling)[k] = z;
    const SimplexId outer = std::exchange(Neighbors(t)[0], sibling);
    Neighbors(sibling)[k - 1] = t;
    Neighbors(sibling)[k] = outer;
    if (outer != kNoSimplex) *std::find(Neighbors(outer), Neighbors(outer) + corners_, t) = sibling;
    if ((flags_[t] & kChanged) == 0) changed.push_back(t);
    changed.push_back(sibling++);
    flags_[t] = kChanged;
    flags_.push_back(kChanged);
    generations_.push_back(++generations_[t]);
    dues_[t] = std::max(0, dues_[t] - 1);
    dues_.push_back(dues_[t]);
  }

  // Across a halved facet lies the child that kept the same end of the edge.
  sibling = first_new;
  for (const SimplexId t : gathered_) {
    const int k = tags_[t];
    for (int i = 1; i < corners_; ++i) {
      if (i == k) continue;
      SimplexId near = Neighbors(t)[i], far = kNoSimplex;
      if (near != kNoSimplex) {
        far = Neighbors(near)[0];
        if (Vertices(near)[0] != Vertices(t)[0]) std::swap(near, far);
      }
      Neighbors(t)[i] = near;
      Neighbors(sibling)[i < k ? i - 1 : i] = far;
    }
    tags_[t] = k == 1 ? complex_.dimension : k - 1;
    tags_.push_back(tags_[t]);
    ++sibling;
  }
}

std::vector<SimplexId> Bisection::Refine(std::span<const SimplexId> simplices) {
  for (const SimplexId s : simplices) flags_[s] = kWanted;
  std::vector<SimplexId> changed;
  changed.reserve(3 * simplices.size());
  std::vector<std::pair<SimplexId, int>> waiting;  // With the generation that is to be split.
  for (const SimplexId s : simplices) {
    if (flags_[s] != kWanted) continue;
    waiting.emplace_back(s, generation(s));
    while (!waiting.empty()) {
      const auto [t, wanted] = waiting.back();
      if (generation(t) != wanted) {
        waiting.pop_back();
      } else if (const SimplexId blocker = Gather(t); blocker != kNoSimplex) {
        waiting.emplace_back(blocker, generation(blocker));
      } else {
        SplitGathered(changed);
      }
    }
  }
  for (const SimplexId s : changed) flags_[s] = 0;
  return changed;
}

}  // namespace simplexnet
