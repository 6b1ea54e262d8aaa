#include "core/mesh/region.h"

#include <algorithm>
#include <cmath>

#include "core/mesh/geometry.h"

namespace simplexnet {

Box BoundsOf(const Region& region) {
  const auto* complex = std::get_if<Complex>(&region);
  return complex == nullptr ? std::get<Box>(region) : BoundsOf(*complex);
}

Box BoundsOf(const Complex& complex) {
  const Sides sides = BoxAround(complex, complex.simplices);
  Box box;
  for (const Interval side : std::span(sides).first(complex.dimension)) {
    box.lower.push_back(side.lo);
    box.upper.push_back(side.hi);
  }
  return box;
}

std::optional<Lattice> LatticeOf(const Region& region, const std::vector<uint32_t>& cells,
                                 const Knots& knots) {
  const Box* box = std::get_if<Box>(&region);
  if (box == nullptr) return std::nullopt;
  Lattice lattice = {*box, cells, knots};
  lattice.cells.resize(box->dimension(), 1);
  for (int a = 0; a < box->dimension(); ++a) {
    if (lattice.graded(a)) lattice.cells[a] = knots[a].size() - 1;
  }
  return lattice;
}

Complex RootOf(const Region& region, const std::vector<uint32_t>& cells) {
  const std::optional<Lattice> lattice = LatticeOf(region, cells);
  return lattice ? ToReal(KuhnGrid(lattice->cells), *lattice) : std::get<Complex>(region);
}

Complex ToReal(Complex mesh, const Lattice& lattice) {
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    mesh.vertices[i] = lattice.ToReal(static_cast<int>(i % mesh.dimension), mesh.vertices[i]);
  }
  return mesh;
}

// Rounding moves a vertex by less than an eighth of this, so no simplex turns over.
double Resolution(const Box& box, int axis) {
  const double lower = box.lower[axis], upper = box.upper[axis];
  return 0x1p-48 * std::max({upper - lower, std::abs(lower), std::abs(upper)});
}

double Resolution(const Box& box, int axis, double share) {
  const double lower = box.lower[axis],
               reach = (box.upper[axis] - lower) * std::max(share, 0x1p-256);
  return std::min(Resolution(box, axis), std::max(0x1p-48 * (std::abs(lower) + reach), 1e-290));
}

double Resolution(const Lattice& lattice, int axis, double t) {
  const uint32_t cell = lattice.CellOf(axis, std::ceil(t) - 1);
  const double width = lattice.Width(axis, cell);
  if (!lattice.graded(axis)) return Resolution(lattice.box, axis, t / lattice.cells[axis]) / width;
  const double from_zero = std::abs(lattice.knots[axis][cell]) / width;
  return std::max(0x1p-48 * (from_zero + std::max(t, 0x1p-256)), 1e-290 / width);
}

}  // namespace simplexnet
