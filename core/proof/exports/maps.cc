#include "core/proof/exports/maps.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/domain/ball.h"
#include "core/domain/space.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/region.h"
#include "core/network/mapped.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::exports {
namespace {

// Refinement moves a slanted boundary by fewer roundings than this.
constexpr int kBoundaryRoundings = 128;
constexpr size_t kSamples = 4096;

// Twice the largest slope and magnitude that a map shows at some of `points`.
struct SampledSize {
  double slope = 0, magnitude = 0;

  SampledSize(const Formula& map, const std::vector<double>& points) {
    const size_t n = map.inputs(), all = points.size() / n, count = std::min(all, kSamples);
    Sampler sampler(map);
    std::vector<double> image(n), gradients(n * n);
    const auto size = [](const std::vector<double>& entries) {
      double sum = 0;
      for (const double entry : entries) sum += std::isfinite(entry) ? std::abs(entry) : 0;
      return 2 * sum;
    };
    for (size_t i = 0; i < count; ++i) {
      sampler.Sample(std::span(points).subspan(i * all / count * n, n), image, gradients);
      Raise(slope, size(gradients));
      Raise(magnitude, size(image));
    }
  }
};

// How far the input map can move when a point of the ball is rounded. Within this small a share of
// the radius, the map's slope is under twice that in the ball.
double ShiftInBall(const Ball& ball, Arithmetic arithmetic) {
  const double distance = RoundingInBall(ball, arithmetic);
  return distance < ball.radius / 64 ? 2 * BallToCubeSlope(ball) * distance : kUnbounded;
}

// Along each axis of the mesh, twice the most that a declared input map is seen to move when the
// point behind a vertex is rounded to float.
PerAxis SampledShiftInFloat(const Promise& network, const Homeomorphism& pair) {
  const Complex& mesh = network.graph.map().mesh;
  const size_t n = mesh.dimension, all = mesh.vertex_count(), count = std::min(all, kSamples);
  const Formula from_mesh = Formula::Restore(pair.from_complex, pair.variables).value();
  Sampler outward(from_mesh), inward(*network.graph.input_map);
  std::vector<double> point(n), image(n), gradients(n * n);
  PerAxis shift{};
  for (size_t i = 0; i < count; ++i) {
    outward.Sample(mesh.vertex(i * all / count), point);
    inward.Sample(point, image, gradients);
    for (size_t a = 0; a < n; ++a) {
      double move = 0;
      for (size_t b = 0; b < n; ++b) move += std::abs(gradients[a * n + b] * point[b]);
      if (std::isfinite(move)) Raise(shift[a], 2 * kFloat.Gamma(1) * move);
    }
  }
  return shift;
}

// At least the largest coordinate of a ball or of a homeomorphism's space, and else 0.
double MappedMagnitude(const Space& space) {
  double magnitude = 0;
  if (const auto* ball = std::get_if<Ball>(&space)) {
    for (const double c : ball->center) Raise(magnitude, std::abs(c) + ball->radius);
  } else if (const Homeomorphism* pair = DeclaredPair(space)) {
    magnitude = SampledSize(Formula::Restore(pair->from_complex, pair->variables).value(),
                            std::get<Triangulation>(space).complex.vertices)
                    .magnitude;
  }
  return magnitude;
}

}  // namespace

double RoundingInBall(const Ball& ball, Arithmetic arithmetic) {
  double distance = 0;
  for (const double c : ball.center) {
    distance += (arithmetic.Gamma(1) + kDouble.Gamma(8)) * (std::abs(c) + ball.radius) +
                arithmetic.underflow();
  }
  return distance;
}

absl::Status CheckMappedSpacesInFloat(const Promise& network) {
  const auto check = [](const Space& space, const char* role) {
    const double magnitude = MappedMagnitude(space);
    if (magnitude == 0 || std::isnormal(static_cast<float>(kFloat.RoundUp(magnitude))))
      return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "the ", role, "'s coordinates are too large or too small for float: export it in double"));
  };
  SN_RETURN_IF_ERROR(check(network.domain, "domain"));
  return network.graph.output_map ? check(*network.target, "target") : absl::OkStatus();
}

Leeway InputShift(const Promise& network, Arithmetic arithmetic) {
  // Rounding to a float, and clamping to a float inside the box, move a point to a neighbour.
  Leeway shift{arithmetic.single ? arithmetic.Gamma(2) : 0};
  shift.absolute.fill(network.certificate.input_rounding +
                      (arithmetic.single ? arithmetic.underflow() : 0));
  if (const auto* ball = std::get_if<Ball>(&network.domain)) {
    for (double& absolute : shift.absolute) absolute += ShiftInBall(*ball, arithmetic);
  } else if (std::holds_alternative<Triangulation>(network.domain)) {
    const Box box = BoundsOf(network.graph.map().mesh);
    const Homeomorphism* pair = DeclaredPair(network.domain);
    const PerAxis mapped =
        pair != nullptr && arithmetic.single ? SampledShiftInFloat(network, *pair) : PerAxis{};
    for (int a = 0; a < box.dimension(); ++a) {
      shift.absolute[a] +=
          mapped[a] + kDouble.Gamma(kBoundaryRoundings) * std::max(-box.lower[a], box.upper[a]);
    }
  }
  return shift;
}

std::optional<WayBack> WayBackFromMesh(const Promise& network, Arithmetic arithmetic) {
  const Homeomorphism* pair = DeclaredPair(network.domain);
  if (pair == nullptr) return std::nullopt;
  Formula map = Formula::Restore(pair->from_complex, pair->variables).value();
  // A square root in the map turns one rounding into 2^-26. A rounded point may be past its edge.
  const double slack = (0x1p-26 + arithmetic.Gamma(1)) *
                       SampledSize(map, network.graph.map().mesh.vertices).magnitude;
  return WayBack{std::move(map), slack};
}

OutputGain GainOfOutputMap(const Promise& network, Arithmetic arithmetic) {
  if (!network.graph.output_map) return {};
  OutputGain gain;
  if (const auto* ball = std::get_if<Ball>(&*network.target)) {
    gain.lipschitz = 2 * CubeToBallSlope(*ball);  // A rounded value may be just outside the cube.
    for (const double c : ball->center) {
      gain.rounding += arithmetic.Gamma(1) * (std::abs(c) + gain.lipschitz);
    }
  } else {
    const SampledSize size(*network.graph.output_map, network.graph.map().values);
    gain = {size.slope, arithmetic.Gamma(1) * size.magnitude};
  }
  gain.rounding +=
      network.certificate.output_rounding + network.graph.outputs() * arithmetic.underflow();
  return gain;
}

std::string ForwardAssumption(const Promise& network) {
  std::vector<std::string> sentences;
  if (DeclaredPair(network.domain) != nullptr) {
    sentences.push_back(absl::StrCat("input_map", kComputedToWithin,
                                     FormatNumber(network.certificate.input_rounding), "."));
  }
  if (network.target && DeclaredPair(*network.target) != nullptr) {
    sentences.push_back(absl::StrCat("output_map", kComputedToWithin,
                                     FormatNumber(network.certificate.output_rounding),
                                     ", and its slope is estimated from samples."));
  }
  return absl::StrJoin(sentences, " ");
}

}  // namespace simplexnet::exports
