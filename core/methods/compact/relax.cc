#include "core/methods/compact/relax.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace simplexnet::compact {
namespace {

// The weight of the barrier that keeps volumes from 0, beside a norm of power 1.
constexpr double kBarrier = 0.16;
// For the same power: the first step's scale per vertex, and the gain at which to stop.
constexpr double kFirstScale = 0.1, kLeastGain = 1e-3;
// Values move in units of the worst error, but of no less than this share of the tolerance.
constexpr double kLeastErrorUnit = 0.01;

// The logarithm of a product, from basic operations: libm's last bits vary with the CPU.
class LogProduct {
 public:
  void Multiply(double factor) {
    product_ *= factor;
    if (product_ < 1e-20 || product_ > 1e20) Normalize();
  }

  double Log() {
    Normalize();
    const double z = (product_ - 1) / (product_ + 1);  // log x = 2 atanh z, and |z| <= 1/3.
    double series = 0;
    for (int k = 21; k > 0; k -= 2) series = series * z * z + 1.0 / k;
    return 2 * z * series + exponent_ * std::numbers::ln2;
  }

 private:
  void Normalize() {
    int exponent = 0;
    product_ = std::frexp(product_, &exponent);
    exponent_ += exponent;
  }

  double product_ = 1;
  int exponent_ = 0;
};

double Log(double x) {
  LogProduct product;
  product.Multiply(x);
  return product.Log();
}

}  // namespace

// The axes are orthonormal in the form sum (grad l . d)^2 over the vertex's cells, so a unit step
// is about one cell long in every direction, however thin the cells are.
int Relaxer::MakeHandles(const Mesh& mesh, const std::vector<bool>& moving, double worst) {
  std::vector<std::array<Point, kMaxCompactInputs>> stiffness(mesh.vertices.size());
  std::vector<int> valence(mesh.vertices.size());
  for (const Cell* cell : cells_) {
    const Shape shape = mesh.ShapeOf(*cell);
    for (int i = 0; i <= mesh.dimension; ++i) {
      ++valence[cell->corners[i]];
      for (int k = 0; k < mesh.dimension; ++k) {
        AddScaled(stiffness[cell->corners[i]][k], shape.gradients[i][k], shape.gradients[i]);
      }
    }
  }
  handles_.clear();
  start_offsets_.clear();
  offset_units_.clear();
  int size = 0;
  for (int local = 0; local < model_.patch().vertices.size(); ++local) {
    const int v = model_.patch().vertices[local];
    if (!moving[v]) continue;
    Handle handle{local, v, mesh.vertices[v].x, {}};
    const auto form = [&k = stiffness[v]](const Point& a, const Point& b) {
      return Dot(a, {Dot(k[0], b), Dot(k[1], b), Dot(k[2], b)});
    };
    for (Point direction : workspace_.walls.Directions(mesh.vertices[v])) {
      for (const Point& axis : handle.axes) AddScaled(direction, -form(direction, axis), axis);
      const double square = form(direction, direction);
      if (square > 0) AddScaled(handle.axes.emplace_back(), 1 / std::sqrt(square), direction);
    }
    for (int j = 0; j < free_offsets_; ++j) {
      start_offsets_.push_back(mesh.offsets[v * mesh.outputs + j]);
      offset_units_.push_back(3 * std::max(worst, kLeastErrorUnit) / std::sqrt(valence[v]) *
                              workspace_.residual.Radius(model_.function_at(local), j));
    }
    size += static_cast<int>(handle.axes.size()) + free_offsets_;
    handles_.push_back(std::move(handle));
  }
  return size;
}

void Relaxer::Place(Mesh& mesh, const Lbfgs::Vector& variables) const {
  const double* next = variables.data();
  int offset = 0;
  for (const Handle& handle : handles_) {
    Point x = handle.start;
    for (const Point& axis : handle.axes) AddScaled(x, *next++, axis);
    Vertex& vertex = mesh.vertices[handle.vertex];
    vertex.x = x;
    if (!vertex.walls.empty() && x != handle.start) workspace_.walls.Snap(vertex);
    for (int j = 0; j < free_offsets_; ++j, ++offset) {
      mesh.offsets[handle.vertex * mesh.outputs + j] =
          start_offsets_[offset] + *next++ * offset_units_[offset];
    }
  }
}

void Relaxer::Differentiate(const Mesh& mesh, double barrier, Lbfgs::Vector& result) {
  const int n = mesh.dimension;
  model_.Gradient(gradient_);
  pushes_.resize(mesh.vertices.size());
  for (const Handle& handle : handles_) pushes_[handle.vertex] = {};
  for (size_t c = 0; c < cells_.size(); ++c) {
    for (int i = 0; i <= n; ++i) {
      AddScaled(pushes_[cells_[c]->corners[i]], -barrier, shapes_[c].gradients[i]);
    }
  }
  double* next = result.data();
  const double* unit = offset_units_.data();
  for (const Handle& handle : handles_) {
    const double* gradient = &gradient_[handle.local * (n + mesh.outputs)];
    Point slope = pushes_[handle.vertex];
    for (int k = 0; k < n; ++k) slope[k] += gradient[k];
    for (const Point& axis : handle.axes) *next++ = Dot(axis, slope);
    for (int j = 0; j < free_offsets_; ++j) *next++ = gradient[n + j] * *unit++;
  }
}

Score Relaxer::Relax(Mesh& mesh, int power, int evaluations, std::vector<bool> moving) {
  moving.resize(mesh.vertices.size(), moving.empty());
  for (size_t v = 0; v < moving.size(); ++v) moving[v] = moving[v] && !mesh.vertices[v].frozen();
  cells_.clear();
  for (const Cell& cell : mesh.cells) {
    if (std::ranges::any_of(mesh.corners(cell), [&](int v) { return moving[v]; })) {
      cells_.push_back(&cell);
    }
  }
  if (cells_.empty()) return {};
  shapes_.resize(cells_.size());
  model_.Bind(mesh, cells_, moving);
  Score score = model_.Evaluate(power);
  free_offsets_ = workspace_.interpolate ? 0 : mesh.outputs;
  const int size = MakeHandles(mesh, moving, score.worst);

  // The objective is log(norm), whose curvature grows with the power.
  const double barrier = kBarrier / power / cells_.size();
  bool started = false;
  const auto value = [&](const Lbfgs::Vector& variables) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    Place(mesh, variables);
    LogProduct volumes;
    for (size_t c = 0; c < cells_.size(); ++c) {
      shapes_[c] = mesh.ShapeOf(*cells_[c]);
      if (shapes_[c].volume == 0 || workspace_.stopped()) return kInfinity;
      volumes.Multiply(shapes_[c].volume);
    }
    if (std::exchange(started, true)) score = model_.Evaluate(power);
    return std::isfinite(score.norm) ? Log(score.norm) - barrier * volumes.Log() : kInfinity;
  };
  lbfgs_.Minimize(size,
                  {.evaluations = evaluations,
                   .first_scale = kFirstScale * handles_.size() / power,
                   .longest_step = 0.5,
                   .least_gain = kLeastGain / power},
                  value, [&](Lbfgs::Vector& result) { Differentiate(mesh, barrier, result); });
  return score;
}

}  // namespace simplexnet::compact
