#include "core/domain/chart.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "core/domain/ball.h"
#include "core/domain/round_trip.h"
#include "core/domain/space.h"
#include "core/mesh/geometry.h"
#include "core/mesh/validation.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

// A round trip that spreads over more than this share of the mesh has met a jump, not rounding.
constexpr double kWidestRoundTrip = 0x1p-16;
// What a declared map may round by: at least a few ulps of its scale, and by preference far more
// than was seen, so that no point of the space is refused.
constexpr double kLeastRounding = 0x1p-48, kPreferredRounding = 0x1p-24, kPreferredFactor = 64;

using Names = std::vector<std::string>;

constexpr size_t kPairSamples = 4096;

// If to_mesh undoes from_mesh on the mesh, they are inverse between it and its image.
absl::Status CheckPair(const std::string& role, const BuildOptions& options, Chart& chart) {
  const Complex& mesh = std::get<Complex>(chart.mesh);
  const size_t n = mesh.dimension;
  const Sides bounds = BoxAround(mesh, mesh.simplices);
  const double extent = Diagonal(std::span(bounds).first(n));
  const Names& names = chart.to_mesh->variables();
  const std::vector<double> points = SamplePoints(mesh, kPairSamples);
  RoundTrip outward(*chart.from_mesh, *chart.to_mesh), inward(*chart.to_mesh, *chart.from_mesh);
  const auto format = [&](std::span<const Interval> box) {
    std::vector<double> middle(n);
    std::ranges::transform(box, middle.begin(), &Interval::mid);
    return absl::StrCat("(", FormatPoint(names, middle), ")");
  };
  std::vector<Interval> u(n), x(n), back(n);
  double to_width = 0, from_width = 0, size = 0;
  for (size_t i = 0; i < kPairSamples; ++i) {
    if (i % 16 == 0) SN_RETURN_IF_ERROR(options.Interrupted());
    std::ranges::transform(std::span(points).subspan(i * n, n), u.begin(), Interval::Point);
    const auto refuse = [&](const auto&... parts) {
      return Invalid("the ", role, "'s to_mesh and from_mesh are not inverse: from_mesh ",
                     parts...);
    };
    if (!outward.Carry(u, x)) return refuse("is undefined at the mesh's point ", format(u));
    const bool defined = inward.Carry(x, back) && Diagonal(back) < kWidestRoundTrip * extent;
    if (!defined || !outward.Returns(x, u)) {
      return refuse("sends ", format(u), " to ", format(x),
                    defined ? ", which to_mesh sends to " + format(back)
                            : ", where to_mesh is undefined or jumps");
    }
    to_width = std::max(to_width, Diagonal(back));
    from_width = std::max(from_width, Diagonal(x));
    for (const Interval side : x) size = std::max(size, side.magnitude());
  }
  // Evaluation checks each point against these, so a guess that is too low breaks no bound.
  const auto rounding = [](double seen, double scale) {
    const double least = 2 * seen + kLeastRounding * scale;
    return MapRounding{least, std::max(kPreferredFactor * least, kPreferredRounding * scale)};
  };
  chart.to_rounding = rounding(to_width, extent);
  chart.from_rounding = rounding(from_width, size);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Chart> MakeChart(const Space& space, const std::string& role, const Names& names,
                                const BuildOptions& options) {
  if (const auto* box = std::get_if<Box>(&space)) return Chart{*box};
  if (const auto* ball = std::get_if<Ball>(&space)) return ChartOfBall(*ball, names);

  const auto& [complex, tau] = std::get<Triangulation>(space);
  options.Report({"validating", 0, static_cast<int64_t>(complex.simplex_count())});
  if (const absl::Status status = ValidateComplex(complex, [&] { return options.Interrupted(); });
      !status.ok()) {
    SN_RETURN_IF_ERROR(options.Interrupted());
    return Invalid("in the ", role, "'s mesh, ", status.message());
  }
  Chart chart = {WithoutUnusedVertices(complex)};
  if (!tau) return chart;
  SN_ASSIGN_OR_RETURN(chart.to_mesh, Formula::Restore(tau->to_complex, tau->variables));
  SN_ASSIGN_OR_RETURN(chart.from_mesh, Formula::Restore(tau->from_complex, tau->variables));
  SN_RETURN_IF_ERROR(CheckPair(role, options, chart));
  return chart;
}

SimplexId SampledSimplex(const Complex& complex, size_t i, size_t count) {
  return i * complex.simplex_count() / count;
}

std::vector<double> SamplePoints(const Box& box, size_t count) {
  std::minstd_rand random;
  std::vector<double> points;
  for (size_t i = 0; i < count; ++i) {
    for (int a = 0; a < box.dimension(); ++a) {
      const double t = static_cast<double>(random()) / std::minstd_rand::max();
      const bool at_end = random() % 3 < i % 4;
      points.push_back(std::lerp(box.lower[a], box.upper[a], at_end ? std::round(t) : t));
    }
  }
  return points;
}

std::vector<double> SamplePoints(const Complex& complex, size_t count) {
  const int n = complex.dimension;
  std::minstd_rand random;  // Unseeded, so equal problems give equal networks.
  std::vector<double> points(count * n);
  for (size_t i = 0; i < count; ++i) {
    const std::span<const VertexId> ids = complex.simplex(SampledSimplex(complex, i, count));
    // A few simplices soon run out of faces, so more of their points lie inside.
    const bool inside = i % (count > 16 * complex.simplex_count() ? 2 : 8) == 1;
    std::array<double, kMaxCorners> weights = {};
    for (int picks = inside ? 0 : 1 + static_cast<int>(random() % 7 + 1) / 3; picks > 0; --picks) {
      weights[random() % (n + 1)] = 1;
    }
    double sum = 0;
    for (int j = 0; j <= n; ++j) {
      if (inside) weights[j] = static_cast<double>(random()) * static_cast<double>(random());
      sum += weights[j];
    }
    std::array<VertexId, kMaxCorners> face;
    size_t size = 0;
    for (int j = 0; j <= n; ++j) {
      if (weights[j] > 0) face[size++] = ids[j];
    }
    const Sides box = BoxAround(complex, {face.data(), size});
    for (int a = 0; a < n; ++a) {
      double x = 0;
      for (int j = 0; j <= n; ++j) x += weights[j] / sum * complex.vertex(ids[j])[a];
      points[i * n + a] = std::clamp(x, box[a].lo, box[a].hi);
    }
  }
  return points;
}

}  // namespace simplexnet
