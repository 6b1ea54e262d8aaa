#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace simplexnet {

// How densely cells should lie along one axis, from which the knots of a graded lattice follow.
class Spacing {
 public:
  // Keeps a search for a cell, and the choice of the knots, quick.
  static constexpr uint32_t kMostCells = 1 << 16;

  // The stretch between faces[i] and faces[i + 1] wants cells[i] cells, which may be a fraction or
  // 0. It gets more where its cells would be far wider than their neighbours, and fewer where they
  // would be too narrow for float64 to bisect.
  Spacing(std::span<const double> faces, std::span<const double> cells);

  // The narrowest cell for an axis of this length, between two places. It leaves 16 bits to
  // bisection.
  static double Narrowest(double length, double from, double to);

  double cells() const { return counts_.back(); }

  // Knots for `cells` cells, with widths in the proportions that were asked for. There may be
  // fewer, since they always rise.
  std::vector<double> KnotsFor(double cells) const;

 private:
  std::vector<double> places_, counts_;  // The cells that lie below each place.
};

}  // namespace simplexnet
