#include <algorithm>
#include <cmath>

#include "core/enclosure/sampler.h"
#include "core/methods/shape/draft.h"

namespace simplexnet::shape {
namespace {

// A knot that moves the map by less than this share of the tolerance is left out.
constexpr double kNegligibleBend = 0x1p-16;

// Where f rises, a knot may take the value of one before it: that is at most the tolerance above f
// there, and so here. So holding values back keeps each knot within the tolerance, and then
// splitting the pieces that fail must end.
class LineDraft final : public Draft {
 public:
  LineDraft(const Task& task, const Shape& shape, const Evaluator& start)
      : task_(task), shape_(shape), sampler_(task.formula), m_(task.formula.outputs()) {
    std::vector<double> xs = start.map().mesh.vertices, turns;
    for (const auto& stretches : shape.stretches()) {
      for (const Shape::Stretch& stretch : stretches) turns.push_back(stretch.end);
    }
    std::ranges::sort(turns);
    xs.insert(xs.end(), turns.begin(), turns.end());
    if (!task.interpolate) AddCrossings(start.map(), xs);
    std::ranges::sort(xs);
    xs.erase(std::ranges::unique(xs).begin(), xs.end());

    std::vector<double> ys(xs.size() * m_);
    if (task.interpolate) {
      sampler_.Sample(xs, ys);
    } else {
      start.Evaluate(xs, ys, {}, Outside::kClamp);
    }
    for (size_t j = 0; j < m_; ++j) HoldBack(j, xs, ys);
    for (size_t i = 0; i < xs.size(); ++i) {
      const std::span<const double> y(&ys[i * m_], m_);
      if (i == 0 || i + 1 == xs.size() ||
          Bends(xs[i], y, xs[i + 1], y.data() + m_,
                *std::ranges::upper_bound(turns, xs_.back()) < xs[i + 1])) {
        Append(xs[i], y);
      }
    }
  }

  PiecewiseLinear Map() const override {
    PiecewiseLinear map = {{1, xs_}, static_cast<int>(m_), ys_};
    for (VertexId v = 1; v < xs_.size(); ++v)
      map.mesh.simplices.insert(map.mesh.simplices.end(), {v - 1, v});
    return map;
  }

  void Mend(const MapProof::Outcome& refusal) override {
    const std::vector<double> xs = std::exchange(xs_, {}), ys = std::exchange(ys_, {});
    std::vector<double> y(m_);
    for (size_t s = 0, failure = 0; s < xs.size(); ++s) {
      Append(xs[s], {&ys[s * m_], m_});
      if (failure == refusal.failures.size() || refusal.failures[failure] != s) continue;
      const double margin = kLeastSplit * (xs[s + 1] - xs[s]);
      const double x =
          std::clamp(refusal.worst_points[failure++], xs[s] + margin, xs[s + 1] - margin);
      sampler_.Sample({&x, 1}, y);
      for (size_t j = 0; j < m_; ++j) {
        const auto [least, greatest] = std::minmax(ys[s * m_ + j], ys[(s + 1) * m_ + j]);
        y[j] = std::clamp(y[j], least, greatest);
      }
      if (xs[s] < x && x < xs[s + 1]) Append(x, y);
    }
  }

 private:
  // With knots where the map leaves a range, clamping the knots clamps the whole map.
  void AddCrossings(const PiecewiseLinear& map, std::vector<double>& xs) const {
    for (size_t s = 0; s < map.mesh.simplex_count(); ++s) {
      const size_t from = map.mesh.simplex(s)[0], to = map.mesh.simplex(s)[1];
      for (size_t j = 0; j < m_; ++j) {
        const double first = map.values[from * m_ + j], rise = map.values[to * m_ + j] - first;
        for (const double level : {shape_.ranges()[j].lo, shape_.ranges()[j].hi}) {
          const double share = (level - first) / rise;
          if (0 < share && share < 1)
            xs.push_back(std::lerp(map.mesh.vertices[from], map.mesh.vertices[to], share));
        }
      }
    }
  }

  // Makes output j keep the shape.
  void HoldBack(size_t j, const std::vector<double>& xs, std::vector<double>& ys) const {
    const Interval range = shape_.ranges()[j];
    auto stretch = shape_.stretches()[j].begin();
    ys[j] = std::clamp(ys[j], range.lo, range.hi);
    for (size_t i = 1; i < xs.size(); ++i) {
      while (stretch->end < xs[i]) ++stretch;
      const int direction = stretch->direction;
      double& y = ys[i * m_ + j];
      // A peak that comes just after the function's moves back to it.
      if (xs[i] == stretch->end && i + 1 < xs.size() && stretch[1].direction == -direction &&
          direction * (ys[(i + 1) * m_ + j] - y) > 0) {
        y = ys[(i + 1) * m_ + j];
      }
      y = std::clamp(y, range.lo, range.hi);
      if (const double before = ys[(i - 1) * m_ + j]; direction * (y - before) <= 0) y = before;
    }
  }

  // Whether a knot is needed between the last one and the next. If f turns between those, it is
  // unless all is flat.
  bool Bends(double x, std::span<const double> y, double next_x, const double* next_y,
             bool turns) const {
    const Tolerance& tolerance = task_.tolerance;
    const double share = (x - xs_.back()) / (next_x - xs_.back());
    for (size_t j = 0; j < m_; ++j) {
      const double last = ys_[ys_.size() - m_ + j];
      if (last == y[j] && y[j] == next_y[j]) continue;
      const double limit =
          tolerance.absolute[j % tolerance.absolute.size()] + tolerance.relative * std::abs(y[j]);
      if (turns || std::abs(std::lerp(last, next_y[j], share) - y[j]) > kNegligibleBend * limit) {
        return true;
      }
    }
    return false;
  }

  void Append(double x, std::span<const double> y) {
    xs_.push_back(x);
    ys_.insert(ys_.end(), y.begin(), y.end());
  }

  const Task& task_;
  const Shape& shape_;
  Sampler sampler_;
  size_t m_;
  std::vector<double> xs_, ys_;  // The knots, ascending, and their values.
};

}  // namespace

std::unique_ptr<Draft> Draft::OfLine(const Task& task, const Shape& shape, const Evaluator& start) {
  return std::make_unique<LineDraft>(task, shape, start);
}

}  // namespace simplexnet::shape
