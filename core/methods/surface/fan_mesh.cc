#include "core/methods/surface/fan_mesh.h"

#include <algorithm>
#include <cmath>

namespace simplexnet::surface {
namespace {

// A triangle is flat if its width along an axis is below this share of its extent there, or of a
// usual step. Rounding grows with the reciprocal, which an export in float cannot afford.
constexpr double kFlattest = 0.01;

// The eighth power of the loads evens them out. This much more for each unit above 1 puts those
// first.
constexpr double kOverloadCost = 25;

// The narrowest cell, unless a side with `parts` has narrower ones.
double UsualStep(const std::vector<double>& nodes, double parts) {
  double step = (nodes.back() - nodes.front()) / parts;
  for (size_t i = 1; i < nodes.size(); ++i) step = std::min(step, nodes[i] - nodes[i - 1]);
  return step;
}

void InsertAfter(Fan& fan, int k, Fan::Spoke spoke) {
  std::copy_backward(&fan.spokes[k] + 1, &fan.spokes[0] + fan.size, &fan.spokes[0] + fan.size + 1);
  fan.spokes[k + 1] = spoke;
  ++fan.size;
}

void Erase(Fan& fan, int k) {
  std::copy(&fan.spokes[k] + 1, &fan.spokes[0] + fan.size, &fan.spokes[k]);
  --fan.size;
}

}  // namespace

int Fan::Find(int neighbour) const {
  return static_cast<int>(std::ranges::find(ring(), neighbour, &Spoke::to) - ring().begin());
}

bool Fan::Add(int neighbour) {
  if (size == kMostSpokes) return false;
  spokes[size++] = {neighbour};
  return true;
}

float Fan::Worst() const {
  float most = load;
  for (const Spoke& spoke : ring()) most = std::max({most, spoke.edge, spoke.triangle});
  return most;
}

double Cost(double load) {
  const double square = load * load, fourth = square * square;
  return fourth * fourth + kOverloadCost * std::max(load - 1, 0.0);
}

double Cost(const Fan& fan) {
  double sum = Cost(fan.load);
  for (const Fan::Spoke& spoke : fan.ring()) sum += Cost(spoke.edge) + Cost(spoke.triangle);
  return sum;
}

FanMesh::FanMesh(const Surface& surface, double triangles)
    : surface_(surface),
      step_x_(UsualStep(surface.xs(), std::sqrt(triangles))),
      step_y_(UsualStep(surface.ys(), std::sqrt(triangles))),
      fans_(4),
      in_journal_(4) {
  const std::vector<int> rings[] = {{1, 2, 3}, {2, 0}, {3, 0, 1}, {0, 2}};
  const int walls[] = {Fan::kLeft | Fan::kBottom, Fan::kRight | Fan::kBottom,
                       Fan::kRight | Fan::kTop, Fan::kLeft | Fan::kTop};
  for (int v = 0; v < 4; ++v) {
    Fan& fan = fans_[v];
    fan.walls = walls[v];
    Place(fan);
    fan.point.z = surface.Allowed(fan.point).middle;
    for (const int neighbour : rings[v]) fan.Add(neighbour);
    fan.Add(kOutside);
  }
  for (Fan& fan : fans_) Measure(fan, HUGE_VAL, HUGE_VAL);
}

bool FanMesh::TurnsLeft(const Point& p, const Point& q, const Point& r) const {
  const double area = (q.x - p.x) * (r.y - p.y) - (q.y - p.y) * (r.x - p.x);
  const double wide = std::max({p.x, q.x, r.x}) - std::min({p.x, q.x, r.x});
  const double high = std::max({p.y, q.y, r.y}) - std::min({p.y, q.y, r.y});
  return area > kFlattest * std::max({wide * high, step_x_ * high, wide * step_y_});
}

void FanMesh::Place(Fan& fan) const {
  if ((fan.walls & Fan::kLeft) != 0) fan.point.x = surface_.xs().front();
  if ((fan.walls & Fan::kRight) != 0) fan.point.x = surface_.xs().back();
  if ((fan.walls & Fan::kBottom) != 0) fan.point.y = surface_.ys().front();
  if ((fan.walls & Fan::kTop) != 0) fan.point.y = surface_.ys().back();
  surface_.Locate(fan.point);
}

std::optional<double> FanMesh::Measure(Fan& fan, double most_cost, double most_load) const {
  // The cheap tests come first.
  fan.load = static_cast<float>(surface_.Load(fan.point));
  if (!(fan.load <= 1)) return std::nullopt;
  for (int k = 0; k < fan.size; ++k) {
    const int a = fan.spokes[k].to, b = fan.spokes[fan.Next(k)].to;
    if (a != kOutside && b != kOutside && !TurnsLeft(fan.point, fans_[a].point, fans_[b].point))
      return std::nullopt;
  }
  double cost = Cost(fan.load);
  const auto fits = [&](float& entry, double load) {
    entry = static_cast<float>(load);
    cost += Cost(entry);
    return cost <= most_cost && entry <= most_load;
  };
  for (int k = 0; k < fan.size; ++k) {
    const int a = fan.spokes[k].to;
    if (a != kOutside && !fits(fan.spokes[k].edge, surface_.Load(fan.point, fans_[a].point)))
      return std::nullopt;
  }
  for (int k = 0; k < fan.size; ++k) {
    const int a = fan.spokes[k].to, b = fan.spokes[fan.Next(k)].to;
    if (a == kOutside || b == kOutside) continue;
    if (!fits(fan.spokes[k].triangle, surface_.Load(fan.point, fans_[a].point, fans_[b].point)))
      return std::nullopt;
  }
  return cost;
}

std::optional<Fan> FanMesh::AroundEnds(int v, int k) const {
  const Fan& own = fans_[v];
  if (own.spokes[k].to == kOutside) return std::nullopt;
  const Fan& other = fans_[own.spokes[k].to];
  Fan fan = {.point = own.point, .walls = static_cast<uint8_t>(own.walls | other.walls)};
  const auto has = [&](int walls) { return (fan.walls & walls) == walls; };
  const int size = own.size + other.size - 4;
  if (has(Fan::kLeft | Fan::kRight) || has(Fan::kBottom | Fan::kTop) || size < 3 ||
      size > Fan::kUsualSpokes)
    return std::nullopt;
  for (int i = own.Next(k); own.Next(i) != k; i = own.Next(i)) fan.Add(own.spokes[i].to);
  const int back = other.Find(v);
  for (int i = other.Next(back); other.Next(i) != back; i = other.Next(i))
    fan.Add(other.spokes[i].to);
  if (std::ranges::count(fan.ring(), kOutside, &Fan::Spoke::to) > 1) return std::nullopt;
  return fan;
}

Fan FanMesh::AroundEdge(int v, int k) const {
  const Fan& own = fans_[v];
  const int to = own.spokes[k].to;
  Fan fan = {.point = own.point, .walls = static_cast<uint8_t>(own.walls & fans_[to].walls)};
  for (const int neighbour : {v, own.spokes[own.Previous(k)].to, to, own.spokes[own.Next(k)].to})
    fan.Add(neighbour);
  return fan;
}

// Around each neighbour, v takes the place of whatever is between the neighbours on either side.
void FanMesh::Install(int v, const Fan& fan) {
  Edit(v) = fan;
  for (int k = 0; k < fan.size; ++k) {
    const Fan::Spoke &spoke = fan.spokes[k], &before = fan.spokes[fan.Previous(k)];
    if (spoke.to == kOutside) continue;
    Fan& around = Edit(spoke.to);
    const int after = fan.spokes[fan.Next(k)].to;
    int at = around.Find(after);
    around.spokes[at].triangle = spoke.triangle;
    const Fan::Spoke back = {v, spoke.edge, before.triangle};
    if (around.spokes[around.Next(at)].to == before.to) {
      InsertAfter(around, at, back);
      continue;
    }
    at = around.Next(at);
    around.spokes[at] = back;
    if (around.spokes[around.Next(at)].to != before.to) Erase(around, around.Next(at));
  }
}

void FanMesh::Collapse(int v, int k, const Fan& fan) {
  const int gone = fans_[v].spokes[k].to;
  Edit(gone).size = 0;
  free_.push_back(gone);
  Install(v, fan);
}

int FanMesh::Insert(const Fan& fan) {
  if (std::ranges::any_of(fan.ring(), [&](const Fan::Spoke& spoke) {
        return spoke.to != kOutside && fans_[spoke.to].size == Fan::kMostSpokes;
      })) {
    return kOutside;
  }
  if (free_.empty()) {
    free_.push_back(slots());
    fans_.emplace_back();
    in_journal_.push_back(false);
  }
  const int v = free_.back();
  free_.pop_back();
  Install(v, fan);
  return v;
}

bool FanMesh::TryFlip(int v, int k, double allowed, double most_load) {
  const Fan& own = fans_[v];
  const Fan::Spoke spoke = own.spokes[k], before = own.spokes[own.Previous(k)];
  const int to = spoke.to, right = before.to, left = own.spokes[own.Next(k)].to;
  if (to == kOutside || left == kOutside || right == kOutside) return false;
  if (std::max(fans_[left].size, fans_[right].size) >= Fan::kUsualSpokes) return false;
  const Point &p = own.point, &q = fans_[to].point, &l = fans_[left].point, &r = fans_[right].point;
  if (!TurnsLeft(p, r, l) || !TurnsLeft(q, l, r)) return false;
  allowed += Cost(spoke.edge) + Cost(spoke.triangle) + Cost(before.triangle);
  const auto edge = static_cast<float>(surface_.Load(l, r));
  if (edge > most_load || Cost(edge) > allowed) return false;
  const auto near = static_cast<float>(surface_.Load(p, r, l)),
             far = static_cast<float>(surface_.Load(q, l, r));
  if (std::max(near, far) > most_load || !(Cost(edge) + Cost(near) + Cost(far) <= allowed))
    return false;

  const auto drop = [&](int from, int neighbour, float triangle) {
    Fan& fan = Edit(from);
    const int at = fan.Find(neighbour);
    fan.spokes[fan.Previous(at)].triangle = triangle;
    Erase(fan, at);
  };
  const auto join = [&](int from, int neighbour, int after, float first, float second) {
    Fan& fan = Edit(from);
    const int at = fan.Find(after);
    fan.spokes[at].triangle = first;
    InsertAfter(fan, at, {neighbour, edge, second});
  };
  drop(v, to, near);
  drop(to, v, far);
  join(left, right, v, near, far);
  join(right, left, to, far, near);
  return true;
}

Fan& FanMesh::Edit(int v) {
  if (!in_journal_[v]) journal_.emplace_back(v, fans_[v]);
  in_journal_[v] = true;
  return fans_[v];
}

void FanMesh::Mark() {
  for (const auto& [v, fan] : journal_) in_journal_[v] = false;
  journal_.clear();
  marked_free_ = free_.size();
}

void FanMesh::Undo() {
  for (const auto& [v, fan] : journal_) fans_[v] = fan;
  free_.resize(marked_free_);
  Mark();
}

}  // namespace simplexnet::surface
