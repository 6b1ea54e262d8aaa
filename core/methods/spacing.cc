#include "core/methods/spacing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace simplexnet {
namespace {

// How fast the width may grow with the distance: neighbours differ by up to e^kGrowth. Without a
// limit, a wide cell would reach into the tail of a layer, or across a kink.
constexpr double kGrowth = 1.5;
constexpr double kStep = 0.25;  // Of a cell, where the width varies.

}  // namespace

double Spacing::Narrowest(double length, double from, double to) {
  return std::max(0x1p-32 * std::max(std::abs(from), std::abs(to)), 0x1p-200 * length);
}

Spacing::Spacing(std::span<const double> faces, std::span<const double> cells) {
  const size_t count = cells.size();
  const double length = faces.back() - faces.front();
  const double scale = std::min(1.0, kMostCells / std::accumulate(cells.begin(), cells.end(), 0.0));
  std::vector<double> widths(count), at_face(count + 1, length);
  for (size_t i = 0; i < count; ++i) {
    const double wanted = (faces[i + 1] - faces[i]) / (scale * cells[i]);
    widths[i] = std::max(std::min(length, wanted), Narrowest(length, faces[i], faces[i + 1]));
    at_face[i] = std::min(at_face[i], widths[i]);
    at_face[i + 1] = widths[i];
  }
  for (size_t i = 0; i < count; ++i) {
    at_face[i + 1] = std::min(at_face[i + 1], at_face[i] + kGrowth * (faces[i + 1] - faces[i]));
  }
  for (size_t i = count; i-- > 0;) {
    at_face[i] = std::min(at_face[i], at_face[i + 1] + kGrowth * (faces[i + 1] - faces[i]));
  }

  places_ = {faces.front()};
  counts_ = {0};
  for (size_t i = 0; i < count; ++i) {
    // A stretch's own width holds at its middle cell, so the limit starts half a cell early.
    const double start = faces[i], end = faces[i + 1];
    const auto width = [&](double x) {
      return std::min({widths[i], at_face[i] + kGrowth * (x - start + at_face[i] / 2),
                       at_face[i + 1] + kGrowth * (end - x + at_face[i + 1] / 2)});
    };
    const bool even = width(start) == widths[i] && width(end) == widths[i];
    for (double x = start; x < end;) {
      const double stepped = std::max(x + kStep * width(x), std::nextafter(x, end));
      const double next = even ? end : std::min(end, stepped);
      counts_.push_back(counts_.back() + (next - x) / width(std::midpoint(x, next)));
      places_.push_back(x = next);
    }
  }
}

std::vector<double> Spacing::KnotsFor(double cells) const {
  const int count = static_cast<int>(std::clamp<double>(std::round(cells), 1, kMostCells));
  std::vector<double> knots = {places_.front()};
  for (int i = 1, j = 0; i < count; ++i) {
    const double below = counts_.back() * i / count;
    while (counts_[j + 1] < below) ++j;
    const double share = (below - counts_[j]) / (counts_[j + 1] - counts_[j]);
    const double knot = places_[j] + share * (places_[j + 1] - places_[j]);
    if (knot > knots.back() && knot < places_.back()) knots.push_back(knot);
  }
  knots.push_back(places_.back());
  return knots;
}

}  // namespace simplexnet
