#include "core/network/brick_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "core/network/bricks.h"
#include "core/numeric/rounding.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// A vertex at the middle of a cube. No other vertex of that level lies in the closed cube before
// it does, so these alone say how fine a table must be.
struct Center {
  VertexId vertex;
  uint32_t level;
  uint32_t cell = 0;  // In the grid that was last counted.
};

struct Census {
  uint32_t centers = 0, deepest = 0;
};

// The cells of the top grid or of a nested brick.
struct Grid {
  int level = 0;
  std::array<uint64_t, kMaxDimension> shape{};
  uint64_t mask = ~uint64_t{0};
  double cells = 1, corners = 1;
};

class Planner {
 public:
  Planner(const Complex& mesh, const Lattice& lattice, int outputs)
      : mesh_(mesh), lattice_(lattice), n_(mesh.dimension), outputs_(outputs) {
    for (int depth = 0; depth <= Brick::kMaxDepth; ++depth) {
      table_size_[depth] = Cube(0, depth).corners;
    }
    allowance_ = std::max<double>(table_size_[1], 4 << n_);
  }

  absl::StatusOr<BrickPlan> Run() && {
    SN_RETURN_IF_ERROR(FindCenters());
    const double vertices = mesh_.vertex_count(), flat = Top(plan_.deepest).corners;
    // One table saves a look-up, which is worth some memory, and more while it stays in cache.
    const double cached = std::min(32 * vertices, 0x1p16 / outputs_);
    if (flat > std::max(2 * vertices, cached)) {
      const auto [level, cost] = ChooseLevel();
      if (flat > 1.5 * cost) plan_.top = Nest(Top(level), centers_);
    }
    if (!plan_.top.nested) {
      plan_.top.level = plan_.deepest;
      plan_.entries = flat;
    }
    if (std::max(plan_.entries, plan_.scratch_entries) * outputs_ >= 0x1p32) {
      return absl::ResourceExhaustedError("the network's tables would pass 32 GiB");
    }
    return std::move(plan_);
  }

 private:
  absl::Status FindCenters() {
    for (VertexId v = 0; v < mesh_.vertex_count(); ++v) {
      int coarsest = std::numeric_limits<int>::max(), finest = 0;
      double largest = 0;
      for (int a = 0; a < n_; ++a) {
        const double t = mesh_.vertices[size_t{v} * n_ + a];
        if (!(t >= 0 && t <= lattice_.cells[a])) {
          return absl::InvalidArgumentError("a vertex lies outside the lattice");
        }
        coarsest = std::min(coarsest, LevelOf(t));
        finest = std::max(finest, LevelOf(t));
        largest = std::max(largest, t);
      }
      if (finest > kMaxLevel || largest * PowerOfTwo(finest) >= 0x1p51) return TooFine();
      plan_.deepest = std::max(plan_.deepest, finest);
      if (finest > 0 && coarsest == finest) centers_.push_back({v, static_cast<uint32_t>(finest)});
    }
    return CheckLattice(lattice_, plan_.deepest);
  }

  Grid Top(int level) const {
    Grid grid{.level = level};
    for (int a = 0; a < n_; ++a) {
      const double width = lattice_.cells[a] * PowerOfTwo(level);
      grid.shape[a] = std::min(width, 0x1p62);
      grid.cells *= width;
      grid.corners *= width + 1;
    }
    return grid;
  }

  Grid Cube(int level, int depth) const {
    Grid grid{.level = level, .mask = (uint64_t{1} << depth) - 1};
    for (int a = 0; a < n_; ++a) {
      grid.shape[a] = grid.mask + 1;
      grid.cells *= grid.mask + 1;
      grid.corners *= grid.mask + 2;
    }
    return grid;
  }

  std::vector<Census> Count(const Grid& grid, std::span<Center> centers) const {
    std::vector<Census> census(grid.cells, {.deepest = static_cast<uint32_t>(grid.level)});
    const double scale = PowerOfTwo(grid.level);
    for (Center& center : centers) {
      if (center.level <= grid.level) continue;
      const std::span<const double> t = mesh_.vertex(center.vertex);
      uint64_t cell = 0;
      for (int a = n_ - 1; a >= 0; --a) {
        cell = cell * grid.shape[a] + (static_cast<int64_t>(t[a] * scale) & grid.mask);
      }
      center.cell = cell;
      ++census[cell].centers;
      census[cell].deepest = std::max(census[cell].deepest, center.level);
    }
    return census;
  }

  bool FitsOneTable(const Census& cell, int level) const {
    const int depth = cell.deepest - level;
    return depth <= 1 ||
           (depth <= Brick::kMaxDepth && table_size_[depth] <= allowance_ * cell.centers + 64);
  }

  // The best level for the top grid, and about how many entries it costs.
  std::pair<int, double> ChooseLevel() {
    const double vertices = mesh_.vertex_count();
    const double most_cells = std::max(vertices / 4, std::min(2 * vertices, 0x1p14));
    int level = 0;
    while (level < plan_.deepest && Top(level + 1).cells <= most_cells) ++level;
    double best = Cost(level);
    for (; level > 0; --level) {
      const double coarser = Cost(level - 1);
      if (coarser >= best) break;
      best = coarser;
    }
    return {level, best};
  }

  double Cost(int level) {
    const Grid grid = Top(level);
    double entries = grid.cells / outputs_, nested = 0;
    for (const Census& cell : Count(grid, centers_)) {
      const bool fits = FitsOneTable(cell, level);
      entries += fits ? table_size_[cell.deepest - level] : allowance_ * cell.centers;
      nested += !fits;
    }
    // Points in nested bricks leave the vector path.
    return entries * (1 + 16 * nested / grid.cells);
  }

  static uint32_t Reserve(double& total, double count) {
    const double first = std::min(total, 0x1p32 - 1);
    total += count;
    return first;
  }

  BrickPlan::Node Nest(const Grid& grid, std::span<Center> centers) {
    const std::vector<Census> census = Count(grid, centers);
    const uint32_t first = plan_.nodes.size();
    plan_.nodes.resize(first + census.size());
    for (size_t c = 0; c < census.size(); ++c) {
      if (!FitsOneTable(census[c], grid.level)) continue;
      const int depth = census[c].deepest - grid.level;
      plan_.nodes[first + c] = {.table = Reserve(plan_.entries, table_size_[depth]),
                                .level = static_cast<uint16_t>(census[c].deepest),
                                .depth = static_cast<uint8_t>(depth)};
    }
    const auto end = std::partition(centers.begin(), centers.end(), [&](const Center& center) {
      return center.level > grid.level && !FitsOneTable(census[center.cell], grid.level);
    });
    std::sort(centers.begin(), end,
              [](const Center& a, const Center& b) { return a.cell < b.cell; });
    for (auto next = centers.begin(); next != end;) {
      const uint32_t cell = next->cell, count = census[cell].centers;
      const int most = std::min<int>(Brick::kMaxDepth, census[cell].deepest - grid.level);
      const int depth = std::clamp(static_cast<int>(std::bit_width(count / 4)) / n_, 1, most);
      const BrickPlan::Node child = Nest(Cube(grid.level + depth, depth), {next, count});
      plan_.nodes[first + cell] = child;
      plan_.nodes[first + cell].depth = depth;
      next += count;
    }
    return {.table = Reserve(plan_.scratch_entries, grid.corners),
            .children = first,
            .level = static_cast<uint16_t>(grid.level),
            .nested = true};
  }

  const Complex& mesh_;
  const Lattice& lattice_;
  const int n_, outputs_;
  std::array<double, Brick::kMaxDepth + 1> table_size_{};
  double allowance_;  // The entries that a table may spend on each center.
  std::vector<Center> centers_;
  BrickPlan plan_;
};

}  // namespace

absl::StatusOr<BrickPlan> PlanBricks(const Complex& mesh, const Lattice& lattice, int outputs) {
  return Planner(mesh, lattice, outputs).Run();
}

}  // namespace simplexnet
