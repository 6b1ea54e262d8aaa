#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace simplexnet {

using VertexId = uint32_t;
using SimplexId = uint32_t;

// A pure n-dimensional simplicial complex in R^n, as flat row-major arrays.
struct Complex {
  int dimension = 0;
  std::vector<double> vertices;     // [vertex_count, n]
  std::vector<VertexId> simplices;  // [simplex_count, n + 1], in either orientation.

  size_t vertex_count() const { return dimension == 0 ? 0 : vertices.size() / dimension; }
  size_t simplex_count() const { return simplices.size() / (dimension + 1); }
  std::span<const double> vertex(size_t v) const {
    return {vertices.data() + v * dimension, static_cast<size_t>(dimension)};
  }
  std::span<const VertexId> simplex(size_t s) const {
    return {simplices.data() + s * (dimension + 1), static_cast<size_t>(dimension + 1)};
  }
  size_t bytes() const {
    return std::span(vertices).size_bytes() + std::span(simplices).size_bytes();
  }
  bool operator==(const Complex&) const = default;
};

}  // namespace simplexnet
