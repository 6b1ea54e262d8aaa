#include "core/proof/claim.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/domain/space.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/sampler.h"
#include "core/network/mesh_gaps.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

absl::Status TooFine(const char* role) {
  return Invalid("the tolerance is below what float64 can hold through the ", role,
                 "'s homeomorphism; choose a larger one");
}

// Moves every value by `shift` and rebuilds the evaluator. Returns a bound, for any output, on how
// far what it computes is from the old N moved exactly.
absl::StatusOr<double> ShiftValues(double shift, Network& network) {
  PiecewiseLinear map = network.map();
  double largest = 0;
  for (double& value : map.values) largest = std::max(largest, std::abs(value += shift));
  SN_ASSIGN_OR_RETURN(network.evaluator, Evaluator::OnMesh(std::move(map)));
  return AddUp(0x1p-52 * largest, std::ranges::max(network.evaluator().rounding()));
}

// A sampled point of a ball's sphere may round to one outside, where no bound is promised.
bool MissesBall(const Space& domain, const double* point) {
  const auto* ball = std::get_if<Ball>(&domain);
  if (ball == nullptr) return false;
  double distance = 0;
  for (const double c : ball->center) distance = std::hypot(distance, *point++ - c);
  return distance > ball->radius;
}

}  // namespace

// A computed tau(x) that is off by d moves N by at most lipschitz * d. The reserve pays for that,
// for the output map's rounding, and for a shift that keeps a one-sided network on its side.
absl::Status CoverMaps(const Chart& domain, const Chart* target, double value_slack,
                       Network& network) {
  Certificate& certificate = network.certificate;
  std::vector<double>& bounds = certificate.error_bounds;
  if (domain.to_mesh) certificate.input_rounding = domain.to_rounding.preferred;
  if (target != nullptr) certificate.output_rounding = target->from_rounding.preferred;
  if (bounds.empty() || (!domain.to_mesh && target == nullptr)) return absl::OkStatus();

  const Tolerance& tolerance = network.problem.tolerance;
  const double scale = std::ranges::min(tolerance.absolute.empty() ? bounds : tolerance.absolute);
  const double norm = std::sqrt(network.outputs());  // Of an error of 1 in every output.
  const double part = kMapShare * scale / (4 * norm);
  double added = 0;
  if (tolerance.side != Side::kBoth) {
    SN_ASSIGN_OR_RETURN(const double rounding,
                        ShiftValues(tolerance.side == Side::kAbove ? part : -part, network));
    if (rounding > part / 4) return TooFine("domain");
    added = 1.5 * norm * part;
  }
  if (domain.to_mesh) {
    const double slope = network.evaluator().lipschitz();
    const double room = target != nullptr ? value_slack : part / 2;
    if (slope > 0) {
      certificate.input_rounding = std::min(certificate.input_rounding, DivDown(room, slope));
    }
    if (certificate.input_rounding < domain.to_rounding.least) return TooFine("domain");
    double change = MulUp(slope, certificate.input_rounding);
    if (const auto* mesh = std::get_if<Complex>(&domain.mesh)) {
      SN_ASSIGN_OR_RETURN(change, NarrowForGaps(*mesh, *network.evaluator, domain.to_rounding.least,
                                                room, certificate.input_rounding));
    }
    if (target == nullptr) added = AddUp(added, change);
  }
  if (target != nullptr) {
    certificate.output_rounding = std::min(certificate.output_rounding, part);
    if (certificate.output_rounding < target->from_rounding.least) return TooFine("target");
    added = AddUp(added, certificate.output_rounding);
  }
  for (double& bound : bounds) bound = AddUp(bound, added);
  return absl::OkStatus();
}

void StateBasis(Network& network) {
  const Problem& problem = network.problem;
  const bool domain = DeclaredPair(problem.domain) != nullptr;
  const bool target = problem.target && DeclaredPair(*problem.target) != nullptr;
  network.certificate.basis = domain || target ? Basis::kDeclared : Basis::kProven;
  if (!domain && !target) return;
  network.certificate.assumption = absl::StrFormat(
      "The to_mesh and from_mesh of the %s are inverse to each other, as declared.",
      domain && target ? "domain and of the target" : (domain ? "domain" : "target"));
}

void FindLargestError(const Formula& formula, const std::optional<Formula>& onto_domain,
                      Network& network) {
  const size_t n = network.inputs(), m = network.outputs();
  const Complex& mesh = network.map().mesh;
  const size_t count = std::clamp<size_t>(2 * mesh.simplex_count(), 64, 2048);
  std::vector<double> points = SamplePoints(mesh, count);
  if (onto_domain) Sampler(*onto_domain).Sample(std::vector(points), points);
  std::vector<double> exact(count * m), served(count * m);
  Sampler(formula).Sample(points, exact);
  network.Evaluate(points, served, {}, {.outside = Outside::kNan, .parallel = false}).IgnoreError();

  size_t worst = count;
  double largest = -1;
  for (size_t i = 0; i < count; ++i) {
    double error = 0;
    for (size_t k = i * m; k < (i + 1) * m; ++k) {
      error = m == 1 ? std::abs(exact[k] - served[k]) : std::hypot(error, exact[k] - served[k]);
    }
    if (error > largest && !MissesBall(network.problem.domain, &points[i * n])) {
      largest = error;
      worst = i;
    }
  }
  if (worst == count) return;
  Certificate& certificate = network.certificate;
  certificate.largest_error_point.assign(points.data() + worst * n,
                                         points.data() + (worst + 1) * n);

  // The sampled formula rounds too, so count only what its enclosure confirms.
  std::vector<Interval> place(n), value(m);
  std::ranges::transform(certificate.largest_error_point, place.begin(), Interval::Point);
  if (!Encloser(formula).Values(place, value).defined()) return;
  for (size_t k = 0; k < m; ++k) {
    const double error = (value[k] - served[worst * m + k]).mignitude();
    certificate.largest_error = std::hypot(certificate.largest_error, error);
  }
}

}  // namespace simplexnet
