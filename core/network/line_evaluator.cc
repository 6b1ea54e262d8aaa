#include "core/network/line_evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numeric/rounding.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// With buckets a third of the mean simplex long, a smooth function's seldom hold two vertices.
constexpr size_t kBucketsPerSimplex = 3, kFewestBuckets = 64, kMostBuckets = 1 << 24;

double Slope(const PiecewiseLinear& map, size_t s) {
  return (map.values[s + 1] - map.values[s]) / (map.mesh.vertices[s + 1] - map.mesh.vertices[s]);
}

// The slope takes three roundings, and the step and their product one each: 5u of the rise, which
// is at most twice the larger value. The sum adds u of that value. A slope may also underflow.
std::vector<double> RoundingAtVertices(const PiecewiseLinear& map) {
  std::vector<double> rounding(map.values.size());
  for (size_t s = 0; s + 1 < rounding.size(); ++s) {
    const double size = std::max(std::abs(map.values[s]), std::abs(map.values[s + 1]));
    const double length = map.mesh.vertices[s + 1] - map.mesh.vertices[s];
    const double bound =
        Inflate(11 * kRoundoff * size + length * std::numeric_limits<double>::denorm_min());
    rounding[s] = std::max(rounding[s], bound);
    rounding[s + 1] = bound;
  }
  return rounding;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Evaluator>> LineEvaluator::Make(PiecewiseLinear map) {
  SN_RETURN_IF_ERROR(CheckShape(map));
  const Complex& mesh = map.mesh;
  bool ordered =
      mesh.dimension == 1 && map.outputs == 1 && mesh.vertex_count() == mesh.simplex_count() + 1;
  double steepest = 0;
  for (size_t s = 0; ordered && s < mesh.simplex_count(); ++s) {
    ordered = mesh.simplex(s)[0] == s && mesh.simplex(s)[1] == s + 1 &&
              mesh.vertices[s] < mesh.vertices[s + 1];
    steepest = std::max(steepest, std::abs(Slope(map, s)));
  }
  if (!ordered) return Invalid("the vertices of a unit with one input must ascend");
  const double length = mesh.vertices.back() - mesh.vertices.front();
  if (!std::isfinite(steepest + length + kMostBuckets / length)) {
    return Invalid("a unit's slope or length is beyond float64");
  }
  EvaluatorBounds bounds = {Inflate(steepest), {std::ranges::max(RoundingAtVertices(map))}};
  return std::unique_ptr<Evaluator>(new LineEvaluator(std::move(map), std::move(bounds)));
}

LineEvaluator::LineEvaluator(PiecewiseLinear line, EvaluatorBounds bounds)
    : Evaluator(std::move(line), std::move(bounds)),
      lower_(map().mesh.vertices.front()),
      upper_(map().mesh.vertices.back()),
      scale_(std::clamp(kBucketsPerSimplex * map().values.size(), kFewestBuckets, kMostBuckets) /
             (upper_ - lower_)),
      buckets_(BucketOf(upper_) + 1) {
  const std::vector<double>& vertices = map().mesh.vertices;
  size_t passed = 0;
  for (size_t b = 0; b < buckets_.size(); ++b) {
    const size_t before = passed;
    while (passed < vertices.size() && BucketOf(vertices[passed]) <= b) ++passed;
    buckets_[b] = At(passed - 1);
    if (passed > before + 1) buckets_[b].value = std::numeric_limits<double>::quiet_NaN();
  }
}

LineEvaluator::Bucket LineEvaluator::At(size_t vertex) const {
  const size_t last = map().values.size() - 2;
  return {map().mesh.vertices[vertex],
          map().values[vertex],
          {Slope(map(), std::min(vertex, last)), Slope(map(), std::max<size_t>(vertex, 1) - 1)}};
}

void LineEvaluator::Run(const double* points, size_t count, double* values, double* slopes) const {
  const double lower = lower_, upper = upper_;
  const Bucket* const buckets = buckets_.data();
  Bucket searched;
  for (size_t i = 0; i < count; ++i) {
    const double x = std::min(std::max(points[i], lower), upper);
    const Bucket* bucket = &buckets[BucketOf(x)];
    if (std::isnan(bucket->value)) [[unlikely]] {
      const std::vector<double>& vertices = map().mesh.vertices;
      searched = At(std::ranges::upper_bound(vertices, x) - vertices.begin() - 1);
      bucket = &searched;
    }
    const double slope = bucket->slopes[x < bucket->vertex];
    values[i] = bucket->value + slope * (x - bucket->vertex);
    if (slopes != nullptr) slopes[i] = slope;
  }
}

size_t LineEvaluator::Evaluate(std::span<const double> points, std::span<double> values,
                               std::span<double> jacobians, Outside outside,
                               const Interrupt& /*interrupt*/) const {
  for (size_t row = 0; row < points.size(); ++row) {
    const double x = points[row];
    if (outside == Outside::kClamp ? !std::isnan(x) : lower_ <= x && x <= upper_) {
      Run(&x, 1, &values[row], jacobians.empty() ? nullptr : &jacobians[row]);
    } else if (outside == Outside::kNan) {
      Blank(row, values, jacobians);
    } else {
      return row;
    }
  }
  return points.size();
}

void LineEvaluator::Nearest(std::span<double> point) const {
  point[0] = std::clamp(point[0], lower_, upper_);
}

std::vector<double> LineEvaluator::LocalRounding() const { return RoundingAtVertices(map()); }

size_t LineEvaluator::table_bytes() const { return std::span(buckets_).size_bytes(); }

}  // namespace simplexnet
