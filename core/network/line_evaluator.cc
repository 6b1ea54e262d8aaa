#include "core/network/line_evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/numeric/rounding.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Buckets are as short as the shortest simplex, within these numbers for each
// simplex and in all. More would leave the cache.
constexpr double kMostBucketsPerSimplex = 8, kMostBuckets = 1 << 24;

double BucketCount(const std::vector<double>& vertices) {
  const double length = vertices.back() - vertices.front();
  double shortest = length;
  for (size_t s = 0; s + 1 < vertices.size(); ++s)
    shortest = std::min(shortest, vertices[s + 1] - vertices[s]);
  const double most = kMostBucketsPerSimplex * static_cast<double>(vertices.size());
  return std::ceil(std::min({length / shortest + 1, most, kMostBuckets}));
}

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
    : Evaluator(std::move(line), std::move(bounds)) {
  const std::vector<double>& vertices = map().mesh.vertices;
  const double lower = vertices.front(), upper = vertices.back();
  table_ = {lower, upper, BucketCount(vertices) / (upper - lower), nullptr};
  buckets_.resize(table_.IndexOf(upper) + 1);
  table_.buckets = buckets_.data();
  for (size_t s = 0; s + 1 < vertices.size(); ++s) slopes_.push_back(Slope(map(), s));
  size_t passed = 0;
  for (size_t b = 0; b < buckets_.size(); ++b) {
    const size_t before = passed;
    while (passed < vertices.size() && std::cmp_less_equal(table_.IndexOf(vertices[passed]), b))
      ++passed;
    buckets_[b] = At(passed - 1);
    if (passed <= before + 1) continue;
    buckets_[b] = {.value = std::numeric_limits<double>::quiet_NaN(),
                   .slopes = {static_cast<double>(before), static_cast<double>(passed)}};
  }
}

Bucket LineEvaluator::At(size_t vertex) const {
  return {
      map().mesh.vertices[vertex],
      map().values[vertex],
      {slopes_[std::min(vertex, slopes_.size() - 1)], slopes_[std::max<size_t>(vertex, 1) - 1]}};
}

void LineEvaluator::RunOne(double point, double& value, double* slope) const {
  const double x = std::clamp(point, table_.lower, table_.upper);
  Bucket bucket = buckets_[table_.IndexOf(x)];
  if (std::isnan(bucket.value)) {
    const std::vector<double>& vertices = map().mesh.vertices;
    const auto [from, to] = bucket.slopes;
    const double* const beyond = std::upper_bound(&vertices[static_cast<size_t>(from)],
                                                  vertices.data() + static_cast<size_t>(to), x);
    bucket = At(beyond - vertices.data() - 1);
  }
  const double own = bucket.slopes[x < bucket.vertex];
  value = bucket.value + own * (x - bucket.vertex);
  if (slope != nullptr) *slope = own;
}

void LineEvaluator::Run(const double* points, size_t count, double* values, double* slopes) const {
  if (LookUpColumn(table_, points, count, values, slopes)) return;
  for (size_t i = 0; i < count; ++i) {
    if (std::isnan(values[i]))
      RunOne(points[i], values[i], slopes == nullptr ? nullptr : slopes + i);
  }
}

size_t LineEvaluator::Evaluate(std::span<const double> points, std::span<double> values,
                               std::span<double> jacobians, Outside outside,
                               const Interrupt& /*interrupt*/) const {
  for (size_t row = 0; row < points.size(); ++row) {
    const double x = points[row];
    if (outside == Outside::kClamp ? !std::isnan(x) : table_.lower <= x && x <= table_.upper) {
      RunOne(x, values[row], jacobians.empty() ? nullptr : &jacobians[row]);
    } else if (outside == Outside::kNan) {
      Blank(row, values, jacobians);
    } else {
      return row;
    }
  }
  return points.size();
}

void LineEvaluator::Nearest(std::span<double> point) const {
  point[0] = std::clamp(point[0], table_.lower, table_.upper);
}

std::vector<double> LineEvaluator::LocalRounding() const { return RoundingAtVertices(map()); }

size_t LineEvaluator::table_bytes() const {
  return std::span(buckets_).size_bytes() + std::span(slopes_).size_bytes();
}

}  // namespace simplexnet
