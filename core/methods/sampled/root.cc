#include "core/methods/sampled/root.h"

#include <algorithm>
#include <cmath>

#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

constexpr int kProbes = 8;  // On each axis.
constexpr double kGoldenRatio = 0.6180339887498949;

// A point on a line of the first grid, but on no grid's vertex. It shows a wave that the grid
// steps over: sin(50 x) looks flat at every eighth of 0:1.
struct Probe {
  Coordinates share;  // Of each axis.
  int axis;
  Index index;
};

std::vector<Probe> WantProbes(BlackBox& f, const Lattice& first) {
  const int n = f.inputs();
  const Lattice unit = {f.box(), std::vector<uint32_t>(n, 1)};
  std::vector<Probe> probes;
  for (int i = 0; i < kProbes * n; ++i) {
    Probe probe = {.axis = i / kProbes};
    for (int a = 0; a < n; ++a) {
      probe.share[a] = 1.0 * (i * (a + 1) % (first.cells[a] + 1)) / first.cells[a];
    }
    probe.share[probe.axis] = std::fmod((i + 1) * kGoldenRatio, 1);
    probe.index = f.Want(unit, probe.share);
    probes.push_back(probe);
  }
  return probes;
}

// What one grid says about the cost of the mesh.
class Survey {
 public:
  Survey(const BlackBox& f, const Lattice& lattice, const Grid& grid, std::span<const Probe> probes)
      : f_(f), lattice_(lattice), grid_(grid), n_(f.inputs()) {
    for (const Probe& probe : probes) hidden_[probe.axis] += Hidden(probe) / kProbes;
    for (size_t v = 0; v < grid.size(); ++v) AddCell(v);
  }

  double cells() const { return cells_; }  // That the mesh will have.
  double cells_if_doubled(int axis) const { return doubled_[axis]; }
  bool steps_over(int axis) const { return hidden_[axis] > 1 + 2 * largest_[axis]; }
  const JumpSearch::Line& worst_line() const { return worst_line_; }
  double largest_load() const { return std::ranges::max(loads_); }

  double LeastCells() {
    const auto middle = loads_.begin() + std::ssize(loads_) / 2;
    std::ranges::nth_element(loads_, middle);
    return Pieces(*middle) * CellCount(lattice_.cells) / 2;
  }

 private:
  double Pieces(double load) const {
    double pieces = 1;
    for (int a = 0; a < n_; ++a) pieces *= std::sqrt(std::clamp(load, 1.0, 1e40));
    return pieces;
  }

  // The load of a weighted sum of samples, less what noise explains.
  double Load(std::initializer_list<std::pair<double, Index>> terms) const {
    return f_.Load(terms.begin()->second, [&](int k) {
      double sum = 0, noise = 0;
      for (const auto& [weight, i] : terms) {
        sum += weight * f_.value(i, k);
        noise += std::abs(weight) * f_.function().noise;
      }
      return std::abs(sum) - noise;
    });
  }

  // How far the probe is from the chord of its cell.
  double Hidden(const Probe& probe) const {
    size_t v = 0;
    for (int a = 0; a < n_; ++a) {
      v += grid_.stride(a) * static_cast<size_t>(probe.share[a] * lattice_.cells[a]);
    }
    const double t = std::fmod(probe.share[probe.axis] * lattice_.cells[probe.axis], 1);
    return Load({{1, probe.index}, {t - 1, grid_[v]}, {-t, grid_[v + grid_.stride(probe.axis)]}});
  }

  // Takes the differences at vertex v for those of a cell. Halving a side quarters the error that
  // bending along it causes, and halves that of twisting.
  void AddCell(size_t v) {
    const Grid::Place place = grid_.place(v);
    Coordinates saved = {};
    double load = 0, weight = 1;
    for (int a = 0; a < n_; ++a) {
      const size_t along = grid_.stride(a);
      const bool first = place[a] == 0, last = place[a] == lattice_.cells[a];
      if (first || last) weight /= 2;
      const size_t c = first ? v + along : (last ? v - along : v);
      const double bend = Load({{-2, grid_[c]}, {1, grid_[c - along]}, {1, grid_[c + along]}});
      largest_[a] = std::max(largest_[a], bend / 8);
      if (c == v && bend > worst_line_.load) {
        worst_line_ = {.axis = a, .step = 1, .load = bend};
        std::ranges::copy(place, worst_line_.middle.begin());
      }
      const double part = std::max(bend / 8, hidden_[a] / 2);
      load += part;
      saved[a] += 0.75 * part;
      for (int b = 0; b < a; ++b) {
        const size_t across = grid_.stride(b);
        const size_t o = v - (last ? along : 0) - (place[b] == lattice_.cells[b] ? across : 0);
        const double twist = Load({{1, grid_[o]},
                                   {-1, grid_[o + along]},
                                   {-1, grid_[o + across]},
                                   {1, grid_[o + along + across]}});
        load += twist / 4;
        saved[a] += twist / 8;
        saved[b] += twist / 8;
      }
    }
    // Shifted vertex values about halve the error.
    loads_.push_back(load / 2);
    cells_ += weight * Pieces(load / 2);
    for (int a = 0; a < n_; ++a) doubled_[a] += 2 * weight * Pieces((load - saved[a]) / 2);
  }

  const BlackBox& f_;
  const Lattice& lattice_;
  const Grid& grid_;
  const int n_;
  Coordinates hidden_ = {}, largest_ = {}, doubled_ = {};
  double cells_ = 0;
  std::vector<double> loads_;
  JumpSearch::Line worst_line_;
};

// The axis whose cells to halve next, or -1.
int NextAxis(const Survey& survey, const Lattice& lattice, double least_cells) {
  const int n = lattice.box.dimension();
  int best = 0;
  for (int a = 0; a < n; ++a) {
    if (survey.steps_over(a)) return a;
    // Between near equals, the axis with fewer cells goes first.
    const double handicap = lattice.cells[a] < lattice.cells[best] ? 1.1 : 1 / 1.1;
    if (survey.cells_if_doubled(a) < handicap * survey.cells_if_doubled(best)) best = a;
  }
  const bool pays = survey.cells_if_doubled(best) < 0.85 * survey.cells();
  return pays || CellCount(lattice.cells) < least_cells ? best : -1;
}

}  // namespace

absl::StatusOr<Root> ChooseRoot(BlackBox& f, JumpSearch& jump_search, double least_cells) {
  const int n = f.inputs();
  Lattice lattice = {f.box(), std::vector<uint32_t>(n, n <= 4 ? 4 : 2)};
  const std::vector<Probe> probes = WantProbes(f, lattice);
  while (true) {
    f.options().Report({"surveying"});
    SN_ASSIGN_OR_RETURN(const Grid grid, Grid::Sample(f, lattice));
    Survey survey(f, lattice, grid, probes);
    f.Reach(survey.largest_load());
    if (jump_search.due() && survey.worst_line().load > 4) {
      SN_RETURN_IF_ERROR(jump_search.Follow(lattice, survey.worst_line()));
    }
    const int axis = NextAxis(survey, lattice, least_cells);
    if (axis < 0) {
      const double per_cell = Factorial(n);
      return Root{lattice, per_cell * survey.cells(), per_cell * survey.LeastCells()};
    }
    lattice.cells[axis] *= 2;
  }
}

}  // namespace simplexnet::sampled
