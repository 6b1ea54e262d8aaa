#include "core/export/safetensors/second_layer.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {
namespace {

// The simplex with the vertices `base` and, for each output j, `base` with apex[j] in place j.
struct RangeSimplex {
  std::vector<double> base, apex;

  explicit RangeSimplex(const PiecewiseLinear& map)
      : base(map.outputs, kUnbounded), apex(map.outputs, -kUnbounded) {
    const int m = map.outputs;
    for (size_t v = 0; v < map.mesh.vertex_count(); ++v) {
      for (int j = 0; j < m; ++j) {
        base[j] = std::min(base[j], map.values[v * m + j] + 0.0);
        apex[j] = std::max(apex[j], map.values[v * m + j] + 0.0);
      }
    }
    // With edges of m times the range, the m coordinates of a value sum to at most 1. A constant
    // output takes an edge of its own magnitude, which keeps the simplex from being flat.
    for (int j = 0; j < m; ++j) {
      if (apex[j] == base[j]) {
        apex[j] = base[j] == 0 ? 1 : 0;
      } else if (m > 1) {
        apex[j] = std::nextafter(base[j] + m * (apex[j] - base[j]), kUnbounded);
      }
    }
  }

  double Coordinate(const double* value, int corner) const {
    if (corner > 0) {
      const int j = corner - 1;
      return (value[j] - base[j]) / (apex[j] - base[j]) + 0.0;
    }
    double rest = 1;
    for (size_t c = 1; c <= base.size(); ++c) rest -= Coordinate(value, c);
    return std::max(0.0, rest);
  }
};

SecondLayer AroundRange(const PiecewiseLinear& map) {
  const int m = map.outputs;
  const auto columns = static_cast<int64_t>(map.mesh.simplices.size());
  const RangeSimplex simplex(map);
  SecondLayer layer{.rows = m + 1};
  layer.weights = BinaryMatrix<double>(m + 1, columns, [&map, simplex](int64_t row, int64_t c) {
    return simplex.Coordinate(&map.values[size_t{map.mesh.simplices[c]} * map.outputs], row);
  });
  layer.indices = BinaryMatrix<int64_t>(m + 1, columns, [](int64_t, int64_t c) { return c; });
  layer.row_starts =
      BinaryMatrix<int64_t>(1, m + 2, [columns](int64_t, int64_t row) { return row * columns; });
  layer.third_layer = BinaryMatrix<double>(m, m + 1, [simplex](int64_t j, int64_t corner) {
    return corner == j + 1 ? simplex.apex[j] : simplex.base[j];
  });
  // A value is 3 roundings of an edge from its coordinate, and the coordinates' sum is m + 5 from
  // 1. The two products then pass through n + 1 and m + 1.
  for (int j = 0; j < m; ++j) {
    const double size = std::max(std::abs(simplex.base[j]), std::abs(simplex.apex[j]));
    const bool overflows = !std::isfinite(simplex.apex[j] - simplex.base[j]);
    layer.error.push_back(overflows ? kUnbounded
                                    : kDouble.Gamma(2 * m + map.mesh.dimension + 14) * size +
                                          (m + 1) * kDouble.underflow());
  }
  return layer;
}

// The transpose of a vertex map: the row of a target vertex lists the columns that go to it.
struct Preimages {
  std::vector<int64_t> starts;      // By target vertex, into `columns`.
  std::vector<int64_t> columns;     // Ascending for each target vertex.
  std::vector<int64_t> row_starts;  // By row of W2.

  Preimages(const Complex& mesh, const VertexMap& map)
      : starts(map.target.vertex_count() + 1), columns(mesh.simplices.size()), row_starts{0} {
    for (const VertexId v : mesh.simplices) ++starts[map.images[v]];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (size_t c = columns.size(); c-- > 0;) columns[--starts[map.images[mesh.simplices[c]]]] = c;
    for (const VertexId w : map.target.simplices) {
      row_starts.push_back(row_starts.back() + starts[w + 1] - starts[w]);
    }
  }
};

SecondLayer OfVertexMap(const Complex& mesh, const VertexMap& map) {
  const Complex& target = map.target;
  const int m = target.dimension;
  const auto preimages = std::make_shared<const Preimages>(mesh, map);
  const int64_t ones = preimages->row_starts.back();
  SecondLayer layer{.rows = static_cast<int64_t>(target.simplices.size()),
                    .gated = target.simplex_count() > 1};
  layer.weights = BinaryMatrix<double>(1, ones, [](int64_t, int64_t) { return 1.0; });
  layer.indices = {
      ones, sizeof(int64_t), [preimages, &target](int64_t first, int64_t last, std::string& out) {
        const std::vector<int64_t>& starts = preimages->row_starts;
        size_t row = std::ranges::upper_bound(starts, first) - starts.begin() - 1;
        for (; first < last; ++row) {
          const int64_t count = std::min(last, starts[row + 1]) - first;
          const int64_t from = preimages->starts[target.simplices[row]] + first - starts[row];
          AppendBinary(std::span(preimages->columns).subspan(from, count), out);
          first += count;
        }
      }};
  layer.row_starts = BinaryMatrix<int64_t>(
      1, layer.rows + 1, [preimages](int64_t, int64_t row) { return preimages->row_starts[row]; });
  layer.third_layer = BinaryMatrix<double>(m, layer.rows, [&target](int64_t j, int64_t row) {
    return target.vertex(target.simplices[row])[j] + 0.0;
  });
  layer.error.assign(m, 0);
  for (size_t i = 0; i < target.vertices.size(); ++i) {
    const double error = kDouble.Gamma(mesh.dimension + m + 2) * std::abs(target.vertices[i]);
    layer.error[i % m] = std::max(layer.error[i % m], error + (m + 1) * kDouble.underflow());
  }
  return layer;
}

}  // namespace

SecondLayer MakeSecondLayer(const Network& network) {
  return network.vertex_map() ? OfVertexMap(network.map().mesh, *network.vertex_map())
                              : AroundRange(network.map());
}

}  // namespace simplexnet::exports
