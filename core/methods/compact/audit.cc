#include "core/methods/compact/audit.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace simplexnet::compact {
namespace {

// A landmark this far outside a cell, in barycentric coordinates, still counts for it.
constexpr double kJustOutside = 1e-3;
// A climb shrinks its step by a little less than half, so that it does not revisit points.
constexpr double kStepShrink = 0.55, kLeastStep = 1e-9;
constexpr int kMostClimbs = 40;
// The error, in tolerances, that each kind of audit lets pass.
constexpr double kThoroughSlack = 2e-4, kQuickSlack = 0.02;
// Error under this share of the tolerance is harmless, and a sample under this share of the known
// error is not climbed from.
constexpr double kLowShare = 0.7;

constexpr int kLatticeOrder[] = {0, 12, 6, 4};  // By dimension.
constexpr int kMaxGuards = 6;

double Distance(const Weights& a, const Weights& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
  return sum / 2;
}

// The barycentric coordinates of a point in the cell or just outside, moved inside.
std::optional<Weights> Locate(const Mesh& mesh, const Cell& cell, const Shape& shape,
                              const Point& point) {
  const Point offset = Minus(point, mesh.vertices[cell.corners[0]].x);
  Weights weights{};
  double total = 0;
  for (int i = 0; i <= mesh.dimension; ++i) {
    const double weight = (i == 0) + Dot(shape.gradients[i], offset);
    if (weight < -kJustOutside) return std::nullopt;
    total += weights[i] = std::max(weight, 0.0);
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace

Auditor::Auditor(Workspace& workspace, int dimension)
    : workspace_(workspace), order_(kLatticeOrder[dimension]) {
  for (int a = 0; a <= order_; ++a) {
    for (int b = 0; b <= (dimension > 1 ? order_ - a : 0); ++b) {
      for (int c = 0; c <= (dimension > 2 ? order_ - a - b : 0); ++c) {
        const double order = order_;
        lattice_.push_back({{(order - a - b - c) / order, a / order, b / order, c / order}});
      }
    }
  }
  std::ranges::stable_partition(lattice_,
                                [](const Sample& s) { return std::ranges::max(s.weights) == 1; });
  for (const Sample& sample : lattice_) {
    std::vector<int>& neighbours = neighbours_.emplace_back();
    for (int i = dimension + 1; i < lattice_.size(); ++i) {
      if (Distance(sample.weights, lattice_[i].weights) < 1.5 / order_) neighbours.push_back(i);
    }
  }
}

// If `network_` is empty, the first samples are the corners, and fill it.
void Auditor::Measure(const Mesh& mesh, const Cell& cell, std::vector<Sample>& samples) {
  const int n = mesh.dimension, m = mesh.outputs;
  const Residual& residual = workspace_.residual;
  points_.resize(samples.size() * n);
  f_.resize(samples.size() * m);
  for (int k = 0; k < n; ++k) {
    const double base = mesh.vertices[cell.corners[0]].x[k];
    Point edges{};
    for (int i = 0; i < n; ++i) edges[i] = mesh.vertices[cell.corners[i + 1]].x[k] - base;
    for (size_t s = 0; s < samples.size(); ++s) {
      const Weights& w = samples[s].weights;
      points_[s * n + k] = base + Dot(edges, {w[1], w[2], w[3]});
    }
  }
  if (network_.empty()) {
    for (int i = 0; i <= n; ++i)
      std::copy_n(mesh.vertices[cell.corners[i]].x.begin(), n, &points_[i * n]);
  }
  workspace_.Sample(points_, f_);
  if (network_.empty()) {
    network_.resize(m);
    for (int i = 0; i <= n; ++i) {
      for (int j = 0; j < m; ++j)
        network_[j][i] = f_[i * m + j] + mesh.offsets[cell.corners[i] * m + j];
    }
  }
  workspace_.BlankOutside(points_, f_);
  for (size_t s = 0; s < samples.size(); ++s) {
    const Weights& w = samples[s].weights;
    double largest = 0;
    for (int j = 0; j < m;) {
      double square = 0;
      for (const int end = j + residual.group(); j < end; ++j) {
        const Weights& y = network_[j];
        const double r =
            residual(&f_[s * m], j, w[0] * y[0] + w[1] * y[1] + w[2] * y[2] + w[3] * y[3]);
        square += r * r;
      }
      largest = std::max(largest, square);
    }
    samples[s].error = std::sqrt(largest);
  }
}

// A pattern search along the cell's edges, which needs no slopes and so works at a kink.
Auditor::Sample Auditor::Climb(const Mesh& mesh, const Cell& cell, Sample top, double precision) {
  double step = 0.5 / order_;
  for (int round = 0; round < kMostClimbs && step > kLeastStep; ++round) {
    around_.clear();
    for (int from = 0; from <= mesh.dimension; ++from) {
      const double moved = std::min(step, top.weights[from]);
      for (int to = 0; to <= mesh.dimension && moved > 0; ++to) {
        // Error falls off an edge steeply, so only the first steps try to leave it.
        if (to == from || (top.weights[to] == 0 && round > 2)) continue;
        Weights& weights = around_.emplace_back(top).weights;
        weights[from] -= moved;
        weights[to] += moved;
      }
    }
    if (around_.empty()) break;
    Measure(mesh, cell, around_);
    const auto [low, high] = std::ranges::minmax(around_, {}, &Sample::error);
    if (high.error > top.error) top = high;
    if (top.error - low.error < precision) break;
    step *= kStepShrink;
  }
  return top;
}

bool Auditor::Audit(const Mesh& mesh, Cell& cell, bool thorough) {
  samples_ = lattice_;
  if (!mesh.landmarks.empty()) {
    const Shape shape = mesh.ShapeOf(cell);
    for (const Point& landmark : mesh.landmarks) {
      if (const auto weights = Locate(mesh, cell, shape, landmark)) samples_.push_back({*weights});
    }
  }
  network_.clear();
  Measure(mesh, cell, samples_);

  const double slack = thorough ? kThoroughSlack : kQuickSlack;
  const double known = std::max(cell.error, kLowShare) + slack;
  Sample worst{};
  for (size_t s = mesh.dimension + 1; s < samples_.size(); ++s) {
    const double error = samples_[s].error;
    if (error < (thorough ? kLowShare * known : known - slack / 2)) continue;
    const auto higher = [&](int other) { return samples_[other].error > error; };
    if (s < lattice_.size() && std::ranges::any_of(neighbours_[s], higher)) continue;
    const Sample top = Climb(mesh, cell, samples_[s], slack);
    if (top.error > worst.error) worst = top;
  }
  if (worst.error <= known) return false;
  cell.error = worst.error;
  if (std::ranges::max(worst.weights) < 1) cell.peak = worst.weights;
  if (cell.guards.size() == kMaxGuards) cell.guards.erase(cell.guards.begin());
  cell.guards.push_back(worst.weights);
  return true;
}

}  // namespace simplexnet::compact
