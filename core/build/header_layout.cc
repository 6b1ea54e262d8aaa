#include "core/build/header_layout.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "core/network/integer_layout.h"
#include "core/network/mesh_index.h"

namespace simplexnet::exports {
namespace {

using Kind = HeaderLayout::Kind;

constexpr double kMaxCells = 0x1p23;  // Along an axis: a float holds every whole number near it.

// With this many cells for each piece of a line, few cells hold two knots.
constexpr int kCellsPerSegment = 2;
constexpr int kFewSegments = 4;  // A binary search of so few is as quick as a grid.
// The grid of any other mesh takes the room of this many numbers for each simplex. In two
// dimensions, about three points in four then lie in the simplex that it suggests.
constexpr int kGridNumbersPerPiece = 3;

int RealBytes(Arithmetic arithmetic) { return arithmetic.single ? sizeof(float) : sizeof(double); }

int64_t Padded(int64_t bytes, int64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

bool CanIndex(const Bricks& bricks, Arithmetic arithmetic) {
  for (int a = 0; a < bricks.lattice.box.dimension(); ++a) {
    const double factor = arithmetic.Round(TopCellsPerLength(bricks, a));
    if (TopCells(bricks, a) > kMaxCells || !std::isfinite(factor) ||
        factor < 8 * arithmetic.underflow()) {
      return false;
    }
  }
  return true;
}

HeaderLayout OfBricks(const Bricks& bricks, int real) {
  int64_t numbers = std::ssize(bricks.values);
  for (const std::vector<double>& knots : bricks.lattice.knots) numbers += std::ssize(knots);
  const int offset = IndexBytes(std::max(bricks.values.size(), bricks.directory.size()));
  return {Kind::kBricks,
          {},
          numbers * real + std::ssize(bricks.directory) * Padded(offset + 2, offset)};
}

HeaderLayout OfLine(const PiecewiseLinear& map, int real) {
  const auto k = static_cast<int64_t>(map.mesh.simplex_count());
  HeaderLayout layout = {Kind::kLine, {}, (k + 1) * (1 + map.outputs) * real};
  if (k <= kFewSegments) return layout;
  layout.grid = {static_cast<uint32_t>(std::min<double>(kCellsPerSegment * k, kMaxCells))};
  layout.bytes += int64_t{layout.grid[0]} * IndexBytes(k - 1);
  return layout;
}

HeaderLayout OfPieces(const PiecewiseLinear& map, int real) {
  const auto k = static_cast<int64_t>(map.mesh.simplex_count());
  const int64_t n = map.mesh.dimension, index = IndexBytes(k - 1);
  const int64_t leaves = Padded(k, HeaderLayout::kPiecesPerLeaf) / HeaderLayout::kPiecesPerLeaf;
  const int64_t piece =
      Padded((n + (n + 1) * (n + 1 + map.outputs)) * real + (n + 1) * index, real);
  const int64_t split = Padded((n + 2) * real + 3 * int64_t{IndexBytes(2 * leaves)}, real);
  const double cells = static_cast<double>(k * kGridNumbersPerPiece * real) / index;
  std::vector<uint32_t> grid = GridShape(map.mesh, std::min(cells, kMaxCells));
  const auto hints = static_cast<int64_t>(CellCount(grid));
  return {Kind::kPieces, std::move(grid), k * piece + (leaves - 1) * split + hints * index};
}

}  // namespace

int IndexBytes(uint64_t largest) {
  return largest <= UINT8_MAX ? 1 : largest <= UINT16_MAX ? 2 : 4;
}

double TopCells(const Bricks& bricks, int axis) {
  return std::ldexp(bricks.lattice.cells[axis], bricks.level);
}

double TopCellsPerLength(const Bricks& bricks, int axis) {
  return TopCells(bricks, axis) / (bricks.lattice.box.upper[axis] - bricks.lattice.box.lower[axis]);
}

HeaderLayout HeaderLayout::Of(const Evaluator& evaluator, bool clamps, Arithmetic arithmetic) {
  const int real = RealBytes(arithmetic);
  const Bricks* bricks = evaluator.bricks();
  if (clamps && bricks != nullptr && CanIndex(*bricks, arithmetic)) return OfBricks(*bricks, real);
  const PiecewiseLinear& map = evaluator.map();
  return clamps && map.mesh.dimension == 1 ? OfLine(map, real) : OfPieces(map, real);
}

int64_t HeaderBytes(const Network& network, Arithmetic arithmetic) {
  if (network.integer) return TableBytes(*network.integer);
  const bool clamps = !std::holds_alternative<Triangulation>(network.problem.domain);
  int64_t bytes = 0;
  for (const Unit& unit : network.units)
    bytes += HeaderLayout::Of(*unit.evaluator, clamps, arithmetic).bytes;
  return bytes;
}

double TypicalHeaderBytes(const Problem& problem, int outputs, double simplices, double vertices) {
  if (problem.scale != 0)
    return vertices * sizeof(uint16_t) * (problem.method == Method::kLayered ? 1 : outputs);
  const double n = static_cast<double>(problem.variables.size());
  const bool clamps = !std::holds_alternative<Triangulation>(problem.domain);
  double numbers = simplices * (n + (n + 1) * (n + 1 + outputs) + kGridNumbersPerPiece + 1);
  if (clamps && n == 1) numbers = vertices * (1 + outputs);
  if (clamps && problem.method == Method::kAdaptive) numbers = vertices * outputs;
  if (problem.method == Method::kLayered) numbers = vertices * 2;
  return numbers * sizeof(double);
}

}  // namespace simplexnet::exports
