#include "core/methods/cell_model.h"

#include <algorithm>
#include <cmath>

#include "core/mesh/lattice.h"
#include "core/mesh/unroll.h"
#include "core/methods/draws.h"

namespace simplexnet {

CellModel::CellModel(const Budget& budget, int inputs) : budget_(budget), n_(inputs) {
  // The edges of a bisection mesh point along vectors of -1, 0 and 1. Above four inputs there
  // are hundreds, and a sample of them serves.
  const int n = inputs;
  std::vector<uint32_t> index(n);
  Draws draws;
  while (NextIndex(std::vector<uint32_t>(n, 3), index)) {
    const int support = n - std::ranges::count(index, 0);
    const bool mirrored = *std::ranges::find_if(index, [](uint32_t i) { return i != 0; }) == 2;
    if (mirrored || (n > 4 && support > 1 && draws.Next() > (n == 5 ? 0.5 : 0.2))) continue;
    supports_.push_back(support);
    constexpr double kSteps[] = {0, 1, -1};
    for (int b = 0; b < n; ++b) {
      for (int a = 0; a <= b; ++a) {
        products_.push_back(kSteps[index[a]] * kSteps[index[b]] * (a == b ? 1 : 2));
      }
    }
  }
}

CellModel::Loads CellModel::LoadsOf(std::span<const double> hessians,
                                    const Divisions& divisions) const {
  return WithDimension(n_, [&](auto n) {
    constexpr int kEntries = EdgeCount(n);
    std::array<double, kEntries> scales;
    for (int b = 0; b < n; ++b) {
      for (int a = 0; a <= b; ++a) {
        scales[SymmetricIndex(a, b)] = -1 / (8 * divisions[a] * divisions[b]);
      }
    }
    Loads loads = {};
    for (size_t first = 0; first < hessians.size(); first += kEntries) {
      std::array<double, kEntries> scaled;
      for (int e = 0; e < kEntries; ++e) scaled[e] = hessians[first + e] * scales[e];
      std::array<Interval, n + 1> errors = {};  // At the midpoints of edges, by support.
      const double* product = products_.data();
      for (const int support : supports_) {
        double error = 0;
        SN_UNROLL
        for (int e = 0; e < kEntries; ++e) error += scaled[e] * *product++;
        errors[support] = Hull(errors[support], Interval::Point(error));
      }
      // Each bisection halves the edges with the largest support that are left.
      Interval all = {0, 0}, whole = {0, 0};
      for (int j = 1; j <= n; ++j) all = Hull(all, errors[j]);
      for (int j = 1; j <= n; ++j) {
        whole = Hull(whole, errors[j]);
        const double spread = budget_.Spread(Hull(whole, {all.lo / 4, all.hi / 4}));
        double& load = loads[n - j];
        load = budget_.allowance().groups() == 1 ? load + spread * spread
                                                 : std::max(load, spread * spread);
      }
    }
    for (int i = 0; i < n; ++i) loads[i] = std::sqrt(loads[i]);
    return loads;
  });
}

double CellModel::SteppedGrowth(const Loads& loads) const {
  const int levels = std::max(0, std::ilogb(loads[n_ - 1] + 1) / 2);
  double growth = std::ldexp(1, levels * n_), failing = growth;
  for (double scale = std::ldexp(1, -2 * levels); failing > 0; scale /= 4) {
    for (int i = 0; i < n_; ++i) {
      failing *= std::clamp((loads[i] * scale - 0.88) * 6, 0.0, 1.0);
      growth += failing;
      failing *= 2;
    }
  }
  return growth;
}

double CellModel::Pieces(double load) const {
  double pieces = n_ % 2 == 1 ? std::sqrt(load) : 1;
  for (int twos = 0; twos < n_ / 2; ++twos) pieces *= load;
  return pieces;
}

double CellModel::SmoothGrowth(const Loads& loads) const {
  double least = 1e300;
  for (int i = 0; i < n_; ++i) least = std::min(least, std::max(Pieces(loads[i]), 1.0) * (1 << i));
  return least;
}

// With g pieces, it is a rounded max(g, 1), times a charge that rises to 1 + kCharge: bisection
// overshoots by about that much. Growth over g is then least at kBestPieces.
double CellModel::ChargedGrowth(const Loads& loads) const {
  constexpr double kCharge = 0.6, kBestPieces = 1.2, kMostPieces = 1e30;
  double least = 1e300;
  for (int i = 0; i < n_; ++i) {
    const double pieces = kBestPieces * Pieces(loads[i]), g = std::min(pieces, kMostPieces);
    const double square = g * g, eighth = (square * square) * (square * square);
    const double growth = std::max(pieces, std::sqrt(std::sqrt(std::sqrt(1 + eighth))));
    least = std::min(least, growth * (1 + kCharge * square / (square + 4)) * (1 << i));
  }
  return least;
}

}  // namespace simplexnet
