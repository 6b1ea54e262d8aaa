#include "core/methods/sampled/root.h"

#include <algorithm>
#include <cmath>

#include "core/status_macros.h"

namespace simplexnet::sampled {
namespace {

// On each axis. Golden steps spread them so that no wave is near 0 at all of them.
constexpr int kProbes = 8;
constexpr double kGoldenRatio = 0.6180339887498949;
// Probes that miss their chords by this multiple of the grid's largest sag show a wave of their
// own.
constexpr double kHiddenPerSag = 2;
// Of the probes' mean miss, the share that counts as each cell's: some of it is bending already.
constexpr double kHiddenShare = 0.5;
// A cell's diagonal leaves a twisted function by this share of the twist.
constexpr double kSagPerTwist = 1. / 4;
// Halving a side quarters the error that bending along it causes, and halves that of twisting.
constexpr double kSavedOfBend = 0.75, kSavedOfTwist = 0.5;
// Shifted vertex values leave about this share of the interpolant's error.
constexpr double kAfterShifts = 0.5;
// Halving cells pays if it is predicted to leave less than this share of their simplices.
constexpr double kPayingShare = 0.85;
// Halving only some cells of an axis makes each evaluation slower, so it must leave less than this.
constexpr double kPayingShareIfGraded = 0.8;
// A slab that bends this many times as much as one beside it, at the same width, hides a boundary
// layer or a root. Bisection would chase that along all the other axes too.
constexpr double kLayerRatio = 3;
// Between axes whose gains are within this factor, the one with fewer cells goes first.
constexpr double kNearlyEqual = 1.1;
// A second difference of a greater load would take two more halvings, so it is worth a JumpSearch.
constexpr double kSuspectLoad = 4;
constexpr double kLargestLoad = 1e40;  // So that counts stay finite.
// A graded cell leaves this many of float64's steps to bisection.
constexpr double kLeastSteps = 0x1p16;
// An axis of the first grid has one pair of cells, or two if that takes under 3,000 calls.
constexpr uint32_t kCoarseStart = 2, kFineStart = 4;
constexpr int kMostInputsForFineStart = 4;

// A point on a line of the first grid, but on no grid's vertex. It shows a wave that the grid
// steps over: sin(50 x) looks flat at every eighth of 0:1.
struct Probe {
  Coordinates share;  // Of each axis.
  int axis;
  Index index;
};

std::vector<Probe> WantProbes(BlackBox& f, const Lattice& first) {
  const int n = f.inputs();
  std::vector<Probe> probes;
  for (int i = 0; i < kProbes * n; ++i) {
    Probe probe = {.axis = i / kProbes};
    for (int a = 0; a < n; ++a) {
      probe.share[a] = 1.0 * (i * (a + 1) % (first.cells[a] + 1)) / first.cells[a];
    }
    probe.share[probe.axis] = std::fmod((i + 1) * kGoldenRatio, 1);
    probe.index = f.WantAt(probe.share);
    probes.push_back(probe);
  }
  return probes;
}

// What one grid says about the cost of the mesh.
class Survey {
 public:
  // The cells that share a pair of places on one axis.
  struct Slab {
    double cells = 0, cells_if_halved = 0;  // That the mesh will have there.
    double bend = 0;                        // The load of the bending along the axis, summed.
    double peak = 0;                        // The largest of its terms.
  };

  Survey(const BlackBox& f, const Lattice& lattice, const Grid& grid, std::span<const Probe> probes)
      : f_(f), lattice_(lattice), grid_(grid), n_(f.inputs()) {
    for (int a = 0; a < n_; ++a) slabs_[a].resize(lattice.cells[a] / 2);
    for (const Probe& probe : probes) hidden_[probe.axis] += Hidden(probe) / kProbes;
    for (size_t v = 0; v < grid.size(); ++v) AddCell(v);
  }

  double cells() const { return cells_; }  // That the mesh will have.
  const std::vector<Slab>& slabs(int axis) const { return slabs_[axis]; }
  bool steps_over(int axis) const { return hidden_[axis] > 1 + kHiddenPerSag * largest_[axis]; }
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
    for (int a = 0; a < n_; ++a) pieces *= std::sqrt(std::clamp(load, 1.0, kLargestLoad));
    return pieces;
  }

  // The load of a weighted sum of samples, less what noise explains. Stand-ins show nothing.
  double Load(std::initializer_list<std::pair<double, Index>> terms) const {
    if (std::ranges::any_of(terms, [&](auto term) { return f_.IsStandIn(term.second); })) return 0;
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
      v += grid_.stride(a) * static_cast<size_t>(lattice_.ToLattice(a, probe.share[a]));
    }
    const double t = std::fmod(lattice_.ToLattice(probe.axis, probe.share[probe.axis]), 1);
    return Load({{1, probe.index}, {t - 1, grid_[v]}, {-t, grid_[v + grid_.stride(probe.axis)]}});
  }

  // Takes the differences at vertex v for those of a cell.
  void AddCell(size_t v) {
    const Grid::Place place = grid_.place(v);
    Coordinates saved = {}, bends = {};
    double load = 0, weight = 1;
    for (int a = 0; a < n_; ++a) {
      const size_t along = grid_.stride(a);
      const bool first = place[a] == 0, last = place[a] == lattice_.cells[a];
      if (first || last) weight /= 2;
      const size_t c = first ? v + along : (last ? v - along : v);
      // Between unequal cells the difference is scaled to the upper one.
      const double step = lattice_.Width(a, place[a]);
      const double ratio = step / lattice_.Width(a, place[a] - 1.0),
                   scale = 2 * ratio / (1 + ratio);
      const double bend = bends[a] = Load(
          {{-2 * ratio, grid_[c]}, {scale * ratio, grid_[c - along]}, {scale, grid_[c + along]}});
      largest_[a] = std::max(largest_[a], kSagPerBend * bend);
      if (c == v && bend > worst_line_.load) {
        Coordinates t;
        std::ranges::copy(place, t.begin());
        worst_line_ = {SharesOf(lattice_, t), a, step, bend};
      }
      const double part = std::max(kSagPerBend * bend, kHiddenShare * hidden_[a]);
      load += part;
      saved[a] += kSavedOfBend * part;
      for (int b = 0; b < a; ++b) {
        const size_t across = grid_.stride(b);
        const size_t o = v - (last ? along : 0) - (place[b] == lattice_.cells[b] ? across : 0);
        const double twist = Load({{1, grid_[o]},
                                   {-1, grid_[o + along]},
                                   {-1, grid_[o + across]},
                                   {1, grid_[o + along + across]}});
        load += kSagPerTwist * twist;
        saved[a] += kSavedOfTwist * kSagPerTwist * twist;
        saved[b] += kSavedOfTwist * kSagPerTwist * twist;
      }
    }
    loads_.push_back(kAfterShifts * load);
    cells_ += weight * Pieces(kAfterShifts * load);
    for (int a = 0; a < n_; ++a) {
      Slab& slab = slabs_[a][lattice_.CellOf(a, place[a]) / 2];
      slab.cells += weight * Pieces(kAfterShifts * load);
      slab.cells_if_halved += 2 * weight * Pieces(kAfterShifts * (load - saved[a]));
      slab.bend += weight * kAfterShifts * kSagPerBend * bends[a];
      slab.peak = std::max(slab.peak, kSagPerBend * bends[a]);
    }
  }

  const BlackBox& f_;
  const Lattice& lattice_;
  const Grid& grid_;
  const int n_;
  Coordinates hidden_ = {}, largest_ = {};
  std::array<std::vector<Slab>, kMaxDimension> slabs_;
  double cells_ = 0;
  std::vector<double> loads_;
  JumpSearch::Line worst_line_;
};

// The slabs of one axis whose cells to halve.
struct Halving {
  int axis = -1;  // None.
  std::vector<bool> slabs;
  double cells = 0;  // That the mesh will then have.
  bool has_layer = false;
};

Halving OfWholeAxis(const Survey& survey, int axis) {
  Halving halving = {axis, std::vector(survey.slabs(axis).size(), true)};
  for (const Survey::Slab& slab : survey.slabs(axis)) halving.cells += slab.cells_if_halved;
  return halving;
}

Halving WherePaying(const BlackBox& f, const Survey& survey, const Lattice& lattice, int axis) {
  const std::vector<Survey::Slab>& slabs = survey.slabs(axis);
  const double cells_in_slab = CellCount(lattice.cells) / slabs.size();
  const double side = f.box().upper[axis] - f.box().lower[axis];
  const auto width = [&](size_t i) { return lattice.Width(axis, 2.0 * i); };
  const auto curvature = [&](size_t i) {
    return i < slabs.size() ? slabs[i].bend / width(i) / width(i) : HUGE_VAL;
  };
  Halving halving = {axis};
  for (size_t i = 0; i < slabs.size(); ++i) {
    const double resolution = Resolution(f.box(), axis, lattice.ToReal(axis, 2.0 * i + 2));
    const bool steep = curvature(i) > kLayerRatio * std::min(curvature(i - 1), curvature(i + 1));
    const bool layer = steep && slabs[i].bend > cells_in_slab;
    // A range over decades pays only after several halvings, and may show on only a part of its
    // wall.
    const bool wall = i == 0 || i + 1 == slabs.size();
    const bool decades = wall && steep && slabs[i].peak > 1;
    const bool pays = (decades || slabs[i].cells_if_halved < kPayingShare * slabs[i].cells) &&
                      side * width(i) > kLeastSteps * resolution;
    halving.slabs.push_back(pays);
    halving.cells += pays ? slabs[i].cells_if_halved : slabs[i].cells;
    halving.has_layer |= pays && (layer || decades);
  }
  return halving;
}

Halving NextHalving(const BlackBox& f, const Survey& survey, const Lattice& lattice,
                    double least_cells) {
  Halving whole, part;
  for (int a = 0; a < f.inputs(); ++a) {
    Halving all = OfWholeAxis(survey, a);
    if (survey.steps_over(a)) return all;
    const bool fewer = a > 0 && lattice.cells[a] < lattice.cells[whole.axis];
    if (a == 0 || all.cells < (fewer ? kNearlyEqual : 1 / kNearlyEqual) * whole.cells)
      whole = std::move(all);
    // One input has no shape to choose.
    if (f.inputs() == 1) continue;
    Halving some = WherePaying(f, survey, lattice, a);
    if (!some.has_layer && some.cells >= kPayingShareIfGraded * survey.cells()) continue;
    if (part.axis < 0 || some.cells < part.cells) part = std::move(some);
  }
  if (CellCount(lattice.cells) < least_cells) return whole;
  const bool few = 2 * std::ranges::count(part.slabs, true) <= std::ssize(part.slabs);
  const bool whole_pays = whole.cells < kPayingShare * survey.cells();
  return whole_pays && (part.axis < 0 || !few) ? whole : part;
}

void Halve(const Halving& halving, Lattice& lattice) {
  const int a = halving.axis;
  std::vector<double> knots = {0};
  for (uint32_t cell = 0; cell < lattice.cells[a]; ++cell) {
    if (halving.slabs[cell / 2]) knots.push_back(lattice.ToReal(a, cell + 0.5));
    knots.push_back(lattice.ToReal(a, cell + 1));
  }
  lattice.cells[a] = knots.size() - 1;
  const auto uneven = [&](double from, double to) { return to - from != knots[1]; };
  if (std::ranges::adjacent_find(knots, uneven) == knots.end()) knots.clear();
  lattice.knots[a] = std::move(knots);
}

}  // namespace

absl::StatusOr<Root> ChooseRoot(BlackBox& f, JumpSearch& jump_search, double least_cells) {
  const int n = f.inputs();
  Lattice lattice = {
      Box{std::vector(n, 0.0), std::vector(n, 1.0)},
      std::vector<uint32_t>(n, n <= kMostInputsForFineStart ? kFineStart : kCoarseStart)};
  const std::vector<Probe> probes = WantProbes(f, lattice);
  while (true) {
    f.options().Report({"surveying"});
    SN_ASSIGN_OR_RETURN(const Grid grid, Grid::Sample(f, lattice));
    Survey survey(f, lattice, grid, probes);
    f.Reach(survey.largest_load());
    if (jump_search.due() && survey.worst_line().load > kSuspectLoad) {
      SN_RETURN_IF_ERROR(jump_search.Follow(survey.worst_line()));
    }
    const Halving halving = NextHalving(f, survey, lattice, least_cells);
    if (halving.axis < 0) {
      const double per_cell = Factorial(n);
      return Root{lattice, per_cell * survey.cells(), per_cell * survey.LeastCells()};
    }
    Halve(halving, lattice);
  }
}

}  // namespace simplexnet::sampled
