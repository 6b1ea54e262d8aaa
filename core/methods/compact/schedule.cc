#include "core/methods/compact/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/methods/compact/remesher.h"
#include "core/methods/compact/search.h"
#include "core/methods/compact/windows.h"
#include "core/parallel.h"

namespace simplexnet::compact {
namespace {

// In arithmetic operations: the work per output around a sample, a library function, and the short
// formula that budgets are stated for.
constexpr double kOutputCost = 10, kLibraryCost = 12, kShortFormulaCost = 40;
// A mesh up to this many windows is one window, since a rim cannot move.
constexpr double kWindowsWorthCutting = 1.5;
// The shares of a shortfall that one step makes up. The level lags behind each change, so a whole
// step overshoots. Under kLeastShortfall of the cells, none are added.
constexpr double kSplitDamping = 0.5, kDamping = 0.7, kLeastShortfall = 0.03;
// A vertex goes unasked if that leaves this share of the tolerance or less.
constexpr double kHarmlessError = 0.9;
// The size has settled after this many sweeps within kSizeBand of the range that it has had.
constexpr int kSteadySweeps = 6;
constexpr double kSizeBand = 0.1;
// Repair adds cells for certain from the first of these sweeps, and gives up at the second.
constexpr int kStubbornSweep = 4, kLastRepairSweep = 100;

constexpr double kNothingUrgent = std::numeric_limits<double>::infinity();

// Balance aims a little under the tolerance: a norm of low power hides some of the worst error.
constexpr double kBalancedError = 0.955;

// Samples that a search of default effort may take, per cell. Small meshes get far more, because
// each of their cells is a large share of the count.
constexpr double kWorkPerCell = 4e3, kWorkPerFirstCell = 7e5, kFirstCells = 150;

// The time of a sample, in those of a short formula. Dearer samples get a smaller budget.
double SampleCost(const Formula& formula) {
  double cost = kOutputCost * formula.outputs();
  for (const Node& node : formula.tape().nodes) {
    const bool transcendental = node.op > Op::kSqrt;
    cost += transcendental ? kLibraryCost : 1;
  }
  return std::max(cost / kShortFormulaCost, 1.0);
}

// A window's cells, so that most of them are off its rim.
int WindowSize(const Mesh& mesh, int scale = 1) {
  constexpr int kSizes[] = {0, 50, 200, 1200};
  const int size = scale * kSizes[mesh.dimension];
  return mesh.size() < kWindowsWorthCutting * size ? mesh.size() : size;
}

// How many more cells would bring the error from `level` to `target`; negative for fewer.
double Shortfall(const Mesh& mesh, double level, double target) {
  double factor = 1;
  for (int k = 0; k < mesh.dimension; ++k) factor *= std::sqrt(level / target);
  const auto movable = std::ranges::count_if(mesh.cells, [&](const Cell& cell) {
    return std::ranges::none_of(mesh.corners(cell),
                                [&](int v) { return mesh.vertices[v].frozen(); });
  });
  return (factor - 1) * movable;
}

void BalanceWindow(Remesher& remesher, Mesh& mesh, bool regularize) {
  constexpr int kPower = 8;
  Score score = remesher.Relax(mesh, kPower, 8);
  remesher.Measure(mesh, kPower);
  if (remesher.Audit(mesh, false)) {
    score = remesher.Relax(mesh, kPower, 8);
    remesher.Measure(mesh, kPower);
  }
  const double shortfall =
      std::min<double>(Shortfall(mesh, score.level, kBalancedError), mesh.size());
  if (shortfall > kLeastShortfall * mesh.size() + 1) {
    remesher.SplitCells(mesh, kSplitDamping * shortfall, kBalancedError);
  }
  remesher.RemoveVertices(mesh, -kDamping * shortfall, kHarmlessError);
  if (regularize) remesher.EvenValences(mesh);
  remesher.Relax(mesh, 4, 8);
  remesher.SwapEdges(mesh, {}, 2);
  remesher.Relax(mesh, kPower, 16);
}

// A window that is not `stubborn` gets new cells only if moving vertices cannot be enough.
void RepairWindow(Remesher& remesher, Mesh& mesh, double goal, bool stubborn) {
  if (!mesh.landmarks.empty()) {
    remesher.Measure(mesh, 64);
    remesher.PinNeedles(mesh);
  }
  const Score score = remesher.Tighten(mesh, goal);
  if (score.worst <= goal) return;
  remesher.Audit(mesh, true);
  if (score.level < goal && !stubborn) return;
  const double shortfall = kDamping * Shortfall(mesh, score.level, goal);
  const Marks changed =
      remesher.SplitCells(mesh, std::clamp<double>(shortfall, 1, mesh.size()), goal);
  remesher.Relax(mesh, 4, 8, changed);
  remesher.SwapEdges(mesh, changed, 2);
  remesher.Relax(mesh, 16, 20);
  if (remesher.Tighten(mesh, goal).worst > goal) remesher.Audit(mesh, true);
}

}  // namespace

struct Schedule::Worker {
  Worker(const Task& task, const Walls& walls, const BuildOptions& options)
      : workspace(task, walls, options), remesher(workspace, task.formula.inputs()) {}

  Workspace workspace;
  Remesher remesher;
};

Schedule::Schedule(const Task& task, const Walls& walls, int effort, const BuildOptions& options)
    : options_(options), effort_(effort) {
  work_scale_ = std::ldexp(1 / SampleCost(task.formula), effort - kDefaultEffort);
  for (int i = 0; i < ThreadCount(); ++i) {
    workers_.push_back(std::make_unique<Worker>(task, walls, options));
  }
}

Schedule::~Schedule() = default;

void Schedule::Visit(std::vector<Mesh>& meshes, Visitor visit) {
  ++visits_;
  ParallelFor(meshes.size(), 1, options_, [&](int thread, size_t i) {
    workers_[thread]->workspace.Seed(visits_ * 1'000'003 + i);
    visit(workers_[thread]->remesher, meshes[i]);
    return absl::OkStatus();
  }).IgnoreError();  // An interrupt is still there when the caller next polls.
}

void Schedule::Sweep(Mesh& mesh, int window_size, double urgent, Visitor visit) {
  if (stopped()) return;
  std::vector<Mesh> windows = CutWindows(mesh, window_size, urgent, visits_);
  Visit(windows, visit);
  if (!stopped()) JoinWindows(std::move(windows), mesh);
}

void Schedule::Balance(Mesh& mesh, int64_t most, absl::FunctionRef<void(double)> report) {
  double least = mesh.size(), greatest = least;
  for (int sweep = 0, steady = 0; steady < kSteadySweeps && mesh.size() <= most; ++sweep) {
    Sweep(mesh, WindowSize(mesh, 3), kNothingUrgent, [&](Remesher& remesher, Mesh& window) {
      BalanceWindow(remesher, window, mesh.dimension == 2 && steady < 4);
    });
    ++steady;
    if (mesh.size() < (1 - kSizeBand) * least || mesh.size() > (1 + kSizeBand) * greatest) {
      least = std::min<double>(least, mesh.size());
      greatest = std::max<double>(greatest, mesh.size());
      steady = 0;
    }
    report(sweep / (sweep + 8.0));
  }
  for (int power = 16; power <= 128; power *= 2) {
    Sweep(mesh, WindowSize(mesh, 3), kNothingUrgent, [&](Remesher& remesher, Mesh& window) {
      if (power <= 32) remesher.SwapEdges(window, {}, 1, power);
      remesher.Relax(window, power, 30);
      remesher.Measure(window, power);
      remesher.Audit(window, true);
    });
  }
}

bool Schedule::Repair(Mesh& mesh, double goal, double aim, int64_t most) {
  for (int sweep = 0; mesh.WorstError() > goal; ++sweep) {
    if (sweep == kLastRepairSweep || mesh.size() > most || stopped()) return false;
    Sweep(mesh, WindowSize(mesh), goal, [&](Remesher& remesher, Mesh& window) {
      if (window.WorstError() > goal) RepairWindow(remesher, window, aim, sweep >= kStubbornSweep);
    });
  }
  return true;
}

// Two searches of a mesh that is one window, of which the first to reach the least size wins.
void Schedule::Race(Mesh& mesh, double goal, int64_t work) {
  std::vector<Mesh> copies(2, mesh);
  Visit(copies, [&](Remesher& remesher, Mesh& copy) { Search(remesher, copy, goal, work / 2); });
  mesh = std::move(*std::ranges::min_element(copies, {}, &Mesh::size));
}

void Schedule::Reduce(Mesh& mesh, double goal, absl::FunctionRef<void(double)> report) {
  const int sweeps = 3 + std::max(effort_ - kDefaultEffort, 0);
  for (int sweep = 1; sweep <= sweeps; ++sweep) {
    const double size = mesh.size();
    const double work = work_scale_ *
                        (kWorkPerFirstCell * std::min(size, kFirstCells) + kWorkPerCell * size) /
                        sweeps;
    if (const int window_size = WindowSize(mesh); window_size == size) {
      Race(mesh, goal, work);
    } else {
      Sweep(mesh, window_size, kNothingUrgent, [&](Remesher& remesher, Mesh& window) {
        Search(remesher, window, goal, work * window.size() / size);
      });
    }
    report(1.0 * sweep / sweeps);
  }
}

}  // namespace simplexnet::compact
