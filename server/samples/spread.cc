#include "server/samples/spread.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace simplexnet {
namespace {

// A new build samples a grid of at least 256 cells, and checks at least 256 points off it. On a
// fine mesh those are a tenth of the vertices, which typically come to twice the samples.
constexpr double kGridCells = 256;
constexpr size_t kLeastOffGrid = 512, kSamplesPerCheck = 5;
// Bounds the memory of the cells, at 16 for each sample that is chosen.
constexpr size_t kMoreHalvings = 4;
constexpr SampleSet::Index kNone = -1;

// Halves the box along each axis in turn, and gives the sample nearest to each cell's centre.
std::vector<SampleSet::Index> Central(const SampleSet& samples, const Box& box, size_t halvings) {
  const size_t n = samples.inputs();
  std::vector<SampleSet::Index> nearest(size_t{1} << halvings, kNone);
  std::vector<double> distances(nearest.size(), HUGE_VAL);
  for (SampleSet::Index i = 0; i < samples.size(); ++i) {
    size_t cell = 0;
    double distance = 0;
    for (size_t a = 0; a < n; ++a) {
      const size_t cells = size_t{1} << ((halvings + n - 1 - a) / n);
      const double t = (samples.point(i)[a] - box.lower[a]) / (box.upper[a] - box.lower[a]) * cells;
      const double place = std::clamp(std::floor(t), 0.0, cells - 1.0);
      cell = cell * cells + static_cast<size_t>(place);
      distance += (t - place - 0.5) * (t - place - 0.5);
    }
    if (distance < distances[cell]) distances[cell] = distance, nearest[cell] = i;
  }
  std::erase(nearest, kNone);
  return nearest;
}

// At most `count` samples, one from each cell. Empty cells leave room for smaller ones, so that
// where samples are sparse all of them are taken.
std::vector<SampleSet::Index> Even(const SampleSet& samples, const Box& box, size_t count) {
  const size_t first = std::bit_width(count) - 1;
  std::vector<SampleSet::Index> best;
  for (size_t halvings = first; halvings <= first + kMoreHalvings; ++halvings) {
    std::vector<SampleSet::Index> finer = Central(samples, box, halvings);
    if (finer.size() > count) break;
    best = std::move(finer);
  }
  return best;
}

}  // namespace

size_t SpreadCount(const SampleSet& samples) {
  const double n = samples.inputs();
  const size_t grid = std::lround(std::pow(std::pow(kGridCells, 1 / n) + 1, n));
  return std::min(samples.size(),
                  grid + std::max(kLeastOffGrid, samples.size() / kSamplesPerCheck));
}

std::vector<SampleSet::Index> SpreadOrder(const SampleSet& samples, const Box& box) {
  std::vector<SampleSet::Index> order;
  std::vector<bool> taken(samples.size());
  const auto take = [&](SampleSet::Index i) {
    if (!taken[i]) order.push_back(i);
    taken[i] = true;
  };
  // A grid line may be a zero of the change, so an eighth or more of the choice ignores the cells.
  // It favours the places where samples are dense.
  const auto extend = [&](size_t count) {
    if (count <= order.size()) return;
    if (count < samples.size()) std::ranges::for_each(Even(samples, box, count - count / 8), take);
    std::vector<SampleSet::Index> rest;
    for (SampleSet::Index i = 0; i < samples.size(); ++i) {
      if (!taken[i]) rest.push_back(i);
    }
    const size_t more = count - std::min(count, order.size());
    for (size_t j = 0; j < more; ++j) take(rest[(2 * j + 1) * rest.size() / (2 * more)]);
  };
  extend(std::min(kFewRechecks, samples.size()));
  extend(SpreadCount(samples));
  extend(samples.size());
  return order;
}

}  // namespace simplexnet
