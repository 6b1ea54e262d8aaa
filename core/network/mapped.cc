#include "core/network/mapped.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/domain/ball.h"
#include "core/domain/round_trip.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/geometry.h"
#include "core/network/influence.h"
#include "core/network/integer.h"
#include "core/network/layered.h"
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
  MappedEvaluator(const Graph& graph, const Spaces& spaces, bool clamp, const Interrupt& interrupt)
      : graph_(graph),
        spaces_(spaces),
        interrupt_(interrupt),
        n_(graph.inputs()),
        m_(graph.outputs()),
        clamp_(clamp),
        ball_(std::get_if<Ball>(&spaces.domain)) {
    if (graph.input_map) input_.emplace(*graph.input_map);
    if (graph.input_map && ball_ == nullptr) {
      const Homeomorphism& tau = *std::get<Triangulation>(spaces.domain).homeomorphism;
      trip_.emplace(*graph.input_map, Formula::Restore(tau.from_complex, tau.variables).value());
    }
    if (!graph.output_map) return;
    output_.emplace(*graph.output_map);
    target_.fill({-1, 1});
    if (const auto* mesh = std::get_if<Triangulation>(&*spaces.target)) {
      output_encloser_.emplace(*graph.output_map);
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
    graph_.evaluator().Evaluate(points, values, jacobians,
                                clamp_ && !input_ ? Outside::kClamp : Outside::kNan, interrupt_);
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
    for (size_t i = 0; i < real_.size() && Poll(interrupt_).ok(); i += n_) {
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
    graph_.evaluator().Nearest(u);
    double size = 0;
    const double own = Diagonal(image);
    const bool returns = clamp_ || trip_->Returns(image, point);
    for (int a = 0; a < n_; ++a) {
      size = std::max(size, std::abs(u[a]));
      image[a] = Hull(image[a], Interval::Point(u[a]));
    }
    const double limit = spaces_.input_rounding;
    const double off = clamp_ ? own : Diagonal(image);
    return returns && off <= 8 * own + 0x1p-46 * size &&
           AnswersWithin(graph_.evaluator(), u.data(), AddDown(limit, -off));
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
    if (!Poll(interrupt_).ok()) return false;
    Sides box, sides;
    std::transform(v, v + m_, box.begin(), Interval::Point);
    const std::span<Interval> image(sides.data(), m_);
    if (!output_encloser_->Values(std::span(box).first(m_), image).defined()) return false;
    std::ranges::transform(image, y.begin(), &Interval::mid);
    return Diagonal(image) <= spaces_.output_rounding;
  }

  const Graph& graph_;
  const Spaces& spaces_;
  const Interrupt& interrupt_;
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

size_t EvaluateGraph(const Graph& graph, const Spaces& spaces, std::span<const double> points,
                     std::span<double> values, std::span<double> jacobians, Outside outside,
                     const Interrupt& interrupt) {
  if (graph.integer) return EvaluateIntegers(*graph.integer, points, values, outside, interrupt);
  if (graph.wiring) return EvaluateLayered(graph, points, values, jacobians, outside, interrupt);
  if (!graph.input_map && !graph.output_map) {
    return graph.evaluator().Evaluate(points, values, jacobians, outside, interrupt);
  }
  const size_t n = graph.inputs(), m = graph.outputs(), count = points.size() / n;
  const size_t slopes = jacobians.empty() ? 0 : m * n;
  MappedEvaluator evaluator(graph, spaces, outside == Outside::kClamp, interrupt);
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t size = std::min(kBlock, count - first);
    const std::span<double> block = values.subspan(first * m, size * m);
    std::ranges::fill(block, kNan);  // For the rows after one that the evaluator refuses.
    evaluator.Run(points.subspan(first * n, size * n), block,
                  jacobians.subspan(first * slopes, size * slopes));
    if (!Poll(interrupt).ok()) return first;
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

double LipschitzConstant(const Graph& graph, const Spaces& spaces) {
  if (graph.integer) return IntegerSlope(*graph.integer);
  if (graph.wiring) return LayeredSlope(graph);
  double slope = graph.evaluator().lipschitz();
  if (const auto* ball = std::get_if<Ball>(&spaces.domain)) {
    slope = MulUp(slope, BallToCubeSlope(*ball));
  }
  const auto* ball = graph.output_map ? std::get_if<Ball>(&*spaces.target) : nullptr;
  return ball == nullptr ? slope : MulUp(slope, CubeToBallSlope(*ball));
}

}  // namespace simplexnet
