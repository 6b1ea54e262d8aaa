#include "core/methods/compact/remesher.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace simplexnet::compact {
namespace {

// A swap must lower the energy to this share, or two swaps could undo each other for ever.
constexpr double kSwapGain = 0.999;
// A removal is dropped if a closer look finds this many times the error that it promised.
constexpr double kMostSurprise = 1.5;
// Error beyond the model, in tolerances, that shows a needle which needs a vertex of its own.
constexpr double kNeedleHeight = 0.2;
// Tighten raises the norm's power between these, so that it comes ever closer to the maximum.
constexpr int kFirstTightPower = 64, kLastTightPower = 1024, kTighteningRounds = 10;

bool Marked(const Marks& marks, int vertex) {
  return marks.empty() || (vertex < marks.size() && marks[vertex]);
}

// The indices below `count`, by ascending key.
template <typename Key>
std::vector<int> Ranking(size_t count, Key key) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

}  // namespace

bool Touches(const Mesh& mesh, const Cell& cell, const Marks& marks) {
  return std::ranges::any_of(mesh.corners(cell), [&](int v) { return Marked(marks, v); });
}

void Mark(const Mesh& mesh, const Move& move, Marks& marks) {
  marks.resize(mesh.vertices.size());
  for (const Cell& cell : move.added) {
    for (const int v : mesh.corners(cell)) marks[v] = true;
  }
}

Score Remesher::Measure(Mesh& mesh, int power) {
  cells_.clear();
  for (Cell& cell : mesh.cells) cells_.push_back(&cell);
  model_.Bind(mesh, cells_);
  const Score score = model_.Evaluate(power);
  for (int c = 0; c < mesh.size(); ++c) model_.Describe(c, power, mesh.cells[c]);
  return score;
}

bool Remesher::Audit(Mesh& mesh, bool thorough, const Marks& near) {
  bool found = false;
  for (Cell& cell : mesh.cells) {
    if (workspace_.stopped()) break;
    if (Touches(mesh, cell, near)) found |= auditor_.Audit(mesh, cell, thorough);
  }
  return found;
}

double Remesher::Price(Mesh& mesh, int power, std::span<Offer> offers) {
  if (offers.empty()) return 0;
  cells_.clear();
  std::vector<int> place(mesh.size(), -1);
  for (const Offer& offer : offers) {
    for (const int c : offer.move.removed) {
      if (place[c] >= 0) continue;
      place[c] = static_cast<int>(cells_.size());
      cells_.push_back(&mesh.cells[c]);
    }
  }
  std::vector<double> energies(cells_.size());
  for (Offer& offer : offers) {
    for (Cell& cell : offer.move.added) cells_.push_back(&cell);
  }
  model_.Bind(mesh, cells_);
  model_.Evaluate(power);
  int next = 0;
  for (; next < energies.size(); ++next)
    energies[next] = model_.Describe(next, power, *cells_[next]);
  for (Offer& offer : offers) {
    for (const int c : offer.move.removed) offer.before += energies[place[c]];
    for (Cell& cell : offer.move.added) {
      offer.after += model_.Describe(next++, power, cell);
      offer.worst = std::max(offer.worst, cell.error);
    }
  }
  return std::accumulate(energies.begin(), energies.end(), 0.0) / energies.size();
}

void Remesher::Confirm(const Mesh& mesh, int power, Offer& offer) {
  for (Cell& cell : offer.move.added) {
    if (!auditor_.Audit(mesh, cell, false)) continue;
    offer.after += kGuardImportance * Raise(cell.error, power);
    offer.worst = std::max(offer.worst, cell.error);
  }
}

bool Remesher::SwapEdges(Mesh& mesh, const Marks& near, int passes, int power) {
  int done = 0;
  while (done < passes && mesh.dimension > 1 && !workspace_.stopped() &&
         SwapOnce(mesh, near, power))
    ++done;
  return done > 0;
}

std::vector<Remesher::Offer> Remesher::SwapOffers(const Mesh& mesh, const Stars& stars,
                                                  const Marks& near) const {
  std::vector<Offer> offers;
  for (int a = 0; a < mesh.vertices.size(); ++a) {
    if (!Marked(near, a)) continue;
    for (const int b : Neighbours(mesh, stars[a], a)) {
      if (b < a || !Marked(near, b)) continue;
      for (Move& move : Swaps(mesh, stars, a, b)) offers.push_back({std::move(move)});
    }
  }
  return offers;
}

void Remesher::EvenValences(Mesh& mesh) {
  const Stars stars(mesh);
  std::vector<int> excess;
  for (int v = 0; v < mesh.vertices.size(); ++v) {
    const Vertex& vertex = mesh.vertices[v];
    const bool known = !vertex.frozen() && vertex.walls.size() < 2;
    excess.push_back(known ? static_cast<int>(stars[v].size()) - (vertex.walls.empty() ? 6 : 3)
                           : 0);
  }
  // Counts a move in or out, and returns the change in the sum of squares.
  const auto count = [&](const Move& move, int sign) {
    int change = 0;
    const auto add = [&](const Cell& cell, int step) {
      for (const int v : mesh.corners(cell)) {
        change += 2 * excess[v] * step + 1;
        excess[v] += step;
      }
    };
    for (const int c : move.removed) add(mesh.cells[c], -sign);
    for (const Cell& cell : move.added) add(cell, sign);
    return change;
  };
  const auto helps = [&](const Offer& offer) {
    count(offer.move, 1);
    return count(offer.move, -1) > 0;
  };
  std::vector<Offer> offers = SwapOffers(mesh, stars, {});
  std::erase_if(offers, std::not_fn(helps));
  Price(mesh, 2, offers);
  Editor editor(mesh);
  for (const int i : Ranking(offers.size(), [&](int i) { return offers[i].after; })) {
    if (!editor.Fits(offers[i].move) || !helps(offers[i])) continue;
    Confirm(mesh, 2, offers[i]);
    if (offers[i].worst < 4 && editor.Apply(offers[i].move)) count(offers[i].move, 1);
  }
}

bool Remesher::SwapOnce(Mesh& mesh, const Marks& near, int power) {
  std::vector<Offer> offers = SwapOffers(mesh, Stars(mesh), near);
  // The error goes as count^(-2/n), which says how much energy one more cell should save.
  const double cell_price = (2.0 * power / mesh.dimension - 1) * Price(mesh, power, offers);
  const auto cost = [&](const Offer& offer) {
    return offer.after - kSwapGain * offer.before + cell_price * offer.growth();
  };
  std::erase_if(offers, [&](const Offer& offer) { return !(cost(offer) < 0); });
  Editor editor(mesh);
  bool swapped = false;
  for (const int i : Ranking(offers.size(), [&](int i) { return cost(offers[i]); })) {
    if (!editor.Fits(offers[i].move)) continue;
    Confirm(mesh, power, offers[i]);
    if (cost(offers[i]) < 0) swapped |= editor.Apply(offers[i].move);
  }
  return swapped;
}

Marks Remesher::RemoveVertices(Mesh& mesh, int count, double harmless, const Marks& near) {
  constexpr int kPower = 4;  // Low, because relaxing will spread the error out.
  const Stars stars(mesh);
  std::vector<Offer> offers;
  for (int from = 0; from < mesh.vertices.size(); ++from) {
    if (!Marked(near, from) || mesh.vertices[from].frozen()) continue;
    for (const int into : Neighbours(mesh, stars[from], from)) {
      if (auto move = Collapse(mesh, stars, from, into)) offers.push_back({*std::move(move)});
    }
  }
  Price(mesh, kPower, offers);
  const auto cost = [&](int i) {
    return (offers[i].after - offers[i].before) / -offers[i].growth();
  };
  std::erase_if(offers,
                [](const Offer& offer) { return !std::isfinite(offer.after - offer.before); });
  Marks changed(mesh.vertices.size());
  Editor editor(mesh);
  for (const int i : Ranking(offers.size(), cost)) {
    Offer& offer = offers[i];
    const bool wanted = -editor.growth() < count;
    if (!editor.Fits(offer.move) || !(wanted || offer.worst < harmless)) continue;
    const double allowed = wanted ? kMostSurprise * std::max(offer.worst, 1.0) : harmless;
    Confirm(mesh, kPower, offer);
    if (offer.worst > allowed) continue;
    editor.Apply(offer.move);
    Mark(mesh, offer.move, changed);
  }
  return changed;
}

Marks Remesher::SplitCells(Mesh& mesh, int count, double limit) {
  const Stars stars(mesh);
  Editor editor(mesh);
  // One new vertex also relieves the cells around it.
  Marks relieved(mesh.vertices.size());
  for (const int c : Ranking(mesh.size(), [&](int c) { return -mesh.cells[c].error; })) {
    if (editor.growth() >= count || mesh.cells[c].error <= limit) break;
    const int corners =
        std::ranges::count_if(mesh.corners(mesh.cells[c]), [&](int v) { return relieved[v]; });
    if (corners >= 2) continue;
    const auto move = Split(mesh, stars, workspace_.walls, mesh.cells[c]);
    if (move && editor.Apply(*move)) Mark(mesh, *move, relieved);
  }
  return relieved;
}

void Remesher::PinNeedles(Mesh& mesh) {
  const Stars stars(mesh);
  Editor editor(mesh);
  for (int c = 0, count = mesh.size(); c < count && !workspace_.stopped(); ++c) {
    Cell& cell = mesh.cells[c];
    const double expected = std::max(cell.error, 1.0);
    if (!auditor_.Audit(mesh, cell, true) || cell.error < expected + kNeedleHeight) continue;
    if (const auto move = Split(mesh, stars, workspace_.walls, cell, true)) editor.Apply(*move);
  }
}

Score Remesher::Tighten(Mesh& mesh, double goal) {
  int power = kFirstTightPower;
  Score score;
  for (int round = 0; round < kTighteningRounds && !workspace_.stopped(); ++round) {
    score = Relax(mesh, power, 60);
    const bool hopeless =
        score.level > goal || (round > 2 && score.worst - goal > 3 * (goal - score.level));
    if (score.worst <= goal) {
      Measure(mesh, power);
      if (!Audit(mesh, true) || mesh.WorstError() <= goal) return score;
      score.worst = mesh.WorstError();
    } else if (hopeless) {
      break;
    } else {
      power = std::min(4 * power, kLastTightPower);
    }
  }
  Measure(mesh, power);
  return score;
}

}  // namespace simplexnet::compact
