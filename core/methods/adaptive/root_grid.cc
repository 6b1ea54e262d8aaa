#include "core/methods/adaptive/root_grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace simplexnet {
namespace {

using Cells = CellModel::Divisions;

constexpr double kSplitCost = 0.05;          // Of a simplex that is judged and then split.
constexpr double kLeastImprovement = 0.998;  // A smaller gain is the survey's noise.
constexpr int kMostMoves = 16;               // With one factor.

// The search starts where the error is this many times the limit, were it h^2 |f''| / 8.
constexpr double kFirstLoad = 4;
// A cell leaves room for six halvings, and an axis has no more cells than the limits allow in all.
constexpr double kLeastResolutions = 64, kMostCells = 0x1p26;

// Factors on an axis, from bold to fine: for the shape, for whole counts, and near a given grid.
constexpr std::array kShapeSteps = {4.0, 1.6, 1.2}, kCountSteps = {2.0, 1.2, 1.04};
constexpr std::array kAdjustingSteps = {1.1, 1.04};

// Sizes of one shape, from `factor` times as fine on down. Bisection goes in steps, so the cost has
// a minimum in each doubling: a new grid tries three of them, and a given one a little over one.
struct Sizes {
  double factor, step;
  int count;
};
constexpr Sizes kWideSizes = {2, 1.11, 19}, kNearSizes = {1.3, 1.1, 10};

Cells CellsOf(std::span<const uint32_t> counts) {
  Cells cells = {};
  std::ranges::copy(counts, cells.begin());
  return cells;
}

// Scales the axes of a grid for as long as its predicted size falls.
class GridSearch {
 public:
  // If there is a `pattern`, every grid is a whole multiple of it.
  GridSearch(std::span<const Probe> probes, const Budget& budget, int n, const Cells& most,
             Interrupt interrupt, std::vector<uint32_t> pattern = {})
      : probes_(probes),
        model_(budget, n),
        n_(n),
        most_(most),
        interrupt_(std::move(interrupt)),
        pattern_(std::move(pattern)) {}

  const Cells& best() const { return best_; }
  RootGrid result() const { return {{best_.begin(), best_.begin() + n_}, simplices_}; }

  // With `stepped` false, cells shrink smoothly, and their counts need not be whole.
  void Start(Cells cells, bool stepped) {
    stepped_ = stepped;
    best_ = {};
    cost_ = HUGE_VAL;
    Try(cells, -1, 1);
  }

  void Rescale(Sizes sizes) {
    const Cells shape = shape_;
    for (int i = 0; i < sizes.count; ++i, sizes.factor /= sizes.step) Try(shape, -1, sizes.factor);
  }

  void Descend(std::span<const double> factors) {
    for (const double factor : factors) {
      bool moved = true;
      for (int round = 0; moved && round < kMostMoves; ++round) {
        moved = false;
        for (int axis = n_ > 1 ? -1 : 0; axis < n_; ++axis) {
          moved |= Try(best_, axis, 1 / factor) || Try(best_, axis, factor);
        }
      }
    }
  }

 private:
  // Scales one axis of `cells`, or all of them for -1, and keeps the result if it is better.
  bool Try(Cells cells, int axis, double factor) {
    const Cells shape = cells;
    for (int a = 0; a < n_; ++a) {
      if (axis == a || axis < 0) cells[a] *= factor;
      cells[a] = std::clamp(stepped_ ? std::round(cells[a]) : cells[a], 1.0, most_[a]);
    }
    if (!pattern_.empty()) {
      const double multiple = std::max(1.0, std::round(cells[0] / pattern_[0]));
      for (int a = 0; a < n_; ++a) cells[a] = multiple * pattern_[a];
    }
    if (best_ != Cells() && (cells == best_ || !Poll(interrupt_).ok())) return false;
    double roots = 1, sum = 0, whole = 0;
    for (int a = 0; a < n_; ++a) roots *= cells[a] * (a + 1);
    for (const Probe& probe : probes_) {
      const CellModel::Loads loads = model_.LoadsOf(probe.hessians, cells);
      sum += probe.weight * (stepped_ ? model_.SteppedGrowth(loads) : model_.SmoothGrowth(loads));
      whole += probe.weight;
    }
    const double simplices = roots * std::max(1.0, sum - (whole - 1));
    const double cost = simplices + kSplitCost * (simplices - roots);
    if (best_ != Cells() && !(cost < kLeastImprovement * cost_)) return false;
    shape_ = shape;
    best_ = cells;
    simplices_ = simplices;
    cost_ = cost;
    return true;
  }

  std::span<const Probe> probes_;
  CellModel model_;
  int n_;
  Cells most_;
  Interrupt interrupt_;
  std::vector<uint32_t> pattern_;
  bool stepped_ = false;
  Cells best_ = {}, shape_ = {};  // The latter is what was scaled and rounded to give it.
  double simplices_ = 0, cost_ = 0;
};

}  // namespace

double PredictSize(std::span<const Probe> probes, const Budget& budget,
                   std::span<const uint32_t> cells) {
  GridSearch search(probes, budget, static_cast<int>(cells.size()), CellsOf(cells), {});
  search.Start(CellsOf(cells), true);
  return search.result().simplices;
}

RootGrid ChooseRootGrid(const Survey& survey, const Task& task, const Budget& budget,
                        const Interrupt& interrupt) {
  const Box& box = std::get<Box>(task.domain);
  const int n = box.dimension();
  Cells first = {}, most = {};
  for (int a = 0; a < n; ++a) {
    most[a] = std::clamp(
        std::floor((box.upper[a] - box.lower[a]) / Resolution(box, a) / kLeastResolutions), 1.0,
        kMostCells);
    for (const Probe& probe : survey.probes) {
      double row = 0;
      for (int b = 0; b < n; ++b)
        row += std::abs(probe.hessians[SymmetricIndex(std::min(a, b), std::max(a, b))]);
      first[a] += probe.weight * std::sqrt(row / (8 * kFirstLoad));
    }
  }
  GridSearch search(
      survey.probes, budget, n, most, interrupt,
      task.cells.empty() && survey.diagonal_kinks ? std::vector<uint32_t>(n, 1) : task.cells);
  search.Start(first, false);
  search.Descend(kShapeSteps);
  search.Start(search.best(), true);
  search.Rescale(kWideSizes);
  search.Descend(kCountSteps);
  return search.result();
}

RootGrid AdjustRootGrid(std::span<const Probe> probes, const Budget& budget,
                        std::span<const uint32_t> cells, uint32_t most,
                        const Interrupt& interrupt) {
  Cells limits;
  limits.fill(most);
  GridSearch search(probes, budget, static_cast<int>(cells.size()), limits, interrupt);
  search.Start(CellsOf(cells), true);
  search.Rescale(kNearSizes);
  search.Descend(kAdjustingSteps);
  return search.result();
}

}  // namespace simplexnet
