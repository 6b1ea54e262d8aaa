#include "tests/core/network/support.h"

#include <gmpxx.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/mesh/bisection.h"

namespace simplexnet {
namespace {

using Rationals = std::vector<mpq_class>;

// The barycentric coordinates of a point or, with `homogeneous` 0, their slopes along a direction.
Rationals Solve(const Complex& mesh, size_t simplex, std::span<const double> x, int homogeneous) {
  const int size = mesh.dimension + 1;
  std::vector<Rationals> rows(size, Rationals(size + 1, 1));
  rows[0][size] = homogeneous;
  for (int a = 1; a < size; ++a) {
    for (int i = 0; i < size; ++i) rows[a][i] = mesh.vertex(mesh.simplex(simplex)[i])[a - 1];
    rows[a][size] = x[a - 1];
  }
  for (int k = 0; k < size; ++k) {
    for (int r = k + 1; rows[k][k] == 0; ++r) std::swap(rows[k], rows.at(r));
    for (int r = 0; r < size; ++r) {
      if (r == k || rows[r][k] == 0) continue;
      const mpq_class multiple = rows[r][k] / rows[k][k];
      for (int c = k; c <= size; ++c) rows[r][c] -= multiple * rows[k][c];
    }
  }
  Rationals weights;
  weights.reserve(size);
  for (int i = 0; i < size; ++i) weights.emplace_back(rows[i][size] / rows[i][i]);
  return weights;
}

mpq_class Combine(const PiecewiseLinear& map, size_t simplex, const Rationals& weights,
                  const std::vector<double>& values, int output) {
  mpq_class sum;
  for (size_t i = 0; i < weights.size(); ++i) {
    sum += weights[i] * mpq_class(values[map.mesh.simplex(simplex)[i] * map.outputs + output]);
  }
  return sum;
}

bool BoxHolds(const Complex& mesh, size_t simplex, const double* point) {
  const size_t n = mesh.dimension;
  const VertexId* corners = mesh.simplices.data() + simplex * (n + 1);
  const double* vertices = mesh.vertices.data();
  for (size_t a = 0; a < n; ++a) {
    size_t below = 0, above = 0;
    for (size_t i = 0; i <= n; ++i) {
      below += vertices[corners[i] * n + a] < point[a];
      above += vertices[corners[i] * n + a] > point[a];
    }
    if (below > n || above > n) return false;
  }
  return true;
}

struct Location {
  size_t simplex;
  Rationals weights;
};

std::optional<Location> Locate(const Complex& mesh, std::span<const double> point) {
  for (size_t s = 0, count = mesh.simplex_count(); s < count; ++s) {
    if (!BoxHolds(mesh, s, point.data())) continue;
    Rationals weights = Solve(mesh, s, point, 1);
    if (std::ranges::min(weights) >= 0) return Location{s, std::move(weights)};
  }
  return std::nullopt;
}

void ExpectSlopes(const Evaluator& evaluator, const Location& at, const double* jacobian,
                  double value_error) {
  const PiecewiseLinear& map = evaluator.map();
  const int n = map.mesh.dimension;
  std::vector<double> row_norms(map.outputs);
  for (int a = 0; a < n; ++a) {
    std::vector<double> direction(n);
    direction[a] = 1;
    const Rationals slopes = Solve(map.mesh, at.simplex, direction, 0);
    const double steepness = std::ranges::max(slopes).get_d();
    for (int o = 0; o < map.outputs; ++o) {
      const double slope = Combine(map, at.simplex, slopes, map.values, o).get_d();
      row_norms[o] = std::hypot(row_norms[o], slope);
      if (std::ranges::min(at.weights) < 0.02) continue;  // A neighbor may have been used.
      EXPECT_NEAR(jacobian[o * n + a], slope, 0x1p16 * value_error * steepness);
    }
  }
  EXPECT_LE(std::ranges::max(row_norms), evaluator.lipschitz());
}

}  // namespace

double Uniform(Random& random, double lower, double upper) {
  return lower + (upper - lower) * (random() >> 11) * 0x1p-53;
}

VertexFunction Noise(Random& random) {
  return [&random](std::span<const double>, int) { return Uniform(random, -1, 1); };
}

Complex Bisected(const std::vector<uint32_t>& cells, int rounds,
                 const std::function<bool(const Complex&, size_t)>& split) {
  Bisection bisection = Bisection::OfGrid(cells);
  for (int round = 0; round < rounds; ++round) {
    std::vector<SimplexId> chosen;
    for (size_t s = 0, count = bisection.complex().simplex_count(); s < count; ++s) {
      if (split(bisection.complex(), s)) chosen.push_back(s);
    }
    bisection.Refine(chosen);
  }
  return std::move(bisection).Release();
}

std::function<bool(const Complex&, size_t)> Around(std::vector<double> point) {
  return [point = std::move(point)](const Complex& mesh, size_t simplex) {
    return BoxHolds(mesh, simplex, point.data());
  };
}

PiecewiseLinear Sample(Complex mesh, int outputs, const VertexFunction& f, const Lattice* lattice) {
  std::vector<double> values, x(mesh.dimension);
  for (size_t v = 0; v < mesh.vertex_count(); ++v) {
    for (int a = 0; a < mesh.dimension; ++a) {
      x[a] = lattice != nullptr ? lattice->ToReal(a, mesh.vertex(v)[a]) : mesh.vertex(v)[a];
    }
    for (int o = 0; o < outputs; ++o) values.push_back(f(x, o));
  }
  return {std::move(mesh), outputs, std::move(values)};
}

std::vector<double> Probes(const Complex& mesh, int count, Random& random) {
  std::vector<double> points;
  for (int p = 0; p < count; ++p) {
    const std::span<const VertexId> simplex = mesh.simplex(random() % mesh.simplex_count());
    const std::span<const double> start = mesh.vertex(simplex[random() % simplex.size()]);
    std::vector<double> x(start.begin(), start.end());
    for (const VertexId v : simplex) {
      const double share = p % 2 == 0 || random() % 2 == 0 ? Uniform(random, 0.1, 0.5) : 0;
      for (size_t a = 0; a < x.size(); ++a) x[a] += share * (mesh.vertex(v)[a] - x[a]);
    }
    for (double& coordinate : x) {
      if (p % 4 == 1) coordinate = std::nextafter(coordinate, Uniform(random, -1e300, 1e300));
      points.push_back(coordinate);
    }
  }
  return points;
}

double ExpectExact(const Evaluator& evaluator, std::span<const double> points) {
  const PiecewiseLinear& map = evaluator.map();
  const size_t n = map.mesh.dimension, m = map.outputs, count = points.size() / n;
  std::vector<double> values(count * m), jacobians(count * m * n);
  EXPECT_EQ(evaluator.Evaluate(points, values, jacobians, Outside::kNan), count);
  const std::vector<double> local = evaluator.LocalRounding();
  size_t inside = 0;
  double worst = 0;
  for (size_t p = 0; p < count; ++p) {
    const std::optional<Location> at = Locate(map.mesh, points.subspan(p * n, n));
    if (!at) continue;
    ++inside;
    double largest_local = 0;
    for (size_t o = 0; o < m; ++o) {
      if (std::isnan(values[p * m + o])) {
        ADD_FAILURE() << "point " << p << " is inside, but has no value";
        return worst;
      }
      const mpq_class exact = Combine(map, at->simplex, at->weights, map.values, o);
      const mpq_class error = abs(exact - mpq_class(values[p * m + o]));
      const mpq_class bound = Combine(map, at->simplex, at->weights, local, o);
      EXPECT_TRUE(error <= evaluator.rounding()[o] && error <= bound)
          << "point " << p << " is off by " << error.get_d() << ", bounds "
          << evaluator.rounding()[o] << " and " << bound.get_d();
      worst = std::max(worst, error.get_d() / evaluator.rounding()[o]);
      largest_local = std::max(largest_local, bound.get_d());
    }
    ExpectSlopes(evaluator, *at, &jacobians[p * m * n], largest_local);
  }
  EXPECT_GT(inside, count / 4);
  return worst;
}

std::vector<double> Values(const Evaluator& evaluator, const std::vector<double>& points,
                           Outside outside) {
  const size_t count = points.size() / evaluator.map().mesh.dimension;
  std::vector<double> values(count * evaluator.map().outputs);
  EXPECT_EQ(evaluator.Evaluate(points, values, {}, outside), count);
  return values;
}

std::vector<uint64_t> Bits(const Evaluator& evaluator, std::span<const double> points) {
  const size_t n = evaluator.map().mesh.dimension, m = evaluator.map().outputs;
  const size_t size = points.size() / n * m;
  std::vector<double> results(size * (n + 1));
  const std::span<double> room(results);
  evaluator.Evaluate(points, room.first(size), room.subspan(size), Outside::kClamp);
  std::vector<uint64_t> bits(results.size());
  std::ranges::transform(results, bits.begin(),
                         [](double x) { return std::bit_cast<uint64_t>(x); });
  return bits;
}

}  // namespace simplexnet
