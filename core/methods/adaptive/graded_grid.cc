#include "core/methods/adaptive/graded_grid.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/enclosure/sampler.h"
#include "core/methods/grading.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// Fitting takes time, so it goes on only if the size is within these factors of the goal: before
// the first rounds, and after them.
constexpr double kFirstGain = 1.3, kLaterGain = 1.7;
// An axis whose cells are all within this ratio is made even.
constexpr double kNearlyEven = 1.25;

// Rounds over all axes: before the promise is tested, after it, and with the counts fixed.
constexpr int kFirstRounds = 1, kLaterRounds = 12, kLastRounds = 3;
// Rounds end early once no cell is divided by this much.
constexpr double kSettled = 1.2, kSettledFinally = 1.05;
constexpr int kMostSplits = 100;          // Of one slab: enough to reach the narrowest cell.
constexpr int kLinesPerAxis = 10;         // For each of the other axes.
constexpr size_t kSamplesPerPoll = 1024;  // Milliseconds of the longest formula.

class Grader {
 public:
  Grader(const Survey& survey, const RootGrid& even, const Task& task, const Budget& budget,
         const BuildOptions& options)
      : survey_(survey),
        budget_(budget),
        options_(options),
        n_(task.formula.inputs()),
        unit_(*LatticeOf(task.domain, {})),
        lattice_(*LatticeOf(task.domain, even.cells)),
        model_(budget, n_),
        sampler_(task.formula) {
    for (int a = 0; a < n_; ++a) Seed(a, even.cells);
  }

  const Lattice& lattice() const { return lattice_; }

  // Fits each axis in turn, until the knots have settled.
  absl::Status Fit(int most_rounds, bool keep_counts) {
    for (int round = 0; round < most_rounds; ++round) {
      double most = 0;  // New cells in an old one.
      for (int a = 0; a < n_; ++a) {
        SN_ASSIGN_OR_RETURN(const std::vector<Slabs> slabs, Measure(a));
        const Spacing spacing = BestSpacing(lattice_, a, slabs, model_);
        const std::vector<double> old = lattice_.knots[a];
        SetKnots(lattice_, a, spacing.KnotsFor(keep_counts ? lattice_.cells[a] : spacing.cells()));
        for (size_t i = 1; i < old.size(); ++i) {
          most = std::max(most, lattice_.ToLattice(a, old[i]) - lattice_.ToLattice(a, old[i - 1]));
        }
      }
      if (most < (keep_counts ? kSettledFinally : kSettled)) break;
    }
    return absl::OkStatus();
  }

  absl::Status SplitOutliers() {
    for (int a = 0; a < n_; ++a) {
      for (int round = 0; round < kMostSplits; ++round) {
        SN_ASSIGN_OR_RETURN(const std::vector<Slabs> slabs, Measure(a));
        std::vector<double> knots = KnotsAtOutliers(lattice_, a, slabs, model_);
        if (knots == lattice_.knots[a]) break;
        SetKnots(lattice_, a, std::move(knots));
      }
    }
    return absl::OkStatus();
  }

  // Bisection goes in steps, so some counts suit it better than those nearby.
  absl::Status ChooseCounts() {
    SN_ASSIGN_OR_RETURN(const std::vector<Probe> probes, MeasureAll());
    const RootGrid grid =
        AdjustRootGrid(probes, budget_, lattice_.cells, Spacing::kMostCells, options_.interrupt);
    for (int a = 0; a < n_; ++a) {
      const Spacing spacing(lattice_.knots[a], std::vector<double>(lattice_.cells[a], 1));
      SetKnots(lattice_, a, spacing.KnotsFor(grid.cells[a]));
    }
    return absl::OkStatus();
  }

  void DropNeedlessKnots() {
    for (int a = 0; a < n_; ++a) {
      Interval widths = Interval::Point(lattice_.Width(a, 0));
      for (uint32_t cell = 1; cell < lattice_.cells[a]; ++cell) {
        widths = Hull(widths, Interval::Point(lattice_.Width(a, cell)));
      }
      if (widths.hi < kNearlyEven * widths.lo) lattice_.knots[a].clear();
    }
  }

  // By the survey, which has seen the narrow peaks that the lines miss.
  double SurveyedSize() const {
    std::vector<Probe> probes = survey_.probes;
    for (Probe& probe : probes) {
      Coordinates stretch;
      for (int a = 0; a < n_; ++a) {
        stretch[a] = WidthAt(probe, a) * lattice_.cells[a] / unit_.Width(a, 0);
        probe.weight /= stretch[a];
      }
      Stretch(stretch, probe);
    }
    return PredictSize(probes, budget_, lattice_.cells);
  }

  absl::StatusOr<double> MeasuredSize() {
    SN_ASSIGN_OR_RETURN(const std::vector<Probe> probes, MeasureAll());
    return PredictSize(probes, budget_, lattice_.cells);
  }

 private:
  // A kink that is somewhere in a probe's cube is taken to be where the cells are narrowest.
  double WidthAt(const Probe& probe, int axis) const {
    const auto cell = [&](double share) {
      return lattice_.CellOf(axis, lattice_.ToLattice(axis, unit_.ToReal(axis, share)));
    };
    if (probe.place) return lattice_.Width(axis, cell((*probe.place)[axis]));
    double width = HUGE_VAL;
    for (uint32_t i = cell(probe.corner[axis]), last = cell(probe.corner[axis] + probe.side);
         i <= last; ++i) {
      width = std::min(width, lattice_.Width(axis, i));
    }
    return width;
  }

  // A first spacing: on each stretch, the mean of what the probes there would take for themselves.
  void Seed(int axis, std::span<const uint32_t> even) {
    std::vector<double> faces = {0, 1};
    for (const Probe& probe : survey_.probes) {
      faces.insert(faces.end(), {probe.corner[axis], probe.corner[axis] + probe.side});
    }
    std::ranges::sort(faces);
    faces.erase(std::ranges::unique(faces).begin(), faces.end());
    std::vector<double> cells(faces.size() - 1);
    for (const Probe& probe : survey_.probes) {
      double row = 0;
      for (size_t first = 0; first < probe.hessians.size(); first += EdgeCount(n_)) {
        for (int b = 0; b < n_; ++b) {
          const int entry = SymmetricIndex(std::min(axis, b), std::max(axis, b));
          row += std::abs(probe.hessians[first + entry]) * even[axis] / even[b];
        }
      }
      const double density = probe.weight / probe.side * std::sqrt(row / 8);
      size_t i = std::ranges::lower_bound(faces, probe.corner[axis]) - faces.begin();
      for (; faces[i] < probe.corner[axis] + probe.side; ++i) {
        cells[i] += density * (faces[i + 1] - faces[i]);
      }
    }
    for (double& face : faces) face = unit_.ToReal(axis, face);
    const Spacing spacing(faces, cells);
    SetKnots(lattice_, axis, spacing.KnotsFor(spacing.cells()));
  }

  absl::StatusOr<std::vector<Slabs>> Measure(int axis) {
    return MeasureSlabs(lattice_, axis, std::max(1, kLinesPerAxis * (n_ - 1)), budget_.allowance(),
                        [&](std::span<const double> points, std::span<double> values) {
                          return Sample(points, values);
                        });
  }

  absl::Status Sample(std::span<const double> points, std::span<double> values) {
    const size_t count = points.size() / n_, m = values.size() / count;
    for (size_t first = 0; first < count; first += kSamplesPerPoll) {
      SN_RETURN_IF_ERROR(options_.Interrupted());
      const size_t rows = std::min(kSamplesPerPoll, count - first);
      sampler_.Sample(points.subspan(first * n_, rows * n_), values.subspan(first * m, rows * m));
    }
    return absl::OkStatus();
  }

  // The cells on all lines, with the whole lattice as the unit cube.
  absl::StatusOr<std::vector<Probe>> MeasureAll() {
    Coordinates stretch;
    std::ranges::copy(lattice_.cells, stretch.begin());
    std::vector<Probe> probes;
    for (int a = 0; a < n_; ++a) {
      SN_ASSIGN_OR_RETURN(std::vector<Slabs> runs, Measure(a));
      for (Slabs& run : runs) {
        const double weight = run.count / stretch[a] / run.cells.size() / n_;
        for (Slabs::Cell& cell : run.cells) {
          Stretch(stretch, probes.emplace_back(Probe{weight, std::move(cell.hessians)}));
        }
      }
    }
    return probes;
  }

  // Makes the unit of length on each axis so many times as long.
  void Stretch(const Coordinates& factors, Probe& probe) const {
    for (auto entry = probe.hessians.begin(); entry != probe.hessians.end();) {
      for (int b = 0; b < n_; ++b) {
        for (int a = 0; a <= b; ++a) *entry++ *= factors[a] * factors[b];
      }
    }
  }

  const Survey& survey_;
  const Budget& budget_;
  const BuildOptions& options_;
  const int n_;
  const Lattice unit_;  // Of one cell.
  Lattice lattice_;
  const CellModel model_;
  Sampler sampler_;
};

}  // namespace

absl::StatusOr<std::optional<RootGrid>> ChooseGradedGrid(const Survey& survey, const RootGrid& even,
                                                         double most, const Task& task,
                                                         const Budget& budget,
                                                         const BuildOptions& options) {
  Grader grader(survey, even, task, budget, options);
  // The first spacing takes no account of how a relative limit varies.
  if (!budget.allowance().relative() && !(grader.SurveyedSize() < kFirstGain * most))
    return std::nullopt;
  SN_RETURN_IF_ERROR(grader.Fit(kFirstRounds, false));
  SN_RETURN_IF_ERROR(grader.SplitOutliers());
  if (!(grader.SurveyedSize() < kLaterGain * most)) return std::nullopt;
  SN_RETURN_IF_ERROR(grader.Fit(kLaterRounds, false));
  SN_RETURN_IF_ERROR(grader.ChooseCounts());
  SN_RETURN_IF_ERROR(grader.Fit(kLastRounds, true));
  SN_RETURN_IF_ERROR(grader.SplitOutliers());
  grader.DropNeedlessKnots();
  SN_ASSIGN_OR_RETURN(const double measured, grader.MeasuredSize());
  const double simplices = std::max(measured, grader.SurveyedSize());
  if (!(simplices < most)) return std::nullopt;
  return RootGrid{grader.lattice().cells, simplices, grader.lattice().knots};
}

}  // namespace simplexnet
