#include "core/build/largest_error.h"

#include <algorithm>
#include <cmath>

#include "core/domain/chart.h"
#include "core/enclosure/encloser.h"
#include "core/enclosure/sampler.h"

namespace simplexnet {
namespace {

// Two points a simplex, within these counts, so that sampling never slows a build.
constexpr size_t kLeastPoints = 64, kMostPoints = 2048;

// A sampled point of a ball's sphere may round to one outside, where no bound is promised.
bool MissesBall(const Space& domain, const double* point) {
  const auto* ball = std::get_if<Ball>(&domain);
  if (ball == nullptr) return false;
  double distance = 0;
  for (const double c : ball->center) distance = std::hypot(distance, *point++ - c);
  return distance > ball->radius;
}

}  // namespace

void FindLargestError(const Formula& formula, const std::optional<Formula>& onto_domain,
                      Network& network) {
  const size_t n = network.inputs(), m = network.outputs();
  const size_t count = std::clamp<size_t>(2 * network.simplex_count(), kLeastPoints, kMostPoints);
  std::vector<double> points = network.wiring || network.integer
                                   ? SamplePoints(std::get<Box>(network.problem.domain), count)
                                   : SamplePoints(network.map().mesh, count);
  if (network.integer) {
    for (double& x : points) x = std::round(x) + 0.0;
  }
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
