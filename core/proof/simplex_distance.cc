#include "core/proof/simplex_distance.h"

#include <algorithm>
#include <limits>

namespace simplexnet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kMostPieces = 2048;

// Adds to each edge's score its squared length, in units of the rows' extent.
void ScoreEdges(std::span<const Interval> rows, int corners, int width, std::span<double> scores) {
  for (int c = 0; c < width; ++c) {
    Interval extent = rows[c];
    for (int i = 1; i < corners; ++i) extent = Hull(extent, rows[i * width + c]);
    for (int j = 1; j < corners && extent.hi > extent.lo; ++j) {
      for (int i = 0; i < j; ++i) {
        const double step = (rows[j * width + c].lo - rows[i * width + c].lo) / extent.width();
        scores[EdgeIndex(i, j)] += step * step;
      }
    }
  }
}

}  // namespace

SimplexDistance::SimplexDistance(const Task& task)
    : n_(task.formula.inputs()),
      m_(task.formula.outputs()),
      function_(task.formula),
      output_map_(task.output_map),
      bounds_(task.output_bounds) {}

double SimplexDistance::Bound(std::span<const Interval> places, std::span<const double> values,
                              double slack, double goal) {
  slack_ = slack;
  Frame frame;
  std::ranges::copy(places, frame.places.begin());
  std::ranges::transform(values, frame.values.begin(), Interval::Point);
  pieces_left_ = kMostPieces;
  return Refine(frame, 0, goal);
}

double SimplexDistance::Refine(const Frame& frame, int depth, double goal) {
  const double whole = Enclose(frame);
  if (whole <= goal || depth == 6 * n_ + 6 || --pieces_left_ <= 0) return whole;
  std::array<double, kMaxEdges> scores = {};
  ScoreEdges(frame.places, n_ + 1, n_, scores);
  ScoreEdges(frame.values, n_ + 1, m_, scores);
  int i = static_cast<int>(std::ranges::max_element(scores) - scores.begin()), j = 1;
  while (i >= j) i -= j++;

  double parts = 0;
  for (const int replaced : {i, j}) {
    Frame half = frame;
    for (const auto& [rows, width] : {std::pair(&half.places, n_), std::pair(&half.values, m_)}) {
      for (int c = 0; c < width; ++c) {
        (*rows)[replaced * width + c] = ((*rows)[i * width + c] + (*rows)[j * width + c]) * 0.5;
      }
    }
    parts = std::max(parts, Refine(half, depth + 1, std::max(goal, parts)));
    if (parts >= whole) return whole;
  }
  return parts;
}

double SimplexDistance::Enclose(const Frame& frame) {
  // The distance to a box is convex, so without an output map it peaks at a corner's value.
  std::span<const Interval> images = std::span(frame.values).first((n_ + 1) * m_);
  Sides box, mapped;
  if (output_map_) {
    for (int k = 0; k < m_; ++k) {
      box[k] = images[k];
      for (int i = 1; i <= n_; ++i) box[k] = Hull(box[k], images[i * m_ + k]);
      box[k] = Intersect(box[k] + Interval{-slack_, slack_}, bounds_[k]);
    }
    const std::span<Interval> image = std::span(mapped).first(m_);
    if (!output_map_->Values(std::span(box).first(m_), image).defined()) return kInfinity;
    images = image;
  }
  double bound = 0;
  const auto measure = [&](std::span<const SimplexForm> forms) {
    for (size_t row = 0; row < images.size(); row += m_) {
      Interval squares = Interval::Point(0);
      for (int k = 0; k < m_; ++k) squares += Square(forms[k].range - images[row + k]);
      bound = std::max(bound, Sqrt(squares).hi);
    }
  };
  const Verdict verdict = function_.Forms(std::span(frame.places).first((n_ + 1) * n_), measure);
  return verdict.defined() ? bound : kInfinity;
}

}  // namespace simplexnet
