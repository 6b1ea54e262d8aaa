#include "core/enclosure/rounding_edge.h"

#include <array>

#include "core/mesh/dimensions.h"

namespace simplexnet {
namespace {

// A region's range comes from a few more operations than a vertex's does.
constexpr double kSlackPerWidth = 4;
// A vertex lends its slack to the whole region, so rounding must be alike in the middle of it.
constexpr double kSlackPerMiddleWidth = 256;
// Slack may be worth a move of this share of a coordinate. That leaves 16 bits to cancellation, as
// in (x + 273.15) - 273.45.
constexpr double kLargestMove = 0x1p-36;
// Shares of a coordinate at which to look for the inside of the domain. The first is long enough
// for a double root, and the last short enough for a narrow arch far from 0.
constexpr std::array kSteps = {0x1p-4, 0x1p-9, 0x1p-14, 0x1p-19, 0x1p-24};
// The rounding of literals up to 1e4 gives a small slack, which an argument as flat as
// cos(x) - cos(0.001) makes up for slowly. It need only be this share of the depth at any step.
constexpr double kSmallSlack = 0x1p-36, kSmallSlackPerDepth = 0x1p-16;
// Of an argument that no input moves, which has no scale but 1. It admits constants up to 1e7.
constexpr double kLargestConstantSlack = 0x1p-25;

Interval Widened(Interval a) { return {NextDown(NextDown(a.lo)), NextUp(NextUp(a.hi))}; }

bool Misses(Interval a, double slack, Interval domain) {
  return Intersect(a + Interval{-slack, slack}, domain).empty();
}

bool IsStep(const Instruction& in) { return in.kind == Kind::kFloor || in.kind == Kind::kSign; }

}  // namespace

void RoundingEdge::Start(const Region& region) {
  const int n = program_.inputs;
  points_.assign(region.coordinates.begin(), region.coordinates.end());
  vertex_count_ = region.is_box ? 1 : n + 1;
  for (int axis = 0; region.is_box && axis < n; ++axis) {
    const Interval side = region.coordinates[axis];
    if (side.lo == side.hi || !side.finite()) continue;
    points_.resize(2 * points_.size());
    std::copy_n(points_.begin(), vertex_count_ * n, points_.begin() + vertex_count_ * n);
    for (int k = 0; k < 2 * vertex_count_; ++k) {
      points_[k * n + axis] = Interval::Point(k < vertex_count_ ? side.lo : side.hi);
    }
    vertex_count_ *= 2;
  }
  for (int axis = 0; axis < n; ++axis) {
    Interval mean = {0, 0};
    for (int k = 0; k < vertex_count_; ++k) mean += points_[k * n + axis] / vertex_count_;
    points_.push_back(mean);
  }
  values_.resize(program_.code.size() * (vertex_count_ + 1));
  jumps_.assign(program_.size(), false);
  off_branch_.assign(vertex_count_ + 1, false);
}

RoundingEdge::Value RoundingEdge::value(int slot, int vertex) const {
  const Instruction& in = program_.code[slot];
  if (program_.IsConstant(slot)) return {in.constant, in.lost_digits};
  return values_[slot * (vertex_count_ + 1) + vertex];
}

std::span<const Interval> RoundingEdge::point(int vertex) const {
  const size_t n = program_.inputs;
  return std::span(points_).subspan(vertex * n, n);
}

void RoundingEdge::Probe(const Run& run, int slot) {
  const Instruction& in = program_.code[slot];
  const int source = run.source[slot];
  if (source != Run::kComputed) {
    jumps_[slot] = source == Run::kUndecided || jumps_[source];
  } else if (in.kind != Kind::kInput && !IsStep(in)) {
    jumps_[slot] = jumps_[in.a] || jumps_[in.b] ||
                   (in.site != nullptr &&
                    std::ranges::any_of(in.site->slots, [&](int a) -> bool { return jumps_[a]; }));
  }
  for (int vertex = 0; vertex <= vertex_count_; ++vertex) {
    Value& result = values_[slot * (vertex_count_ + 1) + vertex];
    if (in.kind == Kind::kInput) {
      result = {Widened(point(vertex)[in.axis]), true};
    } else if (source >= 0) {
      result = value(source, vertex);
    } else if (IsStep(in)) {
      result = {run.ranges[slot]};
    } else if (in.site != nullptr) {
      result = {
          in.site->Range([&](int a) { return value(a, vertex).range; }),
          std::ranges::any_of(in.site->slots, [&](int a) { return value(a, vertex).varies; })};
    } else {
      const Value a = value(in.a, vertex), b = value(in.b, vertex);
      const auto counts = [&](const Value& own, const Value& other) {
        return own.varies && (in.kind != Kind::kMax || own.range.hi >= other.range.lo);
      };
      result = {Apply(in, a.range, b.range), counts(a, b) || counts(b, a)};
      // Widening took the vertex across the cut.
      if (in.kind == Kind::kAtan2 && result.range.width() > 1 && vertex < vertex_count_) {
        jumps_[slot] = true;
      }
    }
    // A vertex outside the branch stands for a point on the branch's boundary.
    if (run.narrowed && Intersect(result.range, run.assumed[slot].range).empty()) {
      const Bounds& assumed = run.assumed[slot];
      result.range =
          Widened(Clamp(result.range, assumed.range)) + Interval{-assumed.blur, assumed.blur};
      off_branch_[vertex] = true;
    }
  }
}

// The slot at any point, by the branches that this run took.
Interval RoundingEdge::RangeAt(const Run& run, int slot, std::span<const Interval> point) {
  scratch_.resize(program_.size());
  const auto range = [&](int of) {
    return program_.IsConstant(of) ? program_.code[of].constant : scratch_[of];
  };
  for (const int step : run.executed) {
    const Instruction& in = program_.code[step];
    scratch_[step] = in.kind == Kind::kInput ? point[in.axis]
                     : run.source[step] >= 0 ? range(run.source[step])
                     : in.site != nullptr    ? in.site->Range(range)
                                             : Apply(in, range(in.a), range(in.b));
    if (step == slot) break;
  }
  return range(slot);
}

// An enclosure is also wide where digits were lost, as in x + 1e16 - 1e16, and that excuses
// nothing. So some corner of a small box around the vertex must be proven inside the domain, and so
// deep that a negligible part of the way there makes up for the slack.
bool RoundingEdge::IsRounding(const Run& run, int slot, Interval domain, int vertex, double slack) {
  // A point on a branch's boundary is placed by the constants of its condition.
  const bool constant = off_branch_[vertex] || !value(slot, vertex).varies;
  if (slack == 0 || (constant && slack <= kLargestConstantSlack)) return true;
  const int n = program_.inputs;
  std::vector<Interval> moved(n);
  // Depth far away cannot vouch for a large slack: the argument may be flat here and steep there.
  const std::span<const double> steps =
      slack > kLargestConstantSlack ? std::span(&kLargestMove, 1) : std::span<const double>(kSteps);
  for (const double step : steps) {
    double depth = slack * (step / kLargestMove);
    if (slack <= kSmallSlack) depth = std::min(depth, slack / kSmallSlackPerDepth);
    for (int corner = 0; corner < 1 << std::min(n, kMaxDimension); ++corner) {
      for (int axis = 0; axis < n; ++axis) {
        const double x = point(vertex)[axis].mid();
        const int bit = axis % kMaxDimension;
        // The sides differ, so that a corner leaves the diagonal x = y.
        const double side = step * (x == 0 ? 1 : std::abs(x)) * (1 - bit / (2.0 * kMaxDimension));
        moved[axis] = Interval::Point(x) + (corner >> bit & 1 ? side : -side);
      }
      const Interval there = RangeAt(run, slot, moved);
      if (there.finite() && domain.Contains(there + Interval{-depth, depth})) return true;
    }
  }
  return false;
}

// No end is rounded to 0, so a coordinate that is 0 needs no widening.
bool RoundingEdge::IsOutsideAtZero(const Run& run, int slot, Interval domain, int vertex) {
  constexpr Interval kZero = {0, 0};
  if (run.narrowed || std::ranges::count(point(vertex), kZero) == 0) return false;
  std::vector<Interval> widened;
  for (const Interval x : point(vertex)) widened.push_back(x == kZero ? x : Widened(x));
  const Interval at = RangeAt(run, slot, widened);
  return Misses(at, kSlackPerWidth * at.width(), domain);
}

RoundingEdge::Finding RoundingEdge::Judge(const Run& run, int slot, Interval domain) {
  if (probed_ == 0) Start(run.region);
  for (; probed_ < run.executed.size(); ++probed_) Probe(run, run.executed[probed_]);

  // Only a vertex on an edge lends it slack: rounding far from the edge says nothing about it.
  Interval allowed = domain;
  for (int vertex = 0; vertex < vertex_count_; ++vertex) {
    const Interval at = value(slot, vertex).range;
    const double slack = kSlackPerWidth * at.width();
    if (!std::isfinite(slack)) continue;
    const Interval reach = at + Interval{-slack, slack};
    if (Misses(at, slack, domain)) return Finding::kOutside;
    if (!reach.Contains(domain.lo) && !reach.Contains(domain.hi)) continue;
    if (IsOutsideAtZero(run, slot, domain, vertex)) return Finding::kOutside;
    if (IsRounding(run, slot, domain, vertex, slack)) {
      if (reach.Contains(domain.lo)) allowed.lo = std::min(allowed.lo, reach.lo);
      if (reach.Contains(domain.hi)) allowed.hi = std::max(allowed.hi, reach.hi);
    } else if (Misses(at, 0, domain)) {
      return Finding::kOutside;
    }
  }
  const double most = kSlackPerMiddleWidth * value(slot, vertex_count_).range.width();
  allowed = Intersect(allowed, domain + Interval{-most, most});
  return !jumps_[slot] && allowed.Contains(run.ranges[slot]) ? Finding::kRounding
                                                             : Finding::kUnknown;
}

}  // namespace simplexnet
