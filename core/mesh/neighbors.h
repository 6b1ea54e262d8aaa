#pragma once

#include <cstdint>
#include <vector>

#include "core/mesh/complex.h"

namespace simplexnet {

inline constexpr SimplexId kNoSimplex = ~SimplexId{0};

// For each corner of each simplex, [simplex_count, n + 1], the simplex across the opposite facet,
// or kNoSimplex on the boundary. No facet may belong to three simplices.
std::vector<SimplexId> FacetNeighbors(const Complex& complex);

// FacetNeighbors(KuhnGrid(cells)), without a search.
std::vector<SimplexId> KuhnNeighbors(const std::vector<uint32_t>& cells);

}  // namespace simplexnet
