#include "core/mesh/tiling.h"

#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/mesh/boundary.h"
#include "core/mesh/exact_simplex.h"
#include "core/mesh/geometry.h"
#include "core/mesh/lattice.h"
#include "core/mesh/neighbors.h"
#include "core/status_macros.h"
#include "core/text.h"

// Orient every simplex positively. If the chain mesh - domain is zero, each point of the domain is
// covered once and no other is. A k-chain inside a k-flat is zero if its boundary is, so take the
// boundary, group its faces by a flat that holds them, and go on down to points.
//
// A vertex on a slanted facet is first moved into the flat of its carrier, a face of the domain.
// Carriers are guessed in floating point: a wrong guess can only make the check fail.

namespace simplexnet {
namespace {

// How far a vertex may be from its carrier, in RoundingLengths. Each bisection adds at most half an
// ulp, and a line of them is at most 48 n long.
constexpr double kMostDrift = 16;
constexpr size_t kPollPeriod = 1024;

using Ids = std::vector<VertexId>;
using Face = std::array<VertexId, kMaxDimension>;  // Ascending, then zeros.
using Chain = std::vector<std::pair<Face, int>>;   // Faces with their coefficients.
using Sum = absl::flat_hash_map<Face, int>;

// The sign of the determinant of the edges from the first corner.
int Orientation(const Corners& corners, int n) {
  std::array<Sides, kMaxDimension> rows;
  for (int i = 0; i < n; ++i) {
    for (int a = 0; a < n; ++a) rows[i][a] = Interval::Point(corners[i + 1][a]) - corners[0][a];
  }
  int sign = 1;
  for (int k = 0; k < n; ++k) {
    const auto size = [k](const Sides& row) { return row[k].mignitude(); };
    Sides& pivot = *std::ranges::max_element(std::span(rows).subspan(k, n - k), {}, size);
    if (size(pivot) == 0) return ExactSimplex(corners, n).orientation();
    if ((&pivot != &rows[k]) != (pivot[k].hi < 0)) sign = -sign;
    std::swap(pivot, rows[k]);
    for (int i = k + 1; i < n; ++i) {
      if (rows[i][k].magnitude() == 0) continue;
      const Interval factor = rows[i][k] / rows[k][k];
      for (int a = k + 1; a < n; ++a) rows[i][a] -= factor * rows[k][a];
    }
  }
  return sign;
}

// Adds `times` the boundary of the simplex with these ascending vertices.
void AddBoundary(std::span<const VertexId> ids, int times, Sum& sum) {
  for (size_t i = 0; i < ids.size(); ++i, times = -times) {
    Face face = {};
    std::ranges::remove_copy(ids, face.begin(), ids[i]);
    const auto entry = sum.try_emplace(face, 0).first;
    entry->second += times;
    if (entry->second == 0) sum.erase(entry);
  }
}

Chain Sorted(const Sum& sum) {
  Chain chain(sum.begin(), sum.end());
  std::ranges::sort(chain);
  return chain;
}

Complex KuhnCube(const Box& box) {
  const int n = box.dimension();
  Complex cube = KuhnGrid(std::vector<uint32_t>(n, 1));
  for (size_t i = 0; i < cube.vertices.size(); ++i) {
    cube.vertices[i] = (cube.vertices[i] == 0 ? box.lower : box.upper)[i % n];
  }
  return cube;
}

// Numbers the mesh's vertices first, and then the domain's.
class Tiling {
 public:
  Tiling(const Complex& domain, const Complex& mesh, const Interrupt& interrupt,
         std::vector<double>* place)
      : domain_(domain),
        mesh_(mesh),
        interrupt_(interrupt),
        place_(place),
        n_(mesh.dimension),
        first_of_domain_(static_cast<VertexId>(mesh.vertex_count())),
        rounding_(RoundingLengths(domain)),
        drift_(mesh.vertices.size()) {}

  absl::StatusOr<std::vector<double>> Run(const Box* box) {
    SN_ASSIGN_OR_RETURN(Chain chain, BoundaryOf(mesh_, 0, 1));
    SN_RETURN_IF_ERROR(box != nullptr ? CheckOnSides(chain, *box) : FindCarriers(chain));
    SN_ASSIGN_OR_RETURN(const Chain rest, BoundaryOf(domain_, first_of_domain_, -1));
    chain.insert(chain.end(), rest.begin(), rest.end());
    SN_RETURN_IF_ERROR(CheckZero(chain, n_));
    return std::move(drift_);
  }

 private:
  // The points that have these coordinates, or else the affine hull of these domain vertices.
  using Flat = std::pair<std::array<std::optional<double>, kMaxDimension>, Ids>;

  absl::Status Step() { return ++steps_ % kPollPeriod == 0 ? Poll(interrupt_) : absl::OkStatus(); }

  const double* At(VertexId v) const {
    return (v < first_of_domain_ ? mesh_.vertex(v) : domain_.vertex(v - first_of_domain_)).data();
  }

  Coordinates Centre(std::span<const VertexId> ids) const {
    Coordinates centre = {};
    for (int a = 0; a < n_; ++a) {
      for (const VertexId v : ids) centre[a] += (At(v)[a] - At(ids[0])[a]) / ids.size();
      centre[a] += At(ids[0])[a];
    }
    return centre;
  }

  absl::Status Fault(const char* what, std::span<const VertexId> ids) const {
    const Coordinates centre = Centre(ids);
    if (place_ != nullptr) place_->assign(centre.data(), centre.data() + n_);
    const auto number = [](std::string* out, double x) { *out += FormatNumber(x); };
    return absl::InvalidArgumentError(
        absl::StrCat("the mesh does not tile the domain: it has ", what, " at (",
                     absl::StrJoin(std::span(centre).first(n_), ", ", number), ")"));
  }

  absl::Status Mismatch(std::span<const VertexId> ids) const {
    return Fault("a gap, an overlap, or a hanging or doubled vertex", ids);
  }

  absl::StatusOr<Chain> BoundaryOf(const Complex& complex, VertexId first, int times) {
    Sum sum;
    Ids ids(n_ + 1);
    for (size_t s = 0; s < complex.simplex_count(); ++s) {
      SN_RETURN_IF_ERROR(Step());
      std::ranges::transform(complex.simplex(s), ids.begin(), [&](auto v) { return first + v; });
      std::ranges::sort(ids);
      Corners corners = {};
      std::ranges::transform(ids, corners.begin(), [&](VertexId v) { return At(v); });
      const int sign = Orientation(corners, n_);
      if (sign == 0) return Fault("a flat simplex", ids);
      AddBoundary(ids, sign * times, sum);
    }
    return Sorted(sum);
  }

  // The two sides of a seam would cancel in the chain, so no free facet may be inside the domain.
  absl::Status CheckOnSides(const Chain& facets, const Box& box) const {
    for (const auto& [facet, sign] : facets) {
      const std::span ids(facet.data(), n_);
      bool on_side = false;
      for (int a = 0; a < n_; ++a) {
        const std::optional<double> x = SharedCoordinate(ids, a);
        on_side |= x == box.lower[a] || x == box.upper[a];
      }
      if (!on_side) return Mismatch(ids);
    }
    return absl::OkStatus();
  }

  // The nearest facet of the domain that is within rounding of a free facet and faces the same way.
  // The direction tells the two sides of a crack apart.
  std::optional<size_t> FacetUnder(const Boundary& boundary, std::span<const VertexId> ids,
                                   int sign) const {
    constexpr double kLongStep = 0x1p40;  // In RoundingLengths: far above them, and finite.
    const Coordinates centre = Centre(ids);
    Sides around;
    for (int a = 0; a < n_; ++a) {
      around[a] = centre[a] + Interval{-kMostDrift, kMostDrift} * rounding_[a];
    }
    std::optional<size_t> nearest;
    double least = kMostDrift;
    boundary.tree().Search(around, [&](uint32_t f) {
      Gradients gradients;
      BarycentricGradients(domain_, boundary.owner(f), gradients.data());
      double distance = 0;
      Coordinates inside = centre;
      for (int j = 0; j <= n_; ++j) {
        const double* gradient = &gradients[j * n_];
        double unit = 0;
        for (int a = 0; a < n_; ++a) unit += std::abs(gradient[a]) * rounding_[a];
        // A sliver's gradients are vague, so go from the nearest corner at which this one is 0.
        const std::span<const VertexId> corners = domain_.simplex(boundary.owner(f));
        RoundedSum height = {0, HUGE_VAL};
        for (int i = 0; i <= n_; ++i) {
          const RoundedSum from_here =
              AlongGradient(gradient, domain_.vertex(corners[i]).data(), centre.data(), n_);
          if (i != j && from_here.size < height.size) height = from_here;
        }
        const double depth = height.size < HUGE_VAL ? height.value / unit : -HUGE_VAL;
        distance = std::max(distance, -depth);
        if (j != boundary.corner(f)) continue;
        distance = std::max(distance, depth);
        for (int a = 0; a < n_; ++a) {
          inside[a] += gradient[a] * rounding_[a] / unit * kLongStep * rounding_[a];
        }
      }
      if (!(distance < least)) return true;
      Corners corners = {inside.data()};
      std::ranges::transform(ids, &corners[1], [&](VertexId v) { return At(v); });
      if (Orientation(corners, n_) == sign) least = distance, nearest = f;
      return true;
    });
    return nearest;
  }

  // A vertex's carrier is what its slanted facets have in common with its other facets' planes.
  absl::Status FindCarriers(const Chain& facets) {
    const Boundary boundary(domain_, FacetNeighbors(domain_));
    std::map<VertexId, std::vector<std::pair<int, double>>> planes;  // Across an axis.
    for (const auto& [facet, sign] : facets) {
      SN_RETURN_IF_ERROR(Step());
      const std::span ids(facet.data(), n_);
      const std::optional<size_t> under = FacetUnder(boundary, ids, sign);
      if (!under) return Mismatch(ids);
      Ids corners;
      for (const VertexId v : boundary.vertices(*under)) corners.push_back(first_of_domain_ + v);
      int axis = 0;
      while (axis < n_ && !SharedCoordinate(corners, axis)) ++axis;
      for (const VertexId v : ids) {
        if (axis < n_) {
          planes[v].emplace_back(axis, At(corners[0])[axis]);
        } else {
          std::erase_if(carriers_.try_emplace(v, corners).first->second,
                        [&](VertexId c) { return !std::ranges::binary_search(corners, c); });
        }
      }
    }
    for (auto& [v, carrier] : carriers_) {
      SN_RETURN_IF_ERROR(Step());
      for (const std::pair<int, double>& plane : planes[v]) {
        std::erase_if(carrier, [&](VertexId c) { return At(c)[plane.first] != plane.second; });
      }
      if (carrier.empty() || !MeasureDrift(v, carrier)) return Mismatch({&v, 1});
    }
    return absl::OkStatus();
  }

  // Takes multiples of the carrier's edges from v - carrier[0], in rationals. What is left leads
  // from a point of the flat to v, and is 0 if v is in the flat. Returns whether it is only
  // rounding.
  bool MeasureDrift(VertexId v, const Ids& carrier) {
    std::vector<std::array<mpq_class, kMaxDimension>> rows(carrier.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const double* end = At(i + 1 < rows.size() ? carrier[i + 1] : v);
      for (int a = 0; a < n_; ++a) rows[i][a] = mpq_class(end[a]) - At(carrier[0])[a];
    }
    for (size_t k = 0; k + 1 < rows.size(); ++k) {
      const auto size = [&](int a) { return std::abs(rows[k][a].get_d()) / rounding_[a]; };
      int pivot = 0;
      for (int a = 1; a < n_; ++a) pivot = size(a) > size(pivot) ? a : pivot;
      if (rows[k][pivot] == 0) return false;
      for (size_t i = k + 1; i < rows.size(); ++i) {
        const mpq_class factor = rows[i][pivot] / rows[k][pivot];
        for (int a = 0; a < n_; ++a) rows[i][a] -= factor * rows[k][a];
      }
    }
    for (int a = 0; a < n_; ++a) {
      const mpq_class distance = abs(rows.back()[a]);
      if (distance > kMostDrift * rounding_[a]) return false;
      if (distance != 0) drift_[size_t{v} * n_ + a] = NextUp(distance.get_d());  // It truncates.
    }
    return true;
  }

  // The coordinate that some vertices have in common after they are moved.
  std::optional<double> SharedCoordinate(std::span<const VertexId> ids, int axis) const {
    for (const VertexId v : ids) {
      const bool moved = v < first_of_domain_ && drift_[size_t{v} * n_ + axis] > 0;
      if (moved || At(v)[axis] != At(ids[0])[axis]) return std::nullopt;
    }
    return At(ids[0])[axis];
  }

  // One that holds the face, and has no more dimensions than it.
  std::optional<Flat> FlatOf(std::span<const VertexId> ids) const {
    Flat flat;
    size_t dimension = n_;
    for (int a = 0; a < n_; ++a) {
      flat.first[a] = SharedCoordinate(ids, a);
      if (flat.first[a]) --dimension;
    }
    if (dimension < ids.size()) return flat;
    Ids hull;
    for (const VertexId v : ids) {
      if (v >= first_of_domain_) {
        hull.push_back(v);
      } else if (const auto carrier = carriers_.find(v); carrier != carriers_.end()) {
        hull.insert(hull.end(), carrier->second.begin(), carrier->second.end());
      } else {
        return std::nullopt;
      }
    }
    std::ranges::sort(hull);
    hull.erase(std::ranges::unique(hull).begin(), hull.end());
    if (hull.size() > ids.size()) return std::nullopt;
    return Flat(Flat::first_type(), std::move(hull));
  }

  // For a chain whose faces have `size` vertices. The boundary of a point is the empty face, so the
  // last level sums the coefficients at each place.
  absl::Status CheckZero(const Chain& chain, size_t size) {
    std::map<Flat, std::pair<Face, Sum>> groups;  // With a face to name.
    for (const auto& [face, times] : chain) {
      SN_RETURN_IF_ERROR(Step());
      const std::span ids(face.data(), size);
      std::optional<Flat> flat = FlatOf(ids);
      if (!flat) return Mismatch(ids);
      AddBoundary(ids, times,
                  groups.try_emplace(*std::move(flat), face, Sum()).first->second.second);
    }
    for (const auto& [flat, group] : groups) {
      const auto& [face, boundary] = group;
      if (boundary.empty()) continue;
      if (size == 1) return Mismatch({face.data(), 1});
      SN_RETURN_IF_ERROR(CheckZero(Sorted(boundary), size - 1));
    }
    return absl::OkStatus();
  }

  const Complex &domain_, &mesh_;
  const Interrupt& interrupt_;
  std::vector<double>* const place_;
  const int n_;
  const VertexId first_of_domain_;
  const Coordinates rounding_;
  std::vector<double> drift_;
  std::map<VertexId, Ids> carriers_;  // Of the mesh's vertices on slanted facets.
  size_t steps_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<double>> CheckTiling(const std::variant<Box, Complex>& domain,
                                                const Complex& mesh, const Interrupt& interrupt,
                                                std::vector<double>* place) {
  const Box* box = std::get_if<Box>(&domain);
  const Complex cube = box != nullptr ? KuhnCube(*box) : Complex();
  const Complex& whole = box != nullptr ? cube : std::get<Complex>(domain);
  const int n = whole.dimension;
  if (mesh.dimension != n || mesh.vertices.size() % n != 0 ||
      mesh.simplices.size() % (n + 1) != 0 ||
      !std::ranges::all_of(mesh.vertices, [](double x) { return std::isfinite(x); }) ||
      !std::ranges::all_of(mesh.simplices, [&](VertexId v) { return v < mesh.vertex_count(); })) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the mesh must have ", n, " finite coordinates a vertex, and vertex numbers in range"));
  }
  return Tiling(whole, mesh, interrupt, place).Run(box);
}

}  // namespace simplexnet
