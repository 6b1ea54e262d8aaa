#include "core/proof/hessian_bound.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/enclosure/quadratic.h"
#include "core/mesh/unroll.h"
#include "core/numeric/rounding.h"

// By Taylor's theorem, the interpolation error at x = sum l_i v_i is
//   -1/2 sum_i l_i (v_i - x)' H(p_i) (v_i - x)
// for points p_i of the simplex. If each H(p) is within R of H, entry by entry, then
// H - D <= H(p) <= H + D as quadratic forms, where D is diagonal with the row sums of R. And for a
// fixed matrix A, sum_i l_i (v_i - x)' A (v_i - x) = sum_{i<j} l_i l_j d_ij' A d_ij, with edges
// d_ij.

namespace simplexnet {
namespace {

// Of a cell, over the widest in its cube. It keeps the products of edges far from underflow.
constexpr double kLeastWidth = 0x1p-20;

}  // namespace

HessianBound::HessianBound(const Formula& formula, const Allowance& allowance,
                           const BisectedMesh& mesh)
    : encloser_(formula),
      allowance_(allowance),
      mesh_(mesh),
      n_(formula.inputs()),
      m_(formula.outputs()),
      groups_(allowance.groups()),
      entry_size_(2 * groups_ + m_ * (EdgeCount(n_) + n_) + n_),
      graded_(mesh.lattice()->graded()),
      keys_(n_ == 1 ? 64 : std::min<size_t>(1024, std::bit_floor((1 << 18) / entry_size_))),
      entries_(std::make_unique_for_overwrite<double[]>(keys_.size() * entry_size_)),
      values_(m_),
      hessians_(m_ * EdgeCount(n_)),
      middles_(hessians_.size()),
      radii_(hessians_.size()) {}

bool HessianBound::Fill(const Key& key, double* entry) {
  const Lattice& lattice = *mesh_.lattice();
  const double width = PowerOfTwo(-key.level);
  std::array<Interval, kMaxDimension> box;
  double* const unit = entry + entry_size_ - n_;
  // Edges are taken in lattice coordinates. A real edge differs, along each axis that it moves on,
  // by at most 1/4 of the resolution, and it moves at least width / 2^(kMostCoarser + 1).
  double distortion = 0;
  for (int a = 0; a < n_; ++a) {
    const double start = key.index[a] * width;
    const double end = std::min<double>(start + width, lattice.cells[a]);
    box[a] = {lattice.ToReal(a, start), lattice.ToReal(a, end)};
    Interval widths = Interval::Point(lattice.Width(a, start));
    double resolution = lattice.graded(a) ? 0 : Resolution(lattice.box, a) / widths.lo;
    for (uint32_t cell = lattice.CellOf(a, start); lattice.graded(a) && cell < end; ++cell) {
      widths = Hull(widths, Interval::Point(lattice.Width(a, cell)));
      resolution = std::max(resolution, Resolution(lattice, a, cell + 1.0));
    }
    unit[a] = widths.hi;
    if (unit[a] < 1e-100 || unit[a] > 1e100 || widths.lo < kLeastWidth * unit[a]) return false;
    distortion = std::max(distortion, resolution / width * (1 << kMostCoarser) / 2);
  }
  if (distortion > 0.01 || !encloser_.Hessians(std::span(box).first(n_), values_, hessians_))
    return false;

  allowance_.Limits(values_, {entry, entry + groups_});
  for (Interval& value : values_) value = Interval::Point(std::min(value.magnitude(), 1e300));
  allowance_.Limits(values_, {entry + groups_, entry + 2 * groups_});
  entry += 2 * groups_;

  // The second term covers the fewer than 64 roundings that lead to an edge's coefficient.
  const double slack = 3 * distortion + 0x1p-44;
  const int entries = EdgeCount(n_);
  for (int k = 0; k < m_; ++k, entry += entries + n_) {
    double* const rows = entry + entries;
    std::fill_n(rows, n_, 1e-250);  // Covers underflow.
    for (int b = 0; b < n_; ++b) {
      for (int a = 0; a <= b; ++a) {
        const Interval h = hessians_[k * entries + SymmetricIndex(a, b)];
        const double area = unit[a] * unit[b];
        const double size = std::max(h.magnitude(), h.magnitude() > 0 ? 1e-290 : 0);
        const double radius = ((h.hi - h.lo) / 2 + slack * size) * area;
        if (!(radius < 1e250)) return false;
        entry[SymmetricIndex(a, b)] = (h.lo + h.hi) * area * (a == b ? -0.25 : -0.5);
        rows[a] += radius / 2;
        if (a != b) rows[b] += radius / 2;
      }
    }
  }
  return true;
}

template <int N>
bool HessianBound::LookIn(SimplexId s, int coarser) {
  const Complex& mesh = mesh_.mesh();
  std::array<const double*, N + 1> places;
  for (int i = 0; i <= N; ++i) {
    places[i] = &mesh.vertices[size_t{mesh.simplices[size_t{s} * (N + 1) + i]} * N];
  }

  // The last vertex is the far corner or the centre of the simplex's cube, so the way to it from
  // the first has its midpoint inside the cube.
  Key key = {mesh_.bisection().generation(s) / N - coarser};
  const double scale = PowerOfTwo(key.level - 1);
  uint64_t hash = key.level;
  for (int a = 0; a < N; ++a) {
    key.index[a] = static_cast<int64_t>((places[0][a] + places[N][a]) * scale);
    hash = hash * 0x9e3779b97f4a7c15 + key.index[a];
  }
  const size_t slot = (hash * 0x9e3779b97f4a7c15 >> 48) & (keys_.size() - 1);
  bool known = keys_[slot].level == key.level;
  for (int a = 0; a < N; ++a) known &= keys_[slot].index[a] == key.index[a];
  if (!known) {
    key.smooth = Fill(key, &entries_[slot * entry_size_]);
    keys_[slot] = key;
  }
  if (!keys_[slot].smooth) return false;
  entry_ = &entries_[slot * entry_size_];

  std::array<double, N> stretch;
  stretch.fill(1);
  for (int a = 0; a < N && graded_; ++a) {
    stretch[a] =
        mesh_.lattice()->Width(a, (places[0][a] + places[N][a]) / 2) / entry_[entry_size_ - N + a];
  }

  constexpr int kEdges = EdgeCount(N);
  std::array<std::array<double, kEdges>, kEdges> products;  // [edge][Hessian entry]
#pragma GCC unroll 3
  for (int j = 1; j <= N; ++j) {
#pragma GCC unroll 3
    for (int i = 0; i < j; ++i) {
      std::array<double, N> d;
#pragma GCC unroll 6
      for (int b = 0; b < N; ++b) {
        d[b] = (places[j][b] - places[i][b]) * stretch[b];
#pragma GCC unroll 6
        for (int a = 0; a <= b; ++a) products[EdgeIndex(i, j)][SymmetricIndex(a, b)] = d[a] * d[b];
      }
    }
  }
  const double* output = entry_ + 2 * groups_;
  for (int k = 0; k < m_; ++k, output += kEdges + N) {
    for (int e = 0; e < kEdges; ++e) {
      double middle = 0, radius = 0;
#pragma GCC unroll 21
      for (int h = 0; h < kEdges; ++h) middle += output[h] * products[e][h];
#pragma GCC unroll 6
      for (int a = 0; a < N; ++a) radius += output[kEdges + a] * products[e][SymmetricIndex(a, a)];
      middles_[k * kEdges + e] = middle;
      radii_[k * kEdges + e] = radius;
    }
  }
  return true;
}

bool HessianBound::Look(SimplexId s, int coarser) {
  if (coarser < 0 || coarser > kMostCoarser) return false;
  return WithDimension(n_, [&](auto n) { return LookIn<n>(s, coarser); });
}

void HessianBound::Bound(std::span<Interval> ranges) const {
  const int edges = EdgeCount(n_);
  Quadratic above, below;
  above.corners = below.corners = {};
  for (int k = 0; k < m_; ++k) {
    for (int e = 0; e < edges; ++e) {
      above.edges[e] = radii_[k * edges + e] + middles_[k * edges + e];
      below.edges[e] = radii_[k * edges + e] - middles_[k * edges + e];
    }
    ranges[k] = {-UpperBound(below, n_), UpperBound(above, n_)};
  }
}

}  // namespace simplexnet
