#include "core/mesh/barycentric.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/mesh/dimensions.h"
#include "core/mesh/geometry.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Numbers the faces of a complex. A vertex keeps its id, and the others follow as they are met.
class FaceNumbers {
 public:
  using OfSimplex = std::array<VertexId, 1 << kMaxCorners>;  // By the set of corners, as bits.

  explicit FaceNumbers(const Complex& complex) : complex_(complex), next_(complex.vertex_count()) {}

  // Calls `on_new` with the vertices of each face that gets its number now.
  OfSimplex Number(SimplexId s, absl::FunctionRef<void(std::span<const VertexId>)> on_new) {
    const int corners = complex_.dimension + 1;
    std::array<VertexId, kMaxCorners> ids, face;
    std::ranges::partial_sort_copy(complex_.simplex(s), ids);
    OfSimplex numbers;
    for (unsigned set = 1; set < 1U << corners; ++set) {
      // A face is its least vertex and the face that the others span.
      const VertexId least = ids[std::countr_zero(set)];
      const unsigned others = set & (set - 1);
      if (others == 0) {
        numbers[set] = least;
        continue;
      }
      const bool whole = std::popcount(set) == corners;  // No other simplex has it.
      numbers[set] =
          whole ? next_ : known_.try_emplace({least, numbers[others]}, next_).first->second;
      if (numbers[set] != next_) continue;
      ++next_;
      size_t size = 0;
      for (int i = 0; i < corners; ++i) {
        if ((set >> i & 1) != 0) face[size++] = ids[i];
      }
      on_new({face.data(), size});
    }
    return numbers;
  }

 private:
  const Complex& complex_;
  VertexId next_;
  absl::flat_hash_map<std::pair<VertexId, VertexId>, VertexId> known_;
};

}  // namespace

absl::StatusOr<Complex> BarycentricSubdivision(const Complex& complex,
                                               absl::FunctionRef<absl::Status()> interrupt) {
  const int n = complex.dimension;
  Complex finer = {n, complex.vertices, {}};
  const auto add_barycentre = [&](std::span<const VertexId> face) {
    const Sides box = BoxAround(complex, face);
    for (int a = 0; a < n; ++a) {
      double sum = 0;
      for (const VertexId v : face) sum += complex.vertex(v)[a];
      finer.vertices.push_back(std::clamp(sum / face.size(), box[a].lo, box[a].hi));
    }
  };
  std::vector<unsigned> chains;  // Each order of the corners, as its growing sets.
  std::vector<int> order(n + 1);
  std::iota(order.begin(), order.end(), 0);
  do {
    unsigned set = 0;
    for (const int corner : order) chains.push_back(set |= 1U << corner);
  } while (std::ranges::next_permutation(order).found);

  finer.simplices.reserve(complex.simplex_count() * chains.size());
  FaceNumbers faces(complex);
  for (SimplexId s = 0; s < complex.simplex_count(); ++s) {
    if (s % 256 == 0) SN_RETURN_IF_ERROR(interrupt());
    const FaceNumbers::OfSimplex numbers = faces.Number(s, add_barycentre);
    for (const unsigned set : chains) finer.simplices.push_back(numbers[set]);
  }
  return finer;
}

ComplexCounts CountsAfterBarycentric(const Complex& complex, int rounds) {
  const int corners = complex.dimension + 1;
  std::array<double, kMaxCorners + 1> counts = {0, static_cast<double>(complex.vertex_count())};
  FaceNumbers faces(complex);
  for (SimplexId s = 0; s < complex.simplex_count(); ++s) {
    faces.Number(s, [&](std::span<const VertexId> face) { ++counts[face.size()]; });
  }
  // A face with i vertices holds one new face with j for each map from i things onto j.
  std::array<std::array<double, kMaxCorners + 1>, kMaxCorners + 1> onto = {{{1}}};
  for (int i = 1; i <= corners; ++i) {
    for (int j = 1; j <= i; ++j) onto[i][j] = j * (onto[i - 1][j] + onto[i - 1][j - 1]);
  }
  for (int round = 0; round < rounds && counts[corners] < 1e296; ++round) {
    for (int j = 1; j <= corners; ++j) {
      counts[j] *= onto[j][j];
      for (int i = j + 1; i <= corners; ++i) counts[j] += counts[i] * onto[i][j];
    }
  }
  return {counts[corners], counts[1]};
}

}  // namespace simplexnet
