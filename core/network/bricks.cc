#include "core/network/bricks.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>

#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "absl/functional/function_ref.h"
#include "core/mesh/unroll.h"
#include "core/network/brick_plan.h"
#include "core/network/huge_pages.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Node = BrickPlan::Node;
using Range = tbb::blocked_range<int64_t>;

void ForRuns(int64_t count, int64_t grain, const Interrupt& interrupt,
             absl::FunctionRef<void(const Range&)> body) {
  const auto run = [&](const Range& range) {
    if (Poll(interrupt).ok()) body(range);
  };
  tbb::parallel_for(Range(0, count, grain), run, tbb::simple_partitioner());
}

// Puts each vertex's values in every table that has the vertex, and averages the other entries.
// An entry is NaN until it is known.
template <int N>
class Filler {
 public:
  Filler(const PiecewiseLinear& map, const BrickPlan& plan, Bricks& bricks)
      : map_(map), m_(map.outputs), plan_(plan), bricks_(bricks) {}

  void Run(const Interrupt& interrupt) {
    const double unknown = std::numeric_limits<double>::quiet_NaN();
    AssignOnHugePages(bricks_.values, plan_.entries * m_, unknown);
    scratch_.assign(plan_.scratch_entries * m_, unknown);
    Index shape;
    for (int a = 0; a < N; ++a) shape[a] = int64_t{bricks_.lattice.cells[a]} << plan_.top.level;
    const Table top = Open(plan_.top, {}, shape);

    ForRuns(map_.mesh.vertex_count(), 4096, interrupt, [&](const Range& range) {
      for (int64_t v = range.begin(); v < range.end(); ++v) {
        int level = 0;
        SN_UNROLL
        for (int a = 0; a < N; ++a) level = std::max(level, LevelOf(map_.mesh.vertices[v * N + a]));
        Put(top, v, level);
      }
    });
    for (int64_t step = (int64_t{1} << plan_.top.level) / 2; step > 0; step /= 2) {
      if constexpr (N == 1) {
        Average<0>(top, step, top.values, 0, 0, shape[0]);
      } else {
        const int64_t grain = 1 + 8192 * step / top.stride[N - 1];
        ForRuns(shape[N - 1] / step + 1, grain, interrupt, [&](const Range& range) {
          Average<N - 1>(top, step, top.values, 0, range.begin() * step, (range.end() - 1) * step);
        });
      }
    }
    if (!plan_.top.nested) return;
    ForRuns(CellCount(top), 256, interrupt,
            [&](const Range& range) { FillCells(top, range.begin(), range.end()); });
  }

 private:
  using Index = std::array<int64_t, N>;

  // A node's place, in the cells of its own level.
  struct Table {
    const Node& node;
    double* values;
    Index origin, shape, stride;
  };

  Table Open(const Node& node, const Index& origin, const Index& shape) {
    double* values = (node.nested ? scratch_ : bricks_.values).data() + size_t{node.table} * m_;
    Table table{node, values, origin, shape, {m_}};
    SN_UNROLL
    for (int a = 1; a < N; ++a) table.stride[a] = table.stride[a - 1] * (shape[a - 1] + 1);
    return table;
  }

  Table OpenCell(const Table& parent, const Index& cell) {
    int64_t number = 0;
    SN_UNROLL
    for (int a = N - 1; a >= 0; --a) number = number * parent.shape[a] + cell[a];
    const Node& node = plan_.nodes[parent.node.children + number];
    Index origin, shape;
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      origin[a] = (parent.origin[a] + cell[a]) << node.depth;
      shape[a] = int64_t{1} << node.depth;
    }
    return Open(node, origin, shape);
  }

  static int64_t CellCount(const Table& table) {
    int64_t count = 1;
    for (const int64_t width : table.shape) count *= width;
    return count;
  }

  void Copy(const double* from, double* to) const {
    to[0] = from[0];
    if (m_ > 1) std::copy_n(from, m_, to);
  }

  void Put(const Table& table, size_t vertex, int level) {
    const double scale = PowerOfTwo(table.node.level);
    Index cell;
    int64_t entry = 0;
    unsigned on_faces = 0;
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      const double u = map_.mesh.vertices[vertex * N + a] * scale;
      const auto whole = static_cast<int64_t>(u);
      on_faces |= unsigned{whole == u} << a;
      cell[a] = whole - table.origin[a];
      entry += cell[a] * table.stride[a];
    }
    if (level <= table.node.level) return Copy(&map_.values[vertex * m_], table.values + entry);
    if (!table.node.nested) return;
    for (unsigned below = on_faces;; below = (below - 1) & on_faces) {
      Index neighbor;
      bool exists = true;
      SN_UNROLL
      for (int a = 0; a < N; ++a) {
        neighbor[a] = cell[a] - (below >> a & 1);
        exists &= neighbor[a] >= 0 && neighbor[a] < table.shape[a];
      }
      if (exists) Put(OpenCell(table, neighbor), vertex, level);
      if (below == 0) break;
    }
  }

  // An entry that is new at spacing `step` is the midpoint of the Kuhn edge that runs along all
  // its odd axes. `even_end` is the offset to that edge's even end over the axes above Axis.
  template <int Axis>
  void Average(const Table& table, int64_t step, double* row, int64_t even_end, int64_t first,
               int64_t last) const {
    const int shift = std::countr_zero(static_cast<uint64_t>(step));
    const int64_t reach = step * table.stride[Axis];
    const std::array<int64_t, 4> toward_even = {0, -reach, 0, reach};
    const bool odd_only = Axis == 0 && even_end == 0;
    for (int64_t i = first + odd_only * step; i <= last; i += step << odd_only) {
      const int64_t end = even_end + toward_even[(table.origin[Axis] + i) >> shift & 3];
      double* entry = row + i * table.stride[Axis];
      if constexpr (Axis > 0) {
        Average<Axis - 1>(table, step, entry, end, 0, table.shape[Axis - 1]);
      } else {
        for (int o = 0; o < m_; ++o) {
          const std::array<double, 2> choice = {entry[o], (entry[o + end] + entry[o - end]) / 2};
          entry[o] = choice[std::isnan(entry[o])];
        }
      }
    }
  }

  void FillCells(const Table& parent, int64_t first, int64_t end) {
    for (int64_t number = first; number < end; ++number) {
      Index cell;
      int64_t rest = number;
      for (int a = 0; a < N; ++a) {
        cell[a] = rest % parent.shape[a];
        rest /= parent.shape[a];
      }
      const Table table = OpenCell(parent, cell);
      const int64_t width = table.shape[0];
      for (int corner = 0; corner < 1 << N; ++corner) {
        int64_t from = 0, to = 0;
        SN_UNROLL
        for (int a = 0; a < N; ++a) {
          from += (cell[a] + (corner >> a & 1)) * parent.stride[a];
          to += (corner >> a & 1) * width * table.stride[a];
        }
        Copy(parent.values + from, table.values + to);
      }
      for (int64_t step = width / 2; step > 0; step /= 2) {
        Average<N - 1>(table, step, table.values, 0, 0, width);
      }
      if (table.node.nested) FillCells(table, 0, CellCount(table));
    }
  }

  const PiecewiseLinear& map_;
  const int m_;
  const BrickPlan& plan_;
  Bricks& bricks_;
  std::vector<double> scratch_;
};

}  // namespace

double LatticeFactor(const Lattice& lattice, int axis) {
  const double width = lattice.box.upper[axis] - lattice.box.lower[axis];
  const double factor = lattice.cells[axis] / width;
  if (factor * width >= lattice.cells[axis]) return factor;
  return std::nextafter(factor, std::numeric_limits<double>::infinity());
}

absl::Status TooFine() {
  return absl::InvalidArgumentError("the mesh is finer than float64 can hold");
}

absl::Status CheckLattice(const Lattice& lattice, int deepest) {
  const size_t n = lattice.cells.size();
  if (lattice.box.lower.size() != n || lattice.box.upper.size() != n) {
    return absl::InvalidArgumentError("the lattice and its box differ in dimension");
  }
  if (deepest < 0 || deepest > kMaxLevel) return TooFine();
  for (size_t a = 0; a < n; ++a) {
    const double factor = LatticeFactor(lattice, a);
    if (!(factor >= std::numeric_limits<double>::min())) {
      return absl::InvalidArgumentError("a range is reversed, or wider than float64 can hold");
    }
    if (!std::isfinite(factor * PowerOfTwo(deepest + 4))) return TooFine();
    if (!lattice.graded(a)) continue;
    const std::vector<double>& knots = lattice.knots[a];
    if (knots.size() - 1 != lattice.cells[a] || knots.front() != lattice.box.lower[a] ||
        knots.back() != lattice.box.upper[a] ||
        std::ranges::adjacent_find(knots, std::not_fn(std::less())) != knots.end()) {
      return absl::InvalidArgumentError("the knots do not rise from one face to the other");
    }
    for (uint32_t cell = 0; cell < lattice.cells[a]; ++cell) {
      if (!std::isfinite(PowerOfTwo(deepest + 4) / lattice.Width(a, cell))) return TooFine();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Bricks> BuildBricks(const PiecewiseLinear& map, const Lattice& lattice,
                                   const Interrupt& interrupt) {
  SN_ASSIGN_OR_RETURN(const BrickPlan plan, PlanBricks(map.mesh, lattice, map.outputs));
  Bricks bricks{.lattice = lattice, .level = plan.top.level, .deepest = plan.deepest};
  WithDimension(map.mesh.dimension, [&](auto n) { Filler<n>(map, plan, bricks).Run(interrupt); });
  SN_RETURN_IF_ERROR(Poll(interrupt));
  bricks.directory.reserve(plan.nodes.size());
  for (const Node& node : plan.nodes) {
    const uint32_t offset = node.nested ? node.children : node.table * map.outputs;
    bricks.directory.push_back(Brick::Of(node.nested, node.level, node.depth, offset));
  }
  return bricks;
}

bool IsSafe(const Bricks& bricks, int outputs) {
  if (!CheckLattice(bricks.lattice, bricks.deepest).ok()) return false;
  if (bricks.level < 0 || bricks.level > bricks.deepest) return false;
  const bool flat = bricks.directory.empty();
  double top = flat ? outputs : 1;
  for (const uint32_t cells : bricks.lattice.cells) top *= cells * PowerOfTwo(bricks.level) + flat;
  if (top >= 0x1p32 || top > (flat ? bricks.values.size() : bricks.directory.size())) return false;
  for (size_t b = 0; b < bricks.directory.size(); ++b) {
    const Brick brick = bricks.directory[b];
    const bool nested = brick.nested();
    double size = nested ? 1 : outputs;
    for (size_t a = 0; a < bricks.lattice.cells.size(); ++a) size *= brick.width() + !nested;
    if (brick.offset() + size > (nested ? bricks.directory.size() : bricks.values.size())) {
      return false;
    }
    if (nested && brick.offset() <= b) return false;
  }
  return true;
}

}  // namespace simplexnet
