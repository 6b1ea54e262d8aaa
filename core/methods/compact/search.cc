#include "core/methods/compact/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace simplexnet::compact {
namespace {

// How a trial chooses: a swap before an insertion, an edge before the peak, and a removal beside
// the change before one elsewhere.
constexpr double kSwapChance = 0.35, kEdgeChance = 0.7, kNearChance = 0.5;
// A trial that finds no move takes no samples, so each is charged a few.
constexpr int kSamplesPerTrial = 200;
// In what one cell is worth: the most that a hot step may lose, what settling may win back, and a
// change so small that the trial has undone itself.
constexpr double kHottestLoss = 2.5, kSettlingGain = 0.5, kNoChange = 0.01;
// A norm this close to one that could not be finished is not tried again.
constexpr double kSameNorm = 1e-3;

// Meshes are compared by this norm of the error. It is smooth enough to relax in a few steps.
constexpr int kPower = 16;

// One random change of a mesh's connections, followed by a relaxation around it.
class Trial {
 public:
  Trial(Remesher& remesher, Mesh& mesh)
      : remesher_(remesher), workspace_(remesher.workspace()), mesh_(mesh) {}

  // Leaves at most `size` cells. Returns the vertices that moved, or nothing if it found no change.
  Marks Run(int size) {
    const bool swap = mesh_.dimension > 1 && workspace_.Uniform() < kSwapChance;
    if (!(swap ? Swap() : Insert())) return {};
    for (int tries = 0; mesh_.size() > size; ++tries) {
      if (tries == 6) return {};
      Remove();
    }
    if (!swap) {
      remesher_.Relax(mesh_, 4, 5, changed_);
      remesher_.SwapEdges(mesh_, changed_, 2);
    }
    Marks around(mesh_.vertices.size());
    for (const Cell& cell : mesh_.cells) {
      if (!Touches(mesh_, cell, changed_)) continue;
      for (const int v : mesh_.corners(cell)) around[v] = true;
    }
    remesher_.Relax(mesh_, 8, 8, changed_);
    remesher_.SwapEdges(mesh_, around);
    remesher_.Relax(mesh_, kPower, 10, around);
    return around;
  }

 private:
  // Of a few random cells, the one with the most error or, with a sign of -1, the least.
  const Cell& Draw(int rivals, double sign = 1) {
    const Cell* winner = &mesh_.cells[workspace_.Below(mesh_.size())];
    for (int i = 1; i < rivals; ++i) {
      const Cell& rival = mesh_.cells[workspace_.Below(mesh_.size())];
      if (sign * rival.error > sign * winner->error) winner = &rival;
    }
    return *winner;
  }

  std::pair<int, int> DrawEdge() {
    const int n = mesh_.dimension, a = workspace_.Below(n + 1);
    return {a, (a + 1 + workspace_.Below(n)) % (n + 1)};
  }

  bool Apply(const Move& move) {
    Mark(mesh_, move, changed_);
    return Editor(mesh_).Apply(move);
  }

  bool Swap() {
    const Cell& cell = Draw(2);
    const auto [a, b] = DrawEdge();
    const auto moves = Swaps(mesh_, Stars(mesh_), cell.corners[a], cell.corners[b]);
    return !moves.empty() && Apply(moves[workspace_.Below(moves.size())]);
  }

  bool Insert() {
    Cell cell = Draw(3);
    if (workspace_.Uniform() < kEdgeChance) {
      const auto [a, b] = DrawEdge();
      cell.peak = {};
      cell.peak[a] = cell.peak[b] = 0.5;
    }
    const auto move = Split(mesh_, Stars(mesh_), workspace_.walls, cell);
    inserted_ = static_cast<int>(mesh_.vertices.size()) - 1;
    return move && Apply(*move);
  }

  // Removes the cheapest of a few vertices: beside the change so far, or where the error is low.
  void Remove() {
    Marks candidates(mesh_.vertices.size());
    if (workspace_.Uniform() < kNearChance) {
      for (size_t v = 0; v < changed_.size(); ++v)
        candidates[v] = changed_[v] && workspace_.Below(2) == 0;
    } else {
      for (int i = 0; i < 2; ++i) {
        const Cell& cell = Draw(2, -1);
        candidates[cell.corners[workspace_.Below(mesh_.dimension + 1)]] = true;
      }
    }
    if (inserted_ >= 0) candidates[inserted_] = false;
    const Marks changed = remesher_.RemoveVertices(mesh_, 1, 0, candidates);
    for (size_t v = 0; v < changed.size(); ++v) changed_[v] = changed_[v] || changed[v];
  }

  Remesher& remesher_;
  Workspace& workspace_;
  Mesh& mesh_;
  Marks changed_;
  int inserted_ = -1;
};

class Annealer {
 public:
  Annealer(Remesher& remesher, Mesh& best, double goal)
      : remesher_(remesher), workspace_(remesher.workspace()), best_(best), goal_(goal) {}

  void Run(int64_t work) {
    const int64_t start = workspace_.work();
    bool finished = true;
    for (int64_t overhead = 0; !workspace_.stopped(); overhead += kSamplesPerTrial) {
      const int64_t left = work - (workspace_.work() - start) - overhead;
      if (left <= 0 || (finished && !Shrink())) return;
      finished = (finished || Step(1.0 * left / work)) && TryToFinish();
    }
  }

 private:
  // Starts on the next size down, with a longer stride if the last size had error to spare.
  bool Shrink() {
    current_ = best_;
    const int spare = score_.level > 0 ? (goal_ - score_.level) * best_.size() / 2 : 0;
    remesher_.RemoveVertices(current_, std::max(spare, 1), 0);
    if (current_.size() == best_.size()) return false;
    for (int round = 0; round < 3; ++round) {
      remesher_.Relax(current_, round == 0 ? 4 : kPower, 15);
      if (!remesher_.SwapEdges(current_) && round > 0) break;
    }
    score_ = Settle(current_, {});
    tried_ = 0;
    return true;
  }

  // Relaxes the whole mesh, and again if an audit of its `changed` part finds more error.
  Score Settle(Mesh& mesh, const Marks& changed) {
    Score score;
    bool surprised = true;
    for (int round = 0; round < 2 && surprised; ++round) {
      remesher_.Relax(mesh, kPower, 20);
      score = remesher_.Measure(mesh, kPower);
      surprised = remesher_.Audit(mesh, false, changed);
    }
    mesh.Prune();
    return surprised ? remesher_.Measure(mesh, kPower) : score;
  }

  // True if a random change was accepted. `heat` falls from 1 to 0.
  bool Step(double heat) {
    trial_ = current_;
    const Marks changed = Trial(remesher_, trial_).Run(best_.size() - 1);
    if (changed.empty()) return false;
    const double cell = score_.norm / current_.size();  // About what one cell is worth.
    const double luck = workspace_.Uniform();
    const double limit = score_.norm + kHottestLoss * heat * luck * luck * cell;
    const double norm = remesher_.Measure(trial_, kPower).norm;
    const bool undone = std::abs(norm - score_.norm) < kNoChange * cell;
    if (undone || !(norm < limit + kSettlingGain * cell)) return false;
    const Score score = Settle(trial_, changed);
    if (!(score.norm < limit)) return false;
    std::swap(current_, trial_);
    score_ = score;
    return true;
  }

  bool TryToFinish() {
    if (score_.level > goal_ || std::abs(score_.norm - tried_) < kSameNorm) return false;
    tried_ = score_.norm;
    trial_ = current_;
    if (remesher_.Tighten(trial_, goal_).worst > goal_ || trial_.WorstError() > goal_) return false;
    best_ = trial_;
    return true;
  }

  Remesher& remesher_;
  Workspace& workspace_;
  Mesh& best_;
  const double goal_;
  Mesh current_, trial_;
  Score score_;       // Of `current_`.
  double tried_ = 0;  // The norm of the last mesh that could not be finished.
};

}  // namespace

void Search(Remesher& remesher, Mesh& mesh, double goal, int64_t work) {
  Annealer(remesher, mesh, goal).Run(work);
}

}  // namespace simplexnet::compact
