#include "core/network/mapped.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/enclosure/sampler.h"
#include "core/mesh/geometry.h"
#include "core/network/mesh_gaps.h"

namespace simplexnet {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr size_t kBlock = 1024;  // Rows that stay in cache between the stages.

// Keeps a point of the ball, and moves one from outside onto the sphere if it is within rounding of
// it or `clamp` is set. Otherwise makes it NaN.
void AdmitToBall(const Ball& ball, bool clamp, std::span<double> x) {
  double squares = 0, place = 0;
  Coordinates y;
  for (size_t a = 0; a < x.size(); ++a) {
    y[a] = (x[a] - ball.center[a]) / ball.radius;
    squares += y[a] * y[a];
    place += std::min(std::abs(y[a]), 1.0) * std::abs(ball.center[a]);
  }
  if (squares <= 1 + 0x1p-49) return;  // Every point of the ball: there are 10 roundings at most.
  if (std::isnan(squares) || (!clamp && squares > 1 + 0x1p-50 * (4 + place / ball.radius))) {
    std::ranges::fill(x, kNan);
    return;
  }
  double largest = 0;
  for (size_t a = 0; a < x.size(); ++a) {
    y[a] = std::clamp(x[a] - ball.center[a], -1e308, 1e308);
    largest = std::max(largest, std::abs(y[a]));
  }
  squares = 0;
  for (size_t a = 0; a < x.size(); ++a) squares += (y[a] / largest) * (y[a] / largest);
  for (size_t a = 0; a < x.size(); ++a) {
    x[a] = ball.center[a] + ball.radius * (y[a] / largest / std::sqrt(squares));
  }
}

// product = left * right for each row, where they are [rows, inner] and [inner, columns].
void Multiply(std::span<const double> left, std::span<const double> right, int rows, int inner,
              int columns, std::span<double> product) {
  for (size_t p = 0; p < product.size() / (rows * columns); ++p) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        double sum = 0;
        for (int k = 0; k < inner; ++k) {
          sum += left[(p * rows + i) * inner + k] * right[(p * inner + k) * columns + j];
        }
        product[(p * rows + i) * columns + j] = sum;
      }
    }
  }
}

// The three stages, on blocks of rows. A row that is outside becomes NaN.
class MappedEvaluator {
 public:
  MappedEvaluator(const Network& network, bool clamp)
      : network_(network),
        n_(network.inputs()),
        m_(network.outputs()),
        clamp_(clamp),
        ball_(std::get_if<Ball>(&network.problem.domain)) {
    if (network.input_map) input_.emplace(*network.input_map);
    if (network.input_map && ball_ == nullptr) {
      const Homeomorphism& tau = *std::get<Triangulation>(network.problem.domain).homeomorphism;
      trip_.emplace(*network.input_map, Formula::Restore(tau.from_complex, tau.variables).value());
    }
    if (!network.output_map) return;
    output_.emplace(*network.output_map);
    target_.fill({-1, 1});
    if (const auto* mesh = std::get_if<Triangulation>(&*network.problem.target)) {
      output_encloser_.emplace(*network.output_map);
      target_ = BoxAround(mesh->complex, mesh->complex.simplices);
    }
  }

  void Run(std::span<const double> points, std::span<double> values, std::span<double> jacobians) {
    const size_t count = points.size() / n_;
    const bool slopes = !jacobians.empty();
    if (input_) {
      real_.assign(points.begin(), points.end());
      places_.resize(points.size());
      factor_.resize(slopes ? count * n_ * n_ : 0);
      ball_ != nullptr ? EnterCube() : EnterMesh();
      points = places_;
    }
    network_.evaluator().Evaluate(points, values, jacobians,
                                  clamp_ && !input_ ? Outside::kClamp : Outside::kNan);
    if (input_ && slopes) {
      inner_.assign(jacobians.begin(), jacobians.end());
      Multiply(inner_, factor_, m_, n_, n_, jacobians);
    }
    if (!output_) return;
    factor_.resize(slopes ? count * m_ * m_ : 0);
    LeaveTarget(values);
    if (slopes) {
      inner_.assign(jacobians.begin(), jacobians.end());
      Multiply(factor_, inner_, m_, m_, n_, jacobians);
    }
  }

 private:
  void EnterCube() {
    for (size_t i = 0; i < real_.size(); i += n_) {
      AdmitToBall(*ball_, clamp_, std::span(real_).subspan(i, n_));
    }
    input_->Sample(real_, places_, factor_);
    for (double& u : places_) u = std::clamp(u, -1.0, 1.0);
  }

  void EnterMesh() {
    if (!factor_.empty()) input_->Sample(real_, places_, factor_);
    for (size_t i = 0; i < real_.size(); i += n_) {
      const std::span<double> u = std::span(places_).subspan(i, n_);
      if (!Place(std::span(real_).subspan(i, n_), u)) std::ranges::fill(u, kNan);
    }
  }

  // No bound on the rounding of a declared map is known in advance, so each point gets its own.
  bool Place(std::span<const double> x, std::span<double> u) {
    if (!std::ranges::all_of(x, [](double t) { return std::isfinite(t); })) return false;
    Sides box, sides;
    std::ranges::transform(x, box.begin(), [](double t) { return Interval::Point(t + 0.0); });
    const std::span<Interval> point(box.data(), n_), image(sides.data(), n_);
    if (!trip_->Carry(point, image)) return false;
    std::ranges::transform(image, u.begin(), &Interval::mid);
    network_.evaluator().Nearest(u);
    double size = 0;
    const double own = Diagonal(image);
    const bool returns = clamp_ || trip_->Returns(image, point);
    for (int a = 0; a < n_; ++a) {
      size = std::max(size, std::abs(u[a]));
      image[a] = Hull(image[a], Interval::Point(u[a]));
    }
    const double limit = network_.certificate.input_rounding;
    const double off = clamp_ ? own : Diagonal(image);
    return returns && off <= 8 * own + 0x1p-46 * size &&
           AnswersWithin(*network_.evaluator, u.data(), AddDown(limit, -off));
  }

  void LeaveTarget(std::span<double> values) {
    places_.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      places_[i] = std::clamp(values[i], target_[i % m_].lo, target_[i % m_].hi);
    }
    output_->Sample(places_, values, factor_);
    for (size_t i = 0; i < values.size(); i += m_) {
      const std::span<double> y = values.subspan(i, m_);
      if (std::isnan(places_[i]) || (output_encloser_ && !Confirm(&places_[i], y))) {
        std::ranges::fill(y, kNan);
      }
    }
  }

  bool Confirm(const double* v, std::span<double> y) {
    Sides box, sides;
    std::transform(v, v + m_, box.begin(), Interval::Point);
    const std::span<Interval> image(sides.data(), m_);
    if (!output_encloser_->Values(std::span(box).first(m_), image).defined()) return false;
    std::ranges::transform(image, y.begin(), &Interval::mid);
    return Diagonal(image) <= network_.certificate.output_rounding;
  }

  const Network& network_;
  int n_, m_;
  bool clamp_;
  const Ball* ball_;
  std::optional<Sampler> input_, output_;
  std::optional<RoundTrip> trip_;
  std::optional<Encloser> output_encloser_;
  Sides target_;  // The box around L.
  std::vector<double> real_, places_, factor_, inner_;
};

}  // namespace

size_t EvaluateMapped(const Network& network, std::span<const double> points,
                      std::span<double> values, std::span<double> jacobians, Outside outside) {
  const size_t n = network.inputs(), m = network.outputs(), count = points.size() / n;
  const size_t slopes = jacobians.empty() ? 0 : m * n;
  MappedEvaluator evaluator(network, outside == Outside::kClamp);
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t size = std::min(kBlock, count - first);
    const std::span<double> block = values.subspan(first * m, size * m);
    std::ranges::fill(block, kNan);  // For the rows after one that the evaluator refuses.
    evaluator.Run(points.subspan(first * n, size * n), block,
                  jacobians.subspan(first * slopes, size * slopes));
    for (size_t row = first; row < first + size; ++row) {
      const auto is_nan = [](double x) { return std::isnan(x); };
      if (!is_nan(values[row * m]) && std::ranges::none_of(points.subspan(row * n, n), is_nan)) {
        continue;
      }
      if (outside != Outside::kNan) return row;
      std::ranges::fill(values.subspan(row * m, m), kNan);
      std::ranges::fill(jacobians.subspan(row * slopes, slopes), kNan);
    }
  }
  return count;
}

// With y in the unit ball, z the same without its largest entry and s^2 = 1 - |z|^2 >= 1/n, the
// Jacobian of y/s is (I + y z^T / s^2) / s.
double BallToCubeSlope(const Ball& ball) {
  const double n = static_cast<double>(ball.center.size());
  return (1 + 0x1p-48) * std::sqrt(n) * (1 + std::sqrt(n * (n - 1))) / ball.radius;
}

// Likewise (I - u z^T / s^2) / s with s^2 = 1 + |z|^2 >= |u|^2, and (1 + |z|/s) / s < 1.3.
double CubeToBallSlope(const Ball& ball) { return 1.3 * ball.radius; }

double LipschitzConstant(const Network& network) {
  double slope = network.evaluator().lipschitz();
  if (const auto* ball = std::get_if<Ball>(&network.problem.domain)) {
    slope = MulUp(slope, BallToCubeSlope(*ball));
  }
  const auto* ball = network.output_map ? std::get_if<Ball>(&*network.problem.target) : nullptr;
  return ball == nullptr ? slope : MulUp(slope, CubeToBallSlope(*ball));
}

bool RoundTrip::Carry(std::span<const Interval> box, std::span<Interval> image) {
  return there_.Values(box, image).defined() && std::ranges::all_of(image, &Interval::finite);
}

bool RoundTrip::Returns(std::span<const Interval> image, std::span<const Interval> box) {
  Sides back;
  if (!back_.Values(image, std::span(back).first(box.size())).defined()) return false;
  for (size_t a = 0; a < box.size(); ++a) {
    const double slack = 0x1p-46 * box[a].magnitude();
    if (Intersect(back[a], box[a] + Interval{-slack, slack}).empty()) return false;
  }
  return true;
}

double Diagonal(std::span<const Interval> box) {
  Interval squares = Interval::Point(0);
  for (const Interval side : box) squares += Square({0, side.width()});
  return Sqrt(squares).hi;
}

}  // namespace simplexnet
