#include "core/proof/sample_proof.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/network/frame.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Midpoints were rounded, so a point of the domain may lie a little outside its simplex.
struct Declared {
  double error = 0;     // Of the interpolant, apart from f's slope over that way.
  double overhang = 0;  // The way, as a combination of edges, has weights whose sizes sum to this.
};

Declared DeclaredOn(const SampledFunction& function, const BisectedMesh& mesh, SimplexId s) {
  const std::span<const VertexId> ids = mesh.mesh().simplex(s);
  const int n = mesh.mesh().dimension;
  Coordinates sides, drift = {};
  for (int a = 0; a < n; ++a) {
    Interval extent = Interval::Point(mesh.Coordinate(ids[0], a));
    for (const VertexId v : ids) {
      extent = Hull(extent, Interval::Point(mesh.Coordinate(v, a)));
      if (!mesh.lattice())
        drift[a] = std::max(drift[a], mesh.bisection().drift()[size_t{v} * n + a]);
    }
    sides[a] = drift[a] > 0 ? AddUp(extent.width(), 2 * drift[a]) : extent.width();
  }
  Declared result = {ErrorWithin(function, std::span(sides).first(n))};
  if (function.curvature == 0 || drift == Coordinates{}) return result;
  const std::optional<Frame> frame = Frame::Of(CornersOf(mesh.mesh(), s), n);
  if (!frame) return {HUGE_VAL};
  // The factor covers the error of the inverse, and this sum's.
  for (int i = 0; i < n * n; ++i) result.overhang += 2 * std::abs(frame->inverse[i]) * drift[i % n];
  return result;
}

}  // namespace

// Let the sides be h. At x = sum l_i v_i, the variance
// sum l_i (v_ia - x_a)^2 along axis a is at most h_a^2 / 4. So with a slope L,
//   |f - I| <= L sum l_i |v_i - x| <= L sqrt(sum h_a^2) / 2.
// With second derivatives up to M, |d' H d| <= M (sum |d_a|)^2 <= M (sum h_a) (sum d_a^2 / h_a), so
//   |f - I| <= sum l_i |d_i' H_i d_i| / 2 <= M (sum h_a)^2 / 8.
double ErrorWithin(const SampledFunction& function, std::span<const double> sides) {
  Interval sum = {0, 0}, squares = {0, 0};
  for (const double side : sides) {
    sum += Interval::Point(side);
    squares += Square(Interval::Point(side));
  }
  double bound = HUGE_VAL;
  if (function.lipschitz > 0) bound = (function.lipschitz * Sqrt(squares) / 2).hi;
  if (function.curvature > 0) bound = std::min(bound, (function.curvature * Square(sum) / 8).hi);
  return bound;
}

void SampleProof::EnterVertex(VertexId v, std::span<const double> values) {
  std::array<Interval, kMaxOutputs> points;
  std::ranges::transform(values, points.begin(), Interval::Point);
  stars_.SetVertex(v, points);
}

void SampleProof::EnterSimplex(SimplexId s, std::span<Interval> ranges, std::span<double> limits) {
  const BisectedMesh& mesh = stars_.mesh_;
  const Declared declared = function_.declared() ? DeclaredOn(function_, mesh, s) : Declared();
  const std::span<const VertexId> ids = mesh.mesh().simplex(s);
  std::array<Interval, kMaxOutputs> values;
  for (size_t k = 0; k < ranges.size(); ++k) {
    values[k] = Interval::Point(stars_.values(ids[0])[k]);
    for (const VertexId v : ids) values[k] = Hull(values[k], Interval::Point(stars_.values(v)[k]));
    if (function_.declared()) ranges[k] = {-declared.error, declared.error};
    // I is a convex combination of the values, so their noise moves it by no more than its own
    // size.
    ranges[k] += Interval{-function_.noise, function_.noise};
    // Along an edge, f's tangent at a point of the simplex rises by at most this much.
    if (declared.overhang > 0) {
      const Interval rise = values[k].width() + 8 * ranges[k];
      ranges[k] += Interval{-declared.overhang, declared.overhang} * rise;
    }
    values[k] += ranges[k];
  }
  stars_.allowance_.Limits(values, limits);
  stars_.SetSimplex(s, ranges, limits);
}

absl::StatusOr<ProvenMap> SampleProof::Estimate(const SampledFunction& function,
                                                PiecewiseLinear map, const Tolerance& tolerance,
                                                const BuildOptions& options) {
  if (function.declared()) return absl::InternalError("an estimate cannot stand for a declaration");
  // An error e that is allowed has e <= absolute + relative (|N| + e).
  const size_t m = map.outputs, size = m / tolerance.absolute.size();
  std::vector<double> bounds = tolerance.absolute;
  for (size_t i = 0; i < map.values.size(); i += size) {
    double squares = 0;
    for (size_t k = i; k < i + size && tolerance.relative > 0; ++k)
      squares += map.values[k] * map.values[k];
    const size_t g = i % m / size;
    bounds[g] =
        std::max(bounds[g], (tolerance.absolute[g] + tolerance.relative * std::sqrt(squares)) /
                                (1 - tolerance.relative));
  }
  SN_ASSIGN_OR_RETURN(auto evaluator, Evaluator::OnMesh(std::move(map), options.interrupt));
  return ProvenMap(nullptr, std::move(evaluator), std::move(bounds));
}

CertifiedGraph SampleProof::Certify(const SampledFunction& function, const Chart& domain,
                                    const ProvenMap& map, std::string assumption,
                                    std::span<const double> at_least) {
  CertifiedGraph network;
  network.graph.units.push_back({map.evaluator_});
  Certificate& certificate = network.certificate;
  certificate.basis.value_ = function.declared() ? Basis::kDeclared : Basis::kEstimated;
  certificate.assumption.value_ = std::move(assumption);
  std::vector<double>& bounds = certificate.error_bounds.value_ = map.error_bounds_;
  for (size_t g = 0; g < at_least.size(); ++g) bounds[g] = std::max(bounds[g], at_least[g]);
  if (!domain.to_mesh) return network;
  network.graph.input_map = domain.to_mesh;
  certificate.input_rounding.value_ = domain.to_rounding.preferred;
  const double change = MulUp(map.evaluator_->lipschitz(), domain.to_rounding.preferred);
  for (double& bound : bounds) bound = AddUp(bound, change);
  return network;
}

}  // namespace simplexnet
