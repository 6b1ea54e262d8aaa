#include "core/methods/compact/error_model.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace simplexnet::compact {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Calls body.operator()<N, M>(), so that the inner loops have fixed lengths.
template <typename Body>
auto WithSizes(const Mesh& mesh, Body body) {
  const auto call = [&]<int N>() {
    return mesh.outputs == 1 ? body.template operator()<N, 1>() : body.template operator()<N, 0>();
  };
  if (mesh.dimension == 1) return call.template operator()<1>();
  return mesh.dimension == 2 ? call.template operator()<2>() : call.template operator()<3>();
}

// The cubics of several outputs on some edges, projected on the direction in which they bulge.
template <size_t Count, int M>
std::array<EdgeCubic, Count> Project(const std::vector<EdgeCubic>& cubics, const int* edges,
                                     int m) {
  std::array<EdgeCubic, Count> projected;
  if constexpr (M == 1) {
    for (size_t e = 0; e < Count; ++e) projected[e] = cubics[edges[e]];
    return projected;
  }
  for (int j = 0; j < m; ++j) {
    double direction = 0;
    for (size_t e = 0; e < Count; ++e) direction += cubics[edges[e] * m + j].bulge;
    for (size_t e = 0; e < Count; ++e) {
      const EdgeCubic& cubic = cubics[edges[e] * m + j];
      projected[e].slope += direction * cubic.slope;
      projected[e].bulge += direction * cubic.bulge;
      projected[e].twist += direction * cubic.twist;
    }
  }
  return projected;
}

}  // namespace

void ErrorModel::Bind(const Mesh& mesh, std::span<const Cell* const> cells,
                      const std::vector<bool>& moving) {
  mesh_ = &mesh;
  patch_.Assign(mesh, cells, moving);
  const size_t n = mesh.dimension, m = mesh.outputs, probes = patch_.probes.size();
  points_.resize(probes * n);
  f_.resize(probes * m);
  slopes_.resize(probes * m * n);
  residuals_.resize(probes * m);
  squares_.resize(probes * m / workspace_.residual.group());
  pulls_.resize(squares_.size());
  network_.resize(patch_.vertices.size() * m);
  third_points_.resize(patch_.edges.size() * 2 * n);
  third_f_.resize(patch_.edges.size() * 2 * m);
  cubics_.resize(patch_.edges.size() * m);
}

template <int N, int M>
void ErrorModel::PlaceOnEdges() {
  const int m = M ? M : mesh_->outputs, count = static_cast<int>(patch_.edges.size());
  const Residual& residual = workspace_.residual;
  for (int e = 0; e < count; ++e) {
    for (int k = 0; k < N; ++k) {
      const double from = points_[patch_.edges[e].from * N + k];
      const double to = points_[patch_.edges[e].to * N + k];
      third_points_[2 * e * N + k] = from + (to - from) * (1.0 / 3);
      third_points_[(2 * e + 1) * N + k] = to - (to - from) * (1.0 / 3);
    }
  }
  workspace_.Sample(third_points_, third_f_);
  for (int e = 0; e < count; ++e) {
    const Patch::Edge& edge = patch_.edges[e];
    for (int j = 0; j < m; ++j) {
      const double from = network_[edge.from * m + j], to = network_[edge.to * m + j];
      const double third = (to - from) * (1.0 / 3);
      cubics_[e * m + j] = EdgeCubic::Through(
          residuals_[edge.from * m + j], residual(&third_f_[2 * e * m], j, from + third),
          residual(&third_f_[(2 * e + 1) * m], j, to - third), residuals_[edge.to * m + j]);
    }
    if (edge.probe < 0) continue;
    const auto peaks = Project<1, M>(cubics_, &e, m)[0].Peaks();
    for (int i = 0; i < 2; ++i) patch_.probes[edge.probe + i].weights = {1 - peaks[i], peaks[i]};
  }
}

template <int K, int M>
void ErrorModel::PlaceOnFace(const Patch::Face& face) {
  patch_.probes[face.probe].weights =
      FacePeak<K>(Project<EdgeCount(K), M>(cubics_, face.edges.data(), mesh_->outputs));
}

template <int N, int M>
void ErrorModel::PlaceProbes() {
  const int m = M ? M : mesh_->outputs;
  const int vertices = static_cast<int>(patch_.vertices.size());
  const int probes = static_cast<int>(patch_.probes.size());
  const Residual& residual = workspace_.residual;
  const auto sample = [&](int first, int count) {
    workspace_.Sample(std::span(points_).subspan(first * N, count * N),
                      std::span(f_).subspan(first * m, count * m),
                      std::span(slopes_).subspan(first * m * N, count * m * N));
  };
  for (int v = 0; v < vertices; ++v) {
    std::copy_n(mesh_->vertices[patch_.vertices[v]].x.begin(), N, &points_[v * N]);
  }
  sample(0, vertices);
  for (int v = 0; v < vertices; ++v) {
    for (int j = 0; j < m; ++j) {
      network_[v * m + j] = f_[v * m + j] + mesh_->offsets[patch_.vertices[v] * m + j];
      const double r = residual(&f_[v * m], j, network_[v * m + j]);
      residuals_[v * m + j] = std::isfinite(r) ? r : kInfinity;
    }
  }
  PlaceOnEdges<N, M>();
  for (const Patch::Face& face : patch_.triangles) PlaceOnFace<2, M>(face);
  for (const Patch::Face& face : patch_.tetrahedra) PlaceOnFace<3, M>(face);

  const auto blend = [](const Probe& probe, const double* values, int stride) {
    const double base = values[probe.corners[0] * stride];
    double sum = 0;
#pragma GCC unroll 3
    for (int i = 1; i <= N; ++i)
      sum += probe.weights[i] * (values[probe.corners[i] * stride] - base);
    return base + sum;
  };
  for (int p = vertices; p < probes; ++p) {
#pragma GCC unroll 3
    for (int k = 0; k < N; ++k) points_[p * N + k] = blend(patch_.probes[p], &points_[k], N);
  }
  sample(vertices, probes - vertices);
  workspace_.BlankOutside(std::span(points_).subspan(vertices * N),
                          std::span(f_).subspan(vertices * m));
  for (int p = vertices; p < probes; ++p) {
    for (int j = 0; j < m; ++j) {
      const double r = residual(&f_[p * m], j, blend(patch_.probes[p], &network_[j], m));
      residuals_[p * m + j] = std::isnan(r) ? 0 : r;  // Past a slanted wall or a cut.
    }
  }
}

template <int M>
Score ErrorModel::Weigh(int power) {
  const int m = M ? M : mesh_->outputs, group = M ? M : workspace_.residual.group();
  const int groups = m / group, terms = static_cast<int>(squares_.size());
  double largest = 1e-18;
  for (int t = 0; t < terms; ++t) {
    double square = 0;
    for (int j = t * group; j < (t + 1) * group; ++j) square += residuals_[j] * residuals_[j];
    squares_[t] = patch_.probes[t / groups].importance > 0 ? square : 0;
    largest = std::max(largest, squares_[t]);
  }
  if (largest == kInfinity) return {kInfinity, kInfinity, kInfinity};
  // Terms under 1e-7 of the largest are dropped, which also keeps subnormal numbers out.
  double cutoff = 1e-7;
  for (int p = power; p > 2; p /= 2) cutoff = std::sqrt(cutoff);
  const double scale = 1 / largest;
  for (int t = 0; t < terms; ++t) {
    const double ratio = squares_[t] * scale;
    pulls_[t] = ratio > cutoff ? ratio : 0;
  }
  for (int p = power; p > 2; p /= 2) {
    for (double& pull : pulls_) pull *= pull;
  }
  double sum = 1e-18, moment = 0;
  for (int t = 0; t < terms; ++t) {
    pulls_[t] *= patch_.probes[t / groups].importance;
    sum += pulls_[t];
    moment += pulls_[t] * squares_[t];
  }
  total_pull_ = sum;
  double root = sum;
  for (int p = power; p > 1; p /= 2) root = std::sqrt(root);
  const double worst = std::sqrt(largest);
  return {worst, worst * root, std::sqrt(moment / sum)};
}

Score ErrorModel::Evaluate(int power) {
  return WithSizes(*mesh_, [&]<int N, int M>() {
    PlaceProbes<N, M>();
    return Weigh<M>(power);
  });
}

template <int N, int M>
void ErrorModel::Accumulate(std::vector<double>& gradient) const {
  const Residual& residual = workspace_.residual;
  const int m = M ? M : mesh_->outputs, group = M ? M : residual.group(), stride = N + m;
  const int vertices = static_cast<int>(patch_.vertices.size());
  gradient.assign(vertices * stride, 0);
  for (int t = 0; t < pulls_.size(); ++t) {
    if (pulls_[t] == 0) continue;
    const int p = t * group / m;
    const Probe& probe = patch_.probes[p];
    const double* f = &f_[p * m];
    for (int j = t * group - p * m, end = j + group; j < end; ++j) {
      // r = (f(x) - sum l_i (f(v_i) + offset_i)) / radius(x) - centre, at x = sum l_i v_i.
      const double r = residuals_[p * m + j];
      const double pull = pulls_[t] * r / (squares_[t] * total_pull_ * residual.Radius(f, j));
      std::array<double, N> slope;
      for (int k = 0; k < N; ++k) slope[k] = slopes_[(p * m + j) * N + k];
      for (int other = 0; residual.relative() && other < m; ++other) {
        const double widening = (r + residual.centre()) * residual.RadiusSlope(f, j, other);
        for (int k = 0; k < N; ++k) slope[k] -= widening * slopes_[(p * m + other) * N + k];
      }
#pragma GCC unroll 4
      for (int i = 0; i <= N; ++i) {
        const int v = probe.corners[i];
        const double share = pull * probe.weights[i];
#pragma GCC unroll 3
        for (int k = 0; k < N; ++k) {
          gradient[v * stride + k] += share * (slope[k] - slopes_[(v * m + j) * N + k]);
        }
        gradient[v * stride + N + j] -= share;
      }
    }
  }
}

void ErrorModel::Gradient(std::vector<double>& gradient) {
  // A root has no finite slope at 0, where its vertices lie on a wall or belong anyway.
  for (double& slope : slopes_) slope = std::isfinite(slope) ? slope : 0;
  WithSizes(*mesh_, [&]<int N, int M>() { Accumulate<N, M>(gradient); });
}

double ErrorModel::Describe(int index, int power, Cell& cell) const {
  const int n = mesh_->dimension, m = mesh_->outputs, groups = m / workspace_.residual.group();
  const std::span<const int> probes = patch_.ProbesOf(index);
  double largest = 0, energy = 0, deepest = -1;
  const Probe* peak = nullptr;
  for (const int p : probes) {
    const Probe& probe = patch_.probes[p];
    for (int t = p * groups; t < (p + 1) * groups; ++t) {
      largest = std::max(largest, squares_[t]);
      energy += probe.share * Raise(squares_[t], power / 2);
    }
    if (p < patch_.vertices.size()) continue;
    double depth = 0;  // Of f below its own chord, whatever the offsets.
    for (int j = 0; j < m; ++j) {
      double r = residuals_[p * m + j];
      for (int i = 0; i <= n; ++i) r -= probe.weights[i] * residuals_[probe.corners[i] * m + j];
      depth += r * r;
    }
    if (depth > deepest || peak == nullptr) deepest = depth, peak = &probe;
  }
  cell.error = std::sqrt(largest);
  cell.peak = {};
  for (int i = 0; i <= n; ++i) {
    for (int k = 0; k <= n; ++k) {
      if (peak->corners[k] == probes[i]) cell.peak[i] += peak->weights[k];
    }
  }
  return energy;
}

}  // namespace simplexnet::compact
