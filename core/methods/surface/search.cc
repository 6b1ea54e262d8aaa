#include "core/methods/surface/search.h"

#include <algorithm>
#include <cmath>

namespace simplexnet::surface {
namespace {

// These were tuned on two terrains. Twice or half of any changes the result by a few percent.
constexpr int kScales = 3;                     // Of a move, each half the one before.
constexpr double kStride = 0.25, kRise = 0.6;  // The largest, in edges and in radii of the band.
constexpr int kMoves = 6, kRepairMoves = 3;    // For each visit to a vertex.
constexpr double kLoosest = 1.7;   // A removal that leaves a higher load is seldom repaired.
constexpr double kFlipLoad = 0.8;  // A repair flips only edges beside such a load.
// A round of repair stalls unless it leaves less than this share of the least excess so far. The
// smaller the excess, the more stalls are allowed, up to the reciprocal of the second number.
constexpr double kProgress = 0.85, kLeastExcess = 0.02;

constexpr double kReach = 0.999;       // Of the band, so that rounding leaves a vertex inside.
constexpr double kCellsPerPoll = 1e6;  // A few milliseconds of measuring.
constexpr double kMostStepsPerPoll = 1024;

void AddStep(Point& point, double share, const Point& from, const Point& to) {
  point.x += share * (to.x - from.x);
  point.y += share * (to.y - from.y);
  point.z += share * (to.z - from.z);
}

}  // namespace

// SplitMix64, by Steele, Lea and Flood.
uint64_t Search::Random() {
  uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

bool Search::Stopped() {
  if (++steps_ < next_poll_ || stopped_) return stopped_;
  next_poll_ = steps_ + static_cast<int64_t>(
                            std::min(kCellsPerPoll / cells_per_vertex(), kMostStepsPerPoll));
  return stopped_ = !options_.Interrupted().ok();
}

// Places the vertex, and brings its height into the band.
void Search::Settle(Fan& fan) const {
  mesh_.Place(fan);
  const auto [middle, reach] = surface_.Allowed(fan.point);
  const double inside = interpolate_ ? 0 : kReach * reach;
  fan.point.z = std::clamp(fan.point.z, middle - inside, middle + inside);
}

bool Search::TryMove(int v, double temperature, double most_load) {
  if (Stopped()) return false;
  Fan fan = mesh_[v];
  const Point from = fan.point;
  const double scale = 1.0 / (1 << Below(kScales));
  const int kind = Below(4);  // The height, both, or twice the place.
  if (kind > 0 || interpolate_) {
    // Steps towards neighbours suit a stretched mesh, and keep to its slope.
    for (int step = 0; step < 2; ++step) {
      const int to = fan.spokes[Below(fan.size)].to;
      if (to != kOutside && (fan.walls == 0 || (fan.walls & mesh_[to].walls) != 0))
        AddStep(fan.point, kStride * scale * Signed(), from, mesh_[to].point);
    }
  }
  if (kind <= 1) fan.point.z += kRise * scale * Signed() * surface_.Allowed(from).reach;
  Settle(fan);
  if (!mesh_.Measure(fan, Cost(mesh_[v]) + temperature * Uniform(), most_load)) return false;
  mesh_.Move(v, fan);
  return true;
}

void Search::Relax(int v, double temperature) {
  if (mesh_[v].size == 0 || stopped_) return;
  const double most_load = mesh_[v].Worst() <= 1 ? 1 : HUGE_VAL;
  for (int k = 0; k < mesh_[v].size; ++k) {
    if (mesh_[v].spokes[k].to > v) mesh_.TryFlip(v, k, temperature * Uniform(), most_load);
  }
  for (int move = 0; move < kMoves; ++move) TryMove(v, temperature, most_load);
  mesh_.Mark();
}

void Search::Refine(int v, double level) {
  const Fan& own = mesh_[v];
  const float worst = own.Worst();
  if (worst <= level || Stopped()) return;
  int k = 0;
  while (std::max(own.spokes[k].edge, own.spokes[k].triangle) < worst) ++k;
  const int a = own.spokes[k].to, b = own.spokes[own.Next(k)].to;
  const bool on_edge = own.spokes[k].edge == worst;
  const Point place = on_edge ? surface_.Worst(own.point, mesh_[a].point)
                              : surface_.Worst(own.point, mesh_[a].point, mesh_[b].point);
  std::optional<Fan> best;
  double least = HUGE_VAL;
  const auto consider = [&](int from, int to, bool halve) {
    Fan fan = mesh_.AroundEdge(from, mesh_[from].Find(to));
    if (halve) {
      AddStep(fan.point, 0.5, mesh_[from].point, mesh_[to].point);
    } else {
      fan.point = place;
    }
    mesh_.Place(fan);
    fan.point.z = surface_.Allowed(fan.point).middle;
    if (const auto cost = mesh_.Measure(fan, least, HUGE_VAL)) least = *cost, best = fan;
  };
  for (const bool halve : {false, true}) {
    if (best) break;
    consider(v, a, halve);
    if (on_edge) continue;
    consider(a, b, halve);
    consider(b, v, halve);
  }
  if (!best) return;
  const int added = mesh_.Insert(*best);
  for (const Fan::Spoke& spoke : best->ring()) {
    if (spoke.to == kOutside) continue;
    for (int i = 0; i < mesh_[spoke.to].size; ++i) mesh_.TryFlip(spoke.to, i, 0, HUGE_VAL);
    for (int i = 0; i < mesh_[spoke.to].size && mesh_[spoke.to].size == Fan::kMostSpokes; ++i)
      mesh_.TryFlip(spoke.to, i, HUGE_VAL, HUGE_VAL);
  }
  if (added != kOutside) Relax(added, 0);
}

bool Search::Repair(int v, double temperature) {
  overloaded_ = {v};
  double best = HUGE_VAL;
  for (int stalls = 0;;) {
    // Every change was at a listed vertex, so any load above 1 is at one or at a neighbour.
    const auto note = [&](int u) {
      if (u != kOutside && std::ranges::count(overloaded_, u) == 0 && mesh_[u].Worst() > 1)
        overloaded_.push_back(u);
    };
    for (size_t i = 0, count = overloaded_.size(); i < count; ++i) {
      for (const Fan::Spoke& spoke : mesh_[overloaded_[i]].ring()) note(spoke.to);
    }
    std::erase_if(overloaded_, [&](int u) { return mesh_[u].Worst() <= 1; });
    if (overloaded_.empty()) return true;
    double excess = 0;
    for (const int u : overloaded_) excess = std::max(excess, mesh_[u].Worst() - 1.0);
    if (excess < kProgress * best) {
      best = excess;
    } else if (++stalls * (excess + kLeastExcess) > 1) {
      return false;
    }

    for (size_t i = 0, count = overloaded_.size(); i < count; ++i) {
      const int u = overloaded_[i];
      for (int k = 0; k < mesh_[u].size; ++k) {
        const Fan& fan = mesh_[u];
        const int left = fan.spokes[fan.Next(k)].to;
        if (std::max({fan.spokes[k].edge, fan.spokes[k].triangle,
                      fan.spokes[fan.Previous(k)].triangle}) > kFlipLoad &&
            mesh_.TryFlip(u, k, temperature * Uniform(), HUGE_VAL)) {
          note(left);
        }
      }
      for (int move = 0; move < kRepairMoves; ++move) TryMove(u, temperature, HUGE_VAL);
    }
  }
}

void Search::TryRemove(int v, double temperature) {
  const Fan& own = mesh_[v];
  std::optional<Fan> best;
  int best_spoke = 0;
  double least = HUGE_VAL;
  for (int k = 0; k < own.size && !stopped_; ++k) {
    if (own.spokes[k].to < v) continue;
    std::optional<Fan> fan = mesh_.AroundEnds(v, k);
    if (!fan) continue;
    const Fan& other = mesh_[own.spokes[k].to];
    const double share = own.walls == other.walls ? Uniform() : fan->walls == own.walls ? 0 : 1;
    AddStep(fan->point, share, own.point, other.point);
    Settle(*fan);
    ++steps_;
    const auto cost = mesh_.Measure(*fan, least, kLoosest);
    if (cost) least = *cost, best = fan, best_spoke = k;
  }
  if (!best) return;
  mesh_.Mark();
  mesh_.Collapse(v, best_spoke, *best);
  if (!Repair(v, temperature)) mesh_.Undo();
}

}  // namespace simplexnet::surface
