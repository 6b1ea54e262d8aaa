#include "core/network/mesh_evaluator.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "absl/strings/str_cat.h"
#include "core/mesh/unroll.h"
#include "core/network/huge_pages.h"
#include "core/network/mesh_boundary.h"
#include "core/network/mesh_kernel.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// The value is v0 + sum of l_i (v_i - v0). Each term is off by the error of l_i and n + 1
// roundings, and the last sum rounds once more.
double BoundRounding(const Frame& frame, const Corners& values, int output) {
  double size = std::abs(values[0][output]), variation = 0;
  for (int i = 1; i <= frame.n; ++i) {
    size = std::max(size, std::abs(values[i][output]));
    variation += std::abs(values[i][output] - values[0][output]);
  }
  return Inflate((frame.error + (frame.n + 1) * kRoundoff) * variation + kRoundoff * size);
}

struct Maxima {
  std::array<double, kMaxOutputs> rounding{};
  NormBound lipschitz;
  size_t first_flat = std::numeric_limits<size_t>::max();
};

Maxima FillFrames(const PiecewiseLinear& map, std::vector<double>& frames,
                  const Interrupt& interrupt) {
  using Range = tbb::blocked_range<size_t>;
  const int n = map.mesh.dimension, m = map.outputs;
  AssignOnHugePages(frames, map.mesh.simplices.size() * n,
                    std::numeric_limits<double>::quiet_NaN());
  const auto scan = [&](const Range& range, Maxima maxima) {
    if (!Poll(interrupt).ok()) return maxima;
    for (size_t s = range.begin(); s < range.end(); ++s) {
      const Corners corners = CornersOf(map.mesh, s), values = ValuesOf(map, s);
      const std::optional<Frame> frame = Frame::Of(corners, n);
      if (!frame) {
        maxima.first_flat = std::min(maxima.first_flat, s);
        continue;
      }
      double* inverse = std::copy_n(corners[0], n, &frames[s * n * (n + 1)]);
      if (!frame->sliver) std::copy_n(frame->inverse.begin(), n * n, inverse);
      frame->BoundSlope(values, m, maxima.lipschitz);
      for (int o = 0; o < m; ++o) {
        maxima.rounding[o] = std::max(maxima.rounding[o], BoundRounding(*frame, values, o));
      }
    }
    return maxima;
  };
  return tbb::parallel_reduce(
      Range(0, map.mesh.simplex_count(), 2048), Maxima(), scan,
      [&](Maxima a, const Maxima& b) {
        for (int o = 0; o < m; ++o) {
          a.rounding[o] = std::max(a.rounding[o], b.rounding[o]);
        }
        a.lipschitz.Include(b.lipschitz);
        a.first_flat = std::min(a.first_flat, b.first_flat);
        return a;
      },
      tbb::simple_partitioner());
}

// Settles the signs that float64 leaves open.
template <int N>
bool Holds(const Complex& mesh, SimplexId simplex, const double* point, Weights<N>& weights) {
  if (weights.surely_inside()) return true;
  if (weights.surely_outside()) return false;
  const ExactSimplex exact(CornersOf(mesh, simplex), N);
  if (exact.flat()) return false;
  const bool trusted = !std::isnan(weights.least);
  for (int i = 0; i <= N; ++i) {
    if (trusted && weights.of[i] > MeshIndex::kMargin) continue;
    weights.of[i] = exact.Weight(i, point);
    if (weights.of[i] < 0) return false;
  }
  return true;
}

// The sign of a corner's weight. A facet that lies across an axis takes only comparisons.
template <int N>
std::optional<int> WeightSign(const Corners& corners, int corner, const double* point) {
  SN_UNROLL
  for (int a = 0; a < N; ++a) {
    const double level = corners[corner == 0][a];
    bool across = true;
    SN_UNROLL
    for (int i = 1; i < N; ++i) across &= corners[i + (i >= corner)][a] == level;
    if (!across) continue;
    return point[a] == level ? 0 : (point[a] > level) == (corners[corner][a] > level) ? 1 : -1;
  }
  return QuickWeightSign(corners, N, corner, point);
}

// Settles most points on or beside a face by signs alone, stepping across the faces that they are
// beyond. The computed weights stay, since they are accurate for any point of the simplex.
template <int N>
bool SettleQuickly(const Complex& mesh, const MeshIndex& index, const double* point,
                   SimplexId& simplex, Weights<N>& weights) {
  constexpr int kMostSteps = 4 * N;  // Half way around a usual vertex.
  for (int step = 0; step < kMostSteps && weights.least >= -MeshIndex::kMargin; ++step) {
    Corners corners;
    SN_UNROLL
    for (int i = 0; i <= N; ++i)
      corners[i] = &mesh.vertices[size_t{mesh.simplices[size_t{simplex} * (N + 1) + i]} * N];
    int exit = -1;
    for (int i = 0; i <= N && exit < 0; ++i) {
      if (weights.of[i] > MeshIndex::kMargin) continue;
      const std::optional<int> sign = WeightSign<N>(corners, i, point);
      if (!sign) return false;
      if (*sign < 0) exit = i;
      if (*sign == 0 || weights.of[i] < 0) weights.of[i] = 0;
    }
    if (exit < 0) return true;
    const SimplexId across = index.neighbors[size_t{simplex} * (N + 1) + exit];
    if (across == kNoSimplex) return false;
    simplex = across;
    weights = Weights<N>(index, simplex, point);
  }
  return false;
}

// For a point that the walk left at `simplex` without being sure of it. False if it has no value.
template <int N>
bool Settle(const Complex& mesh, const MeshIndex& index, const double* point, bool clamp,
            SimplexId& simplex, Weights<N>& weights) {
  if (std::any_of(point, point + N, [](double x) { return std::isnan(x); })) return false;
  std::optional<MeshPoint> found;
  if (std::all_of(point, point + N, [](double x) { return std::isfinite(x); })) {
    const auto holds = [&](SimplexId candidate) {
      simplex = candidate;
      weights = Weights<N>(index, candidate, point);
      return Holds<N>(mesh, candidate, point, weights);
    };
    const SimplexId across = index.neighbors[size_t{simplex} * (N + 1) + weights.exit];
    if (holds(simplex) || (across != kNoSimplex && holds(across))) return true;
    if (index.Any(point, N, holds)) return true;
    found = TouchBoundary(mesh, index, point);
  }
  if (!found && clamp) found = NearestOnBoundary(mesh, index, point);
  if (!found) return false;
  simplex = found->simplex;
  std::copy_n(found->weights.begin(), N + 1, weights.of.begin());
  return true;
}

// Walks a block of points in step, without branches, so that their cache misses overlap.
template <int N>
struct Walk {
  static constexpr size_t kSize = 256;

  explicit Walk(const MeshIndex& index) : index(index) {
    const Interval* box = index.box();
    for (int a = 0; a < N; ++a) {
      lower[a] = box[a].lo;
      scale[a] = index.grid_shape[a] / (box[a].hi - box[a].lo);
      last[a] = index.grid_shape[a] - 1;
    }
  }

  void Run(const double* points, size_t count) {
    std::array<uint32_t, kSize> rows;
    std::array<SimplexId, kSize> next;
    for (size_t i = 0; i < count; ++i) {
      size_t cell = 0;
      SN_UNROLL
      for (int a = N - 1; a >= 0; --a) {
        const double u = std::max(0.0, (points[i * N + a] - lower[a]) * scale[a]);
        cell = cell * index.grid_shape[a] + static_cast<int64_t>(std::min(u, last[a]));
      }
      rows[i] = i;
      next[i] = index.hints[cell];
    }
    for (int step = 0; count > 0 && step < MeshIndex::kLongestWalk; ++step) {
      size_t walking = 0;
      for (size_t k = 0; k < count; ++k) {
        if (next[k] == kNoSimplex) continue;  // Tested here, it keeps no later load waiting.
        const uint32_t i = rows[k];
        const SimplexId simplex = simplices[i] = next[k];
        const Weights<N>& here =
            *std::construct_at(&weights[i], index, simplex, points + size_t{i} * N);
        const SimplexId across = index.neighbors[size_t{simplex} * (N + 1) + here.exit];
        rows[walking] = i;
        next[walking] = across;
        walking += here.surely_outside();
      }
      count = walking;
    }
  }

  // Settling branches too much for the cache misses of several points to overlap. GCC drops a call
  // that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] void FetchCorners(const PiecewiseLinear& map, size_t count) const {
    for (size_t i = 0; i < count; ++i) {
      if (weights[i].surely_inside()) continue;
      __builtin_prefetch(&index.neighbors[size_t{simplices[i]} * (N + 1)]);
      for (const size_t v : map.mesh.simplex(simplices[i])) {
        __builtin_prefetch(&map.mesh.vertices[v * N]);
        __builtin_prefetch(&map.values[v * map.outputs]);
      }
    }
  }

  const MeshIndex& index;
  std::array<double, N> lower, scale, last;
  std::array<SimplexId, kSize> simplices;
  std::array<Weights<N>, kSize> weights;
};

void SimplexJacobian(const PiecewiseLinear& map, const MeshIndex& index, size_t simplex,
                     double* jacobian) {
  const int n = map.mesh.dimension;
  const double* inverse = &index.frames[(simplex * (n + 1) + 1) * n];
  std::optional<Frame> sliver;
  if (std::isnan(inverse[0])) sliver = Frame::Of(CornersOf(map.mesh, simplex), n);
  if (sliver) inverse = sliver->inverse.data();
  Differentiate(inverse, ValuesOf(map, simplex), n, map.outputs, jacobian);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::OnMesh(PiecewiseLinear map,
                                                             const Interrupt& interrupt) {
  SN_RETURN_IF_ERROR(CheckShape(map));
  MeshIndex index;
  const Maxima maxima = FillFrames(map, index.frames, interrupt);
  SN_RETURN_IF_ERROR(Poll(interrupt));
  if (maxima.first_flat < map.mesh.simplex_count()) {
    return absl::InvalidArgumentError(
        absl::StrCat("simplex ", maxima.first_flat, " of the mesh is flat in float64"));
  }
  SN_RETURN_IF_ERROR(index.Complete(map.mesh, interrupt));
  EvaluatorBounds bounds{maxima.lipschitz.value(),
                         {maxima.rounding.begin(), maxima.rounding.begin() + map.outputs}};
  return std::make_unique<MeshEvaluator>(std::move(map), std::move(bounds), std::move(index));
}

MeshEvaluator::MeshEvaluator(PiecewiseLinear given, EvaluatorBounds bounds, MeshIndex index)
    : Evaluator(std::move(given), std::move(bounds)), index_(std::move(index)) {
  const auto& [mesh, outputs, values] = map();
  if (outputs > 1 || mesh.dimension > kMostKernelInputs) return;
  AssignOnHugePages(rises_, mesh.simplices.size(), 0.0);
  for (size_t s = 0, at = 0; s < mesh.simplex_count(); ++s) {
    const double base = rises_[at++] = values[mesh.simplex(s)[0]];
    for (const VertexId v : mesh.simplex(s).subspan(1)) rises_[at++] = values[v] - base;
  }
}

template <int N>
size_t MeshEvaluator::EvaluateIn(std::span<const double> points, std::span<double> values,
                                 std::span<double> jacobians, Outside outside,
                                 const Interrupt& interrupt) const {
  const Complex& mesh = map().mesh;
  const size_t m = map().outputs, count = points.size() / N;
  Walk<N> walk(index_);
  for (size_t first = 0; first < count; first += walk.kSize) {
    const size_t size = std::min(walk.kSize, count - first);
    walk.Run(&points[first * N], size);
    if (size > 1) walk.FetchCorners(map(), size);
    for (size_t i = 0; i < size; ++i) {
      const size_t row = first + i;
      SimplexId& simplex = walk.simplices[i];
      Weights<N>& weights = walk.weights[i];
      if (!weights.surely_inside() &&
          !SettleQuickly<N>(mesh, index_, &points[row * N], simplex, weights)) [[unlikely]] {
        if (!Poll(interrupt).ok()) return row;  // Settling may try every simplex.
        if (!Settle<N>(mesh, index_, &points[row * N], outside == Outside::kClamp, simplex,
                       weights)) {
          if (outside != Outside::kNan) return row;
          Blank(row, values, jacobians);
          continue;
        }
      }
      const VertexId* corners = &mesh.simplices[size_t{simplex} * (N + 1)];
      for (size_t o = 0; o < m; ++o) {
        const double* column = &map().values[o];
        const double base = column[corners[0] * m];
        double sum = weights.of[1] * (column[corners[1] * m] - base);
        SN_UNROLL
        for (int k = 2; k <= N; ++k) sum += weights.of[k] * (column[corners[k] * m] - base);
        sum += base;
        if constexpr (N == 1) {  // Rounding keeps the order within a segment, and this across them.
          const double end = column[corners[1] * m];
          sum = std::clamp(sum, std::min(base, end), std::max(base, end));
        }
        values[row * m + o] = sum;
      }
      if (!jacobians.empty()) SimplexJacobian(map(), index_, simplex, &jacobians[row * m * N]);
    }
  }
  return count;
}

size_t MeshEvaluator::EvaluateAny(std::span<const double> points, std::span<double> values,
                                  std::span<double> jacobians, Outside outside,
                                  const Interrupt& interrupt) const {
  return WithDimension(map().mesh.dimension, [&](auto n) {
    return EvaluateIn<n>(points, values, jacobians, outside, interrupt);
  });
}

size_t MeshEvaluator::EvaluateBlock(std::span<const double> points, std::span<double> values,
                                    Outside outside, const Interrupt& interrupt) const {
  std::array<uint32_t, kMeshBlock> rows;
  const size_t n = map().mesh.dimension;
  const size_t count =
      EvaluateMeshBlock(index_, rises_.data(), points.data(), values.data(), rows.data());
  if (count == 0) return kMeshBlock;
  std::array<bool, kMeshBlock> undone = {};  // The first error must be that of the first row.
  for (size_t i = 0; i < count; ++i) undone[rows[i]] = true;
  for (size_t row = 0, i = 0; i < count; i += undone[row++]) rows[i] = row;
  std::array<double, kMeshBlock * kMostKernelInputs> places;
  std::array<double, kMeshBlock> results;
  for (size_t i = 0; i < count; ++i) {
    for (size_t a = 0; a < n; ++a) places[i * n + a] = points[rows[i] * n + a];
  }
  const size_t done =
      EvaluateAny({places.data(), count * n}, {results.data(), count}, {}, outside, interrupt);
  for (size_t i = 0; i < done; ++i) values[rows[i]] = results[i];
  return done < count ? rows[done] : kMeshBlock;
}

size_t MeshEvaluator::Evaluate(std::span<const double> points, std::span<double> values,
                               std::span<double> jacobians, Outside outside,
                               const Interrupt& interrupt) const {
  const size_t n = map().mesh.dimension;
  size_t row = 0;
  for (; !rises_.empty() && jacobians.empty() && (row + kMeshBlock) * n <= points.size();
       row += kMeshBlock) {
    const size_t done =
        EvaluateBlock(points.subspan(row * n), values.subspan(row), outside, interrupt);
    if (done < kMeshBlock) return row + done;
  }
  return row +
         EvaluateAny(points.subspan(row * n), values.subspan(row), jacobians, outside, interrupt);
}

void MeshEvaluator::Nearest(std::span<double> point) const {
  std::array<double, kMaxOutputs> values;
  if (Evaluate(point, values, {}, Outside::kError) == 1) return;
  const MeshPoint nearest = NearestOnBoundary(map().mesh, index_, point.data());
  std::copy_n(nearest.place.begin(), point.size(), point.begin());
}

std::vector<double> MeshEvaluator::LocalRounding() const {
  const Complex& mesh = map().mesh;
  const int m = map().outputs;
  std::vector<double> local(map().values.size());
  for (size_t s = 0; s < mesh.simplex_count(); ++s) {
    const Frame frame = Frame::Of(CornersOf(mesh, s), mesh.dimension).value_or(Frame());
    const Corners values = ValuesOf(map(), s);
    for (int o = 0; o < m; ++o) {
      const double bound = BoundRounding(frame, values, o);
      for (const size_t v : mesh.simplex(s)) local[v * m + o] = std::max(local[v * m + o], bound);
    }
  }
  return local;
}

size_t MeshEvaluator::table_bytes() const {
  return (index_.frames.size() + rises_.size() + 2 * index_.tree.nodes.size()) * sizeof(double) +
         (index_.neighbors.size() + index_.tree.rows.size() + index_.hints.size()) *
             sizeof(SimplexId);
}

}  // namespace simplexnet
