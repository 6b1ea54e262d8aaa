#include "core/methods/adaptive/root_grid.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/methods/refinement.h"

// Nothing here calls pow, exp or log: their last bits vary between machines, and the choice must
// not.

namespace simplexnet {
namespace {

using Cells = std::array<double, kMaxDimension>;

// Predicts the size of the mesh that grows from a grid.
class SizeModel {
 public:
  SizeModel(const Survey& survey, const Budget& budget, int n)
      : survey_(survey), budget_(budget), n_(n), entries_(EdgeCount(n)) {
    // The edges of a bisection mesh point along vectors of -1, 0 and 1. Above four inputs there
    // are hundreds, and a sample of them serves.
    std::vector<uint32_t> index(n);
    Draws draws;
    while (NextIndex(std::vector<uint32_t>(n, 3), index)) {
      const int support = n - std::ranges::count(index, 0);
      const bool mirrored = *std::ranges::find_if(index, [](uint32_t i) { return i != 0; }) == 2;
      if (mirrored || (n > 4 && support > 1 && draws.Next() > (n == 5 ? 0.5 : 0.2))) continue;
      supports_.push_back(support);
      constexpr double kSteps[] = {0, 1, -1};
      for (int b = 0; b < n; ++b) {
        for (int a = 0; a <= b; ++a) {
          products_.push_back(kSteps[index[a]] * kSteps[index[b]] * (a == b ? 1 : 2));
        }
      }
    }
  }

  struct Size {
    double simplices = 0;
    double cost = 0;  // A little more for each simplex that is judged and then split.
  };

  // With `stepped` false, cells shrink smoothly, which shows the best shape whatever the size.
  Size Predict(const Cells& cells, bool stepped) const {
    std::array<double, kMaxEdges> scales;
    double roots = 1, sum = 0, whole = 0;
    for (int b = 0; b < n_; ++b) {
      roots *= cells[b] * (b + 1);
      for (int a = 0; a <= b; ++a) scales[SymmetricIndex(a, b)] = -1 / (8 * cells[a] * cells[b]);
    }
    for (const Survey::Probe& probe : survey_.probes) {
      const std::array<double, kMaxDimension> loads = Loads(probe, scales);
      sum += probe.weight * (stepped ? SteppedGrowth(loads) : SmoothGrowth(loads));
      whole += probe.weight;
    }
    const double simplices = roots * std::max(1.0, sum - (whole - 1));
    return {simplices, simplices + 0.05 * (simplices - roots)};
  }

 private:
  // The load of a root cube's simplices after 0, ..., n - 1 bisections.
  std::array<double, kMaxDimension> Loads(const Survey::Probe& probe,
                                          const std::array<double, kMaxEdges>& scales) const {
    std::array<double, kMaxDimension> loads = {};
    for (size_t first = 0; first < probe.hessians.size(); first += entries_) {
      std::array<double, kMaxEdges> scaled;
      for (int e = 0; e < entries_; ++e) scaled[e] = probe.hessians[first + e] * scales[e];
      std::array<Interval, kMaxCorners> errors = {};  // At the midpoints of edges, by support.
      const double* product = products_.data();
      for (const int support : supports_) {
        double error = 0;
        for (int e = 0; e < entries_; ++e) error += scaled[e] * *product++;
        errors[support] = Hull(errors[support], Interval::Point(error));
      }
      // Each bisection halves the edges with the largest support that are left.
      Interval all = {0, 0}, whole = {0, 0};
      for (int j = 1; j <= n_; ++j) all = Hull(all, errors[j]);
      for (int j = 1; j <= n_; ++j) {
        whole = Hull(whole, errors[j]);
        const double spread = budget_.Spread(Hull(whole, {all.lo / 4, all.hi / 4}));
        double& load = loads[n_ - j];
        load = budget_.allowance().groups() == 1 ? load + spread * spread
                                                 : std::max(load, spread * spread);
      }
    }
    for (int i = 0; i < n_; ++i) loads[i] = std::sqrt(loads[i]);
    return loads;
  }

  // Simplices per root simplex. A load near 1 fails in part, since enclosures are not exact.
  double SteppedGrowth(const std::array<double, kMaxDimension>& loads) const {
    const int levels = std::max(0, std::ilogb(loads[n_ - 1] + 1) / 2);
    double growth = std::ldexp(1, levels * n_), failing = growth;
    for (double scale = std::ldexp(1, -2 * levels); failing > 0; scale /= 4) {
      for (int i = 0; i < n_; ++i) {
        failing *= std::clamp((loads[i] * scale - 0.88) * 6, 0.0, 1.0);
        growth += failing;
        failing *= 2;
      }
    }
    return growth;
  }

  double SmoothGrowth(const std::array<double, kMaxDimension>& loads) const {
    double least = 1e300;
    for (int i = 0; i < n_; ++i) {
      double growth = n_ % 2 == 1 ? std::sqrt(loads[i]) : 1;
      for (int twos = 0; twos < n_ / 2; ++twos) growth *= loads[i];
      least = std::min(least, std::max(growth, 1.0) * (1 << i));
    }
    return least;
  }

  const Survey& survey_;
  const Budget& budget_;
  int n_, entries_;
  std::vector<int> supports_;
  std::vector<double> products_;
};

}  // namespace

RootGrid ChooseRootGrid(const Survey& survey, const Task& task, const Budget& budget,
                        const Interrupt& interrupt) {
  const Box& box = std::get<Box>(task.domain);
  const int n = box.dimension();
  const SizeModel model(survey, budget, n);
  Cells best = {}, most;
  for (int a = 0; a < n; ++a) {
    most[a] = std::clamp(std::floor((box.upper[a] - box.lower[a]) / Resolution(box, a) / 64), 1.0,
                         0x1p26);
    for (const Survey::Probe& probe : survey.probes) {
      double row = 0;
      for (int b = 0; b < n; ++b)
        row += std::abs(probe.hessians[SymmetricIndex(std::min(a, b), std::max(a, b))]);
      best[a] += probe.weight * std::sqrt(row / 32);
    }
  }
  const std::vector<uint32_t> pattern =
      task.cells.empty() && survey.diagonal_kinks ? std::vector<uint32_t>(n, 1) : task.cells;
  bool stepped = false;
  SizeModel::Size least;
  // Scales one axis of `from`, or all of them for -1, and keeps the result if it is better.
  const auto attempt = [&](Cells from, int axis, double factor, bool always = false) {
    for (int a = 0; a < n; ++a) {
      if (axis == a || axis < 0) from[a] *= factor;
      from[a] = std::clamp(stepped ? std::round(from[a]) : from[a], 1.0, most[a]);
    }
    if (!pattern.empty()) {
      const double multiple = std::max(1.0, std::round(from[0] / pattern[0]));
      for (int a = 0; a < n; ++a) from[a] = multiple * pattern[a];
    }
    if ((from == best || !Poll(interrupt).ok()) && !always) return false;
    const SizeModel::Size size = model.Predict(from, stepped);
    if (!always && !(size.cost < 0.998 * least.cost)) return false;
    least = size;
    best = from;
    return true;
  };
  const auto descend = [&](std::initializer_list<double> factors) {
    for (const double factor : factors) {
      bool moved = true;
      for (int round = 0; moved && round < 16; ++round) {
        moved = false;
        for (int axis = n > 1 ? -1 : 0; axis < n; ++axis) {
          moved |= attempt(best, axis, 1 / factor) || attempt(best, axis, factor);
        }
      }
    }
  };
  attempt(best, -1, 1, true);
  descend({4, 1.6, 1.2});

  const Cells shape = best;
  stepped = true;
  attempt(shape, -1, 1, true);
  double factor = 2;
  for (int step = 0; step < 19; ++step, factor /= 1.11) attempt(shape, -1, factor);
  descend({2, 1.2, 1.04});
  return {{best.begin(), best.begin() + n}, least.simplices};
}

}  // namespace simplexnet
