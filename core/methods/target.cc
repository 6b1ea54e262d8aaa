#include "core/methods/target.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/domain/round_trip.h"
#include "core/domain/space.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/boundary.h"
#include "core/mesh/neighbors.h"
#include "core/parallel.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

// A value counts as in the target within these shares of its size: one for an enclosure, and one
// for a stored value, which the formula has rounded too.
constexpr double kEnclosureRounding = 0x1p-46, kValueRounding = 0x1p-40;

constexpr size_t kSamples = 1024;

// Whether the hull of some points may pass out through a boundary facet: it reaches the facet, and
// also the outer side of its plane.
bool MayCross(const Complex& mesh, const Boundary& boundary, size_t facet, const PointList& points,
              const Coordinates& rounding) {
  Gradients gradients;
  BarycentricGradients(mesh, boundary.owner(facet), gradients.data());
  const bool inner = std::ranges::all_of(points, [&](std::span<const double> point) {
    return BarycentricCoordinate(mesh, boundary.owner(facet), gradients, boundary.corner(facet),
                                 point, rounding)
               .hi >= 0;
  });
  if (inner) return false;
  PointList corners;
  for (const VertexId v : boundary.vertices(facet)) corners.push_back(mesh.vertex(v));
  return HullsMeet(points, corners, {}, rounding);
}

std::string FormatValue(std::span<const Interval> y) {
  const auto format = [](std::string* out, Interval side) { *out += FormatNumber(side.mid()); };
  return absl::StrCat("(", absl::StrJoin(y, ", ", format), ")");
}

}  // namespace

std::string DescribePoint(const Task& task, std::span<const double> point) {
  std::vector<double> real(point.begin(), point.end());
  if (task.to_real) Sampler(*task.to_real).Sample(point, real);
  return FormatPoint(task.formula.variables(), real, 9);
}

Target::Target(const Task& task, Chart chart) : task_(task), chart_(std::move(chart)) {
  if (const auto* complex = std::get_if<Complex>(&chart_.mesh)) stars_.emplace(*complex);
}

bool Target::Reaches(const Sides& box) const {
  if (stars_) return stars_->Reaches(box);
  const auto& [lower, upper] = std::get<Box>(chart_.mesh);
  for (size_t a = 0; a < lower.size(); ++a) {
    const double rounding = kEnclosureRounding * std::max(std::abs(lower[a]), std::abs(upper[a]));
    if (Intersect(box[a], {lower[a] - rounding, upper[a] + rounding}).empty()) return false;
  }
  return true;
}

// Tests boxes of values in the caller's coordinates. One per thread.
class Target::Tester {
 public:
  explicit Tester(const Target& target) : target_(target) {
    if (target.chart_.to_mesh) trip_.emplace(*target.chart_.to_mesh, *target.chart_.from_mesh);
  }

  bool Reaches(std::span<const Interval> y) {
    Sides image = {};
    std::ranges::copy(y, image.begin());
    const std::span<Interval> v(image.data(), y.size());
    return (!trip_ || (trip_->Carry(y, v) && trip_->Returns(v, y))) && target_.Reaches(image);
  }

 private:
  const Target& target_;
  std::optional<RoundTrip> trip_;
};

absl::Status Target::CheckFunction(std::span<const double> points,
                                   const BuildOptions& options) const {
  const size_t n = task_.formula.inputs(), m = task_.formula.outputs();
  std::vector<Encloser> enclosers(ThreadCount(), Encloser(task_.formula));
  std::vector<Tester> testers(ThreadCount(), Tester(*this));
  return ParallelFor(points.size() / n, 256, options, [&](int thread, size_t i) {
    const std::span<const double> point = points.subspan(i * n, n);
    Sides place, value;
    std::ranges::transform(point, place.begin(), Interval::Point);
    const std::span<Interval> y(value.data(), m);
    // Where it is undefined, the build has a better message.
    if (!enclosers[thread].Values(std::span(place).first(n), y).defined()) return absl::OkStatus();
    if (testers[thread].Reaches(y)) return absl::OkStatus();
    return Invalid("the function leaves the target: at ", DescribePoint(task_, point),
                   " its value is ", FormatValue(y));
  });
}

absl::Status Target::CheckFunction(const BuildOptions& options) const {
  return CheckFunction(SamplePoints(RootOf(task_.domain, task_.cells), kSamples), options);
}

// The function's enclosure at a vertex may reach the target although the stored value does not.
absl::Status Target::CheckValues(const PiecewiseLinear& map, const BuildOptions& options) const {
  const size_t m = map.outputs;
  Coordinates rounding = {};
  for (size_t i = 0; i < map.values.size(); ++i) {
    rounding[i % m] = std::max(rounding[i % m], kValueRounding * std::abs(map.values[i]));
  }
  std::vector<Tester> testers(ThreadCount(), Tester(*this));
  return ParallelFor(map.mesh.vertex_count(), 256, options, [&](int thread, size_t v) {
    Sides value;
    const std::span<Interval> y(value.data(), m);
    for (size_t k = 0; k < m; ++k) y[k] = map.values[v * m + k] + Interval{-1, 1} * rounding[k];
    if (testers[thread].Reaches(y)) return absl::OkStatus();
    return Invalid("rounding in the formula takes the network out of the target: at ",
                   DescribePoint(task_, map.mesh.vertex(v)), " its value is ", FormatValue(y),
                   "; widen the target, or write the formula so that it cancels less");
  });
}

absl::Status Target::CheckInterpolant(const PiecewiseLinear& map,
                                      const BuildOptions& options) const {
  SN_RETURN_IF_ERROR(CheckFunction(map.mesh.vertices, options));
  SN_RETURN_IF_ERROR(CheckValues(map, options));
  if (!stars_) return absl::OkStatus();  // Boxes and balls are convex.
  const Complex& mesh = stars_->complex();
  const Boundary boundary(mesh, FacetNeighbors(mesh));
  Coordinates rounding = RoundingLengths(mesh);
  for (double& length : rounding) length *= 8;
  const Complex image = {map.outputs, map.values, {}};
  return ParallelFor(map.mesh.simplex_count(), 1024, options, [&](int, size_t s) {
    const std::span<const VertexId> ids = map.mesh.simplex(s);
    const bool inside = boundary.tree().Search(BoxAround(image, ids), [&](size_t facet) {
      PointList points;
      for (const VertexId v : ids) points.push_back(image.vertex(v));
      return !MayCross(mesh, boundary, facet, points, rounding);
    });
    if (inside) return absl::OkStatus();
    return Invalid("near ", DescribePoint(task_, map.mesh.vertex(ids[0])), " the network could ",
                   "cut across a part of the target that is not convex; --method simplicial keeps ",
                   "it inside, and a smaller tolerance may");
  });
}

}  // namespace simplexnet
