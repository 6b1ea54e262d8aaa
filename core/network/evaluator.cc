#include "core/network/evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/mesh/dimensions.h"

namespace simplexnet {
namespace {

constexpr double kLeastSlope = 2 * std::numeric_limits<double>::min();

bool AllWithin(const std::vector<double>& numbers, double largest) {
  return std::ranges::all_of(numbers, [&](double x) { return std::abs(x) <= largest; });
}

}  // namespace

absl::Status CheckShape(const PiecewiseLinear& map) {
  const Complex& mesh = map.mesh;
  const int n = mesh.dimension;
  if (n < 1 || n > kMaxDimension || map.outputs < 1 || map.outputs > kMaxOutputs) {
    return absl::InvalidArgumentError("a network has 1 to 6 inputs and 1 to 64 outputs");
  }
  if (mesh.simplices.empty() || mesh.simplices.size() % (n + 1) != 0 ||
      mesh.vertices.size() % n != 0 || map.values.size() != mesh.vertex_count() * map.outputs) {
    return absl::InvalidArgumentError("the sizes of the mesh and its values do not agree");
  }
  VertexId last = 0;
  for (const VertexId v : mesh.simplices) last = std::max(last, v);
  if (last >= mesh.vertex_count()) {
    return absl::InvalidArgumentError("a simplex names a vertex that the mesh does not have");
  }
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (!AllWithin(mesh.vertices, kLargest) || !AllWithin(map.values, kLargest / 16)) {
    return absl::InvalidArgumentError("a vertex or a value is NaN, or so large that sums overflow");
  }
  return absl::OkStatus();
}

Evaluator::Evaluator(PiecewiseLinear map, EvaluatorBounds bounds)
    : map_(std::move(map)), bounds_(std::move(bounds)) {
  for (int j = 0; j < map_.outputs; ++j) {
    double least = HUGE_VAL, greatest = -HUGE_VAL;
    for (size_t at = j; at < map_.values.size(); at += map_.outputs) {
      least = std::min(least, map_.values[at]);
      greatest = std::max(greatest, map_.values[at]);
    }
    ranges_.push_back({least, greatest});
    // A slope may have underflowed, and yet amount to something over a wide mesh.
    if (least < greatest) bounds_.lipschitz = std::max(bounds_.lipschitz, kLeastSlope);
  }
}

void Evaluator::Blank(size_t row, std::span<double> values, std::span<double> jacobians) const {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const size_t m = map_.outputs, n = map_.mesh.dimension;
  std::ranges::fill(values.subspan(row * m, m), nan);
  if (!jacobians.empty()) std::ranges::fill(jacobians.subspan(row * m * n, m * n), nan);
}

}  // namespace simplexnet
