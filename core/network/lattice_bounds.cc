#include "core/network/lattice_bounds.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "core/mesh/unroll.h"
#include "core/network/frame.h"
#include "core/network/norm_bound.h"
#include "core/numeric/rounding.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Range = tbb::blocked_range<size_t>;

// How far the lattice coordinate that is computed for a point may lie from the one, t, that has its
// barycentric coordinates. ToReal rounds four times, once relative to the start of the axis or of
// the graded cell too, and the way back takes five more. On a graded axis, both lie in one cell.
class Drift {
 public:
  explicit Drift(const Lattice& lattice) : lattice_(lattice) {
    for (size_t a = 0; a < lattice.cells.size(); ++a) {
      const double factor = LatticeFactor(lattice, a);
      even_[a] = {factor, kRoundoff * std::abs(lattice.box.lower[a]) * factor};
    }
  }

  struct Cell {
    double factor = 0;  // Lattice units in a real one.
    double at_zero = 0;

    double At(double t) const { return at_zero + 9 * kRoundoff * t; }
  };
  // For the cell that holds lattice coordinate t.
  Cell In(int axis, double t) const {
    if (!lattice_.graded(axis)) return even_[axis];
    const double factor = 1 / lattice_.Width(axis, t);
    return {factor,
            kRoundoff * (std::abs(lattice_.knots[axis][lattice_.CellOf(axis, t)]) * factor)};
  }

 private:
  const Lattice& lattice_;
  std::array<Cell, kMaxDimension> even_;
};

// Bisection orders a simplex as a path with one step along each axis, of length `side` or half
// that. Step i ends at corner i + 1. It starts midway between corner i and corner from[i], which
// is i or 0. So a difference of values along a step gives a partial derivative.
template <int N>
struct Path {
  Path(const Complex& mesh, const double* vertices, size_t simplex, const Drift& drift) {
    std::array<const double*, N + 1> t;
    SN_UNROLL
    for (int i = 0; i <= N; ++i)
      t[i] = vertices + size_t{mesh.simplices[simplex * (N + 1) + i]} * N;
    std::array<double, N> reach;
    std::array<Drift::Cell, N> cells;
    SN_UNROLL
    for (int a = 0; a < N; ++a) {
      cells[a] = drift.In(a, (t[0][a] + t[N][a]) / 2);  // That point is inside the cube.
      factors += cells[a].factor;
    }
    SN_UNROLL
    for (int i = 0; i < N; ++i) {
      int axes = 0;
      SN_UNROLL
      for (int a = 0; a < N; ++a) axes += t[i + 1][a] != t[i][a];
      from[i] = i * (axes == 1);
      std::array<double, N> step;
      double length = 0, longest = 0;
      SN_UNROLL
      for (int a = 0; a < N; ++a) {
        step[a] = std::abs(t[i + 1][a] - (t[i][a] + t[from[i]][a]) / 2);
        length += step[a];
        longest = std::max(longest, step[a]);
      }
      ordered &= longest == length && length > 0;
      if (i == 0) {
        side = length;
        SN_UNROLL
        for (int a = 0; a < N; ++a) reach[a] = cells[a].At(t[0][a] + side);
      }
      const double inverse = 1 / length;
      moved[i] = per_unit[i] = 0;
      SN_UNROLL
      for (int a = 0; a < N; ++a) {
        moved[i] += step[a] * inverse * reach[a] * inverse;
        per_unit[i] += step[a] * inverse * cells[a].factor * inverse;
      }
      total_moved += moved[i];
    }
  }

  std::array<int, N> from;
  std::array<double, N> moved;     // The drift along each step, as a fraction of the step.
  std::array<double, N> per_unit;  // Steps in a real unit of length.
  double side = 0, total_moved = 0, factors = 0;
  bool ordered = true;
};

struct OutputError {
  double drift = 0;       // From evaluating at a slightly wrong place.
  double arithmetic = 0;  // From the averages in the table, one a level, and from the blend.

  void Include(const OutputError& other) {
    drift = std::max(drift, other.drift);
    arithmetic = std::max(arithmetic, other.arithmetic);
  }
  double total() const { return Inflate(drift + arithmetic); }
};

// Also gives the output's derivative along each step, up to sign.
template <int N>
OutputError BoundOutput(const PiecewiseLinear& map, size_t simplex, int output, const Path<N>& path,
                        int deepest, double* slopes) {
  std::array<double, N + 1> v;
  double size = 0, variation = 0, drift = 0;
  SN_UNROLL
  for (int i = 0; i <= N; ++i) {
    v[i] = map.values[size_t{map.mesh.simplices[simplex * (N + 1) + i]} * map.outputs + output];
    size = std::max(size, std::abs(v[i]));
  }
  SN_UNROLL
  for (int i = 0; i < N; ++i) {
    const double first = v[i + 1] - v[i], second = v[i + 1] - v[path.from[i]];
    const double rise = (first + second) / 2;
    const double most = std::abs(rise) + kRoundoff * (std::abs(first) + std::abs(second));
    slopes[i] = rise * path.per_unit[i];
    variation += most;
    drift += most * path.moved[i];
  }
  const double roundings = 1 + deepest - LevelOf(path.side);
  return {drift, kRoundoff * roundings * size + 2 * (N + 1) * kRoundoff * variation};
}

// For a simplex so small that rounding its vertices changes its shape. False if it is flat.
bool BoundRealSlope(const PiecewiseLinear& map, size_t simplex, const Lattice& lattice,
                    NormBound& lipschitz) {
  const int n = map.mesh.dimension;
  std::array<std::array<double, kMaxDimension>, kMaxCorners> real{};
  Corners corners = CornersOf(map.mesh, simplex);
  for (int i = 0; i <= n; ++i) {
    for (int a = 0; a < n; ++a) real[i][a] = lattice.ToReal(a, corners[i][a]);
    corners[i] = real[i].data();
  }
  const std::optional<Frame> frame = Frame::Of(corners, n);
  if (frame) frame->BoundSlope(ValuesOf(map, simplex), map.outputs, lipschitz);
  return frame.has_value();
}

struct Maxima {
  std::array<OutputError, kMaxOutputs> errors;
  NormBound lipschitz;
  bool ordered = true, solid = true;
};

template <int N>
Maxima Scan(const PiecewiseLinear& map, const Bricks& bricks, const Range& range, Maxima maxima) {
  const Drift drift(bricks.lattice);
  const int m = map.outputs;
  std::array<double, kMaxOutputs * N> jacobian;
  for (size_t s = range.begin(); s < range.end(); ++s) {
    const Path<N> path(map.mesh, map.mesh.vertices.data(), s, drift);
    maxima.ordered &= path.ordered;
    double drifts = 0;
    for (int o = 0; o < m; ++o) {
      const OutputError error = BoundOutput<N>(map, s, o, path, bricks.deepest, &jacobian[o * N]);
      maxima.errors[o].Include(error);
      drifts += error.drift;
    }
    // Rounding the vertices changes each lattice slope by under 4 drift / side, to first order.
    if (path.total_moved <= 0x1p-18) {
      maxima.lipschitz.Include(jacobian.data(), m, N, 5 * drifts / path.side * path.factors);
    } else {
      maxima.solid &= BoundRealSlope(map, s, bricks.lattice, maxima.lipschitz);
    }
  }
  return maxima;
}

// MoveToBox has checked that no coarser coordinate has the same image as the true one.
double ToLattice(const Bricks& bricks, const Drift& drift, int axis, double x) {
  const double near = bricks.lattice.ToLattice(axis, x);
  const double reach =
      2 * std::max(drift.In(axis, near).At(near), drift.In(axis, near - 1).At(near));
  for (int level = 0; level <= bricks.deepest; ++level) {
    const double scale = PowerOfTwo(level), last = (near + reach) * scale;
    auto i =
        static_cast<int64_t>(std::min(last, std::min(0x1p52, bricks.lattice.cells[axis] * scale)));
    for (; i >= 0 && i >= (near - reach) * scale; --i) {
      if (bricks.lattice.ToReal(axis, i / scale) == x) return i / scale;
    }
  }
  return near;
}

}  // namespace

absl::StatusOr<EvaluatorBounds> BoundLattice(const PiecewiseLinear& map, const Bricks& bricks,
                                             const Interrupt& interrupt) {
  const Maxima maxima = tbb::parallel_reduce(
      Range(0, map.mesh.simplex_count(), 4096), Maxima(),
      [&](const Range& range, const Maxima& so_far) {
        if (!Poll(interrupt).ok()) return so_far;
        return WithDimension(map.mesh.dimension,
                             [&](auto n) { return Scan<n>(map, bricks, range, so_far); });
      },
      [](Maxima a, const Maxima& b) {
        for (int o = 0; o < kMaxOutputs; ++o) a.errors[o].Include(b.errors[o]);
        a.lipschitz.Include(b.lipschitz);
        a.ordered &= b.ordered;
        a.solid &= b.solid;
        return a;
      },
      tbb::simple_partitioner());
  SN_RETURN_IF_ERROR(Poll(interrupt));
  if (!maxima.ordered) return absl::InvalidArgumentError("the mesh is not a bisected grid");
  if (!maxima.solid) return TooFine();
  EvaluatorBounds bounds{.lipschitz = maxima.lipschitz.value()};
  for (int o = 0; o < map.outputs; ++o) bounds.rounding.push_back(maxima.errors[o].total());
  return bounds;
}

absl::Status MoveToBox(Complex& mesh, const Bricks& bricks) {
  const Lattice& lattice = bricks.lattice;
  const Drift drift(lattice);
  const int n = mesh.dimension;
  bool crowded = lattice.graded();
  for (int a = 0; a < n; ++a)
    crowded |= 4 * drift.In(a, 0).At(lattice.cells[a]) > PowerOfTwo(-bricks.deepest);
  std::atomic<bool> merged = false;
  tbb::parallel_for(Range(0, mesh.vertex_count(), 8192), [&](const Range& range) {
    for (size_t v = range.begin(); v < range.end(); ++v) {
      for (int a = 0; a < n; ++a) {
        const double t = mesh.vertices[v * n + a], x = lattice.ToReal(a, t);
        mesh.vertices[v * n + a] = x;
        if (!crowded) continue;
        const double gap = PowerOfTwo(-LevelOf(t));
        if ((t > 0 && lattice.ToReal(a, t - gap) == x) ||
            (t < lattice.cells[a] && lattice.ToReal(a, t + gap) == x)) {
          merged = true;
        }
      }
    }
  });
  return merged ? TooFine() : absl::OkStatus();
}

std::vector<double> BoundLatticeLocally(const PiecewiseLinear& map, const Bricks& bricks,
                                        const std::vector<double>& rounding) {
  const Complex& mesh = map.mesh;
  const Drift drift(bricks.lattice);
  const int n = mesh.dimension, m = map.outputs;
  std::vector<double> t(mesh.vertices.size());
  tbb::parallel_for(Range(0, t.size(), 4096), [&](const Range& range) {
    for (size_t i = range.begin(); i < range.end(); ++i) {
      t[i] = ToLattice(bricks, drift, i % n, mesh.vertices[i]);
    }
  });

  // Some corner has weight at least 1 / (n + 1). While the drift changes that weight by less, the
  // point stays in the corner's star.
  std::vector<OutputError> stars(map.values.size());
  WithDimension(n, [&](auto dimension) {
    for (size_t s = 0; s < mesh.simplex_count(); ++s) {
      const Path<dimension> path(mesh, t.data(), s, drift);
      for (int o = 0; o < m; ++o) {
        std::array<double, dimension> slopes;
        OutputError error = BoundOutput<dimension>(map, s, o, path, bricks.deepest, slopes.data());
        if (Inflate(path.total_moved) * (n + 1) >= 1) error.drift = HUGE_VAL;
        for (const size_t v : mesh.simplex(s)) stars[v * m + o].Include(error);
      }
    }
  });
  std::vector<double> local(stars.size());
  for (size_t i = 0; i < local.size(); ++i) {
    local[i] = (n + 1) * std::min(stars[i].total(), rounding[i % m]);
  }
  return local;
}

}  // namespace simplexnet
