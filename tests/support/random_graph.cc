#include "tests/support/random_graph.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/mesh/lattice.h"
#include "tests/support/forgery.h"

namespace simplexnet::test {
namespace {

void AddSide(Random& random, Box& box) {
  const double width = random.Chance(0.5) ? 1 : random.LogUniform(1e-4, 1e4);
  const double lower = width * random.Pick({0.0, -0.5, random.Uniform(-3, 3), 100.0});
  box.lower.push_back(lower);
  box.upper.push_back(lower + width);
}

// A grid whose inner vertices may have moved a little. With one input it is in order.
std::shared_ptr<const Evaluator> RandomUnit(const Box& box, int outputs, Random& random) {
  const int n = box.dimension();
  Lattice lattice{box};
  for (int a = 0; a < n; ++a) lattice.cells.push_back(1 + random.Below(n == 1 ? 12 : 5 - n));
  PiecewiseLinear map{KuhnGrid(lattice.cells), outputs};
  const double jitter = random.Pick({0.0, 0.3 / n / n}), power = random.Pick({1, 1, 3});
  for (size_t i = 0; i < map.mesh.vertices.size(); ++i) {
    double& t = map.mesh.vertices[i];
    const double cells = lattice.cells[i % n];
    if (t > 0 && t < cells) t += random.Uniform(-jitter, jitter);
    if (n == 1) t = cells * std::pow(t / cells, power);
    t = lattice.ToReal(static_cast<int>(i % n), t);
  }
  if (n == 1) {
    for (size_t i = 0; i < map.mesh.simplices.size(); ++i) map.mesh.simplices[i] = (i + 1) / 2;
  }
  Box values;
  for (int j = 0; j < outputs; ++j) AddSide(random, values);
  for (size_t i = 0; i < map.mesh.vertex_count() * outputs; ++i) {
    map.values.push_back(random.Uniform(values.lower[i % outputs], values.upper[i % outputs]));
  }
  return Evaluator::OnMesh(std::move(map)).value();
}

// `values` holds their ranges, and `range` gains that of the result.
Affine RandomAffine(const Box& values, Random& random, Box& range) {
  Affine affine{.bias = random.Pick({0.0, random.Uniform(-5, 5)})};
  double lower = affine.bias, upper = affine.bias;
  const int sure = values.dimension() - 1 - random.Below(std::min(values.dimension(), 3));
  for (int k = 0; k < values.dimension(); ++k) {
    if (k != sure && random.Chance(0.7)) continue;
    const double weight =
        random.Uniform(0.3, 2) * random.Pick({-1, 1}) / (values.upper[k] - values.lower[k]);
    affine.terms.push_back({k, weight});
    lower += std::min(weight * values.lower[k], weight * values.upper[k]);
    upper += std::max(weight * values.lower[k], weight * values.upper[k]);
  }
  const double width = upper - lower;
  range.lower.push_back(lower + width * random.Pick({0.0, -0.1, 0.2}));
  range.upper.push_back(upper - width * random.Pick({0.0, -0.1, 0.2}));
  return affine;
}

void AddRequest(const Box& box, Network& network) {
  const int m = network.outputs();
  network.problem.domain = box;
  network.problem.tolerance.absolute.assign(m, 1);
  network.certificate = ForgedCertificate(Basis::kProven, std::vector<double>(m));
}

Real Apply(const Affine& affine, const std::vector<Real>& values) {
  Real sum = affine.bias;
  for (const auto& [value, weight] : affine.terms) sum = sum + weight * values[value];
  return sum;
}

// By Gauss-Jordan elimination.
std::vector<Real> Coordinates(const Complex& mesh, size_t s, std::span<const Real> point) {
  const int size = mesh.dimension + 1;
  std::vector rows(size, std::vector<Real>(size + 1, 1));
  for (int a = 0; a < mesh.dimension; ++a) {
    for (int i = 0; i < size; ++i) rows[a][i] = mesh.vertex(mesh.simplex(s)[i])[a];
    rows[a][size] = point[a];
  }
  for (int i = 0; i < size; ++i) {
    const auto magnitude = [i](auto& row) { return std::abs(static_cast<double>(row[i])); };
    std::swap(rows[i], *std::ranges::max_element(rows.begin() + i, rows.end(), {}, magnitude));
    for (int r = 0; r < size; ++r) {
      const Real factor = rows[r][i] / rows[i][i];
      for (int c = i; c <= size && r != i; ++c) rows[r][c] = rows[r][c] - factor * rows[i][c];
    }
  }
  std::vector<Real> coordinates(size);
  for (int i = 0; i < size; ++i) coordinates[i] = rows[i][size] / rows[i][i];
  return coordinates;
}

}  // namespace

Network RandomUnitNetwork(Random& random) {
  Box box;
  for (int a = random.Below(3); a >= 0; --a) AddSide(random, box);
  Network network = NetworkOf({}, RandomUnit(box, 1 + random.Below(2), random));
  AddRequest(box, network);
  return network;
}

Network RandomLayeredNetwork(Random& random) {
  Network network;
  Wiring& wiring = network.wiring.emplace();
  for (int a = random.Below(5); a >= 0; --a) AddSide(random, wiring.domain);
  Box values = wiring.domain, unused;
  for (int i = random.Below(6); i > 0; --i) {
    Feed& feed = wiring.feeds.emplace_back();
    for (int a = random.Pick({1, 1, 1, 1, 2, 3}); a > 0; --a) {
      feed.arguments.push_back(RandomAffine(values, random, feed.box));
    }
    network.units.push_back({RandomUnit(feed.box, 1, random)});
    const auto [lowest, highest] =
        std::ranges::minmax(network.units.back().evaluator->map().values);
    values.lower.push_back(lowest);
    values.upper.push_back(highest);
  }
  for (int j = random.Below(3); j >= 0; --j) {
    wiring.outputs.push_back(random.Chance(0.1) ? Affine{.bias = 0.1}
                                                : RandomAffine(values, random, unused));
  }
  AddRequest(wiring.domain, network);
  return network;
}

std::vector<double> RandomPoint(const Box& box, Random& random) {
  std::vector<double> point(box.dimension());
  for (int a = 0; a < box.dimension(); ++a) {
    const double inner = random.Uniform(box.lower[a], box.upper[a]);
    point[a] = random.Chance(0.8) ? inner : random.Pick({box.lower[a], box.upper[a]});
  }
  return point;
}

std::vector<Real> ExactValues(const PiecewiseLinear& map, std::span<const Real> point) {
  std::vector<Real> values;
  Real best = -1e300;
  for (size_t s = 0; s < map.mesh.simplex_count() && best < 0; ++s) {
    const std::vector<Real> coordinates = Coordinates(map.mesh, s, point);
    const Real least = *std::min_element(coordinates.begin(), coordinates.end());
    if (least < best) continue;
    best = least;
    values.assign(map.outputs, 0);
    for (size_t i = 0; i < coordinates.size(); ++i) {
      for (int j = 0; j < map.outputs; ++j) {
        const size_t at = size_t{map.mesh.simplex(s)[i]} * map.outputs + j;
        values[j] = values[j] + coordinates[i] * map.values[at];
      }
    }
  }
  return values;
}

std::vector<Real> ExactValues(const Graph& graph, std::span<const double> point) {
  std::vector<Real> values(point.begin(), point.end()), outputs;
  if (!graph.wiring) return ExactValues(graph.map(), values);
  for (size_t i = 0; i < graph.units.size(); ++i) {
    const Feed& feed = graph.wiring->feeds[i];
    std::vector<Real> arguments(feed.arguments.size());
    for (size_t a = 0; a < arguments.size(); ++a) {
      const Real lower = feed.box.lower[a], upper = feed.box.upper[a];
      arguments[a] = std::clamp(Apply(feed.arguments[a], values), lower, upper);
    }
    values.push_back(ExactValues(graph.units[i].evaluator->map(), arguments)[0]);
  }
  for (const Affine& affine : graph.wiring->outputs) outputs.push_back(Apply(affine, values));
  return outputs;
}

}  // namespace simplexnet::test
