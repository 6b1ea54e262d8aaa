#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/mesh/dimensions.h"

namespace simplexnet {

// The n + 1 vertices of a simplex, each with n finite coordinates.
using Corners = std::array<const double*, kMaxCorners>;

// Barycentric coordinates by Cramer's rule in integers. Each result has the true sign and, unless
// it passes the range of doubles, lies within 5u of the true value however thin the simplex is.
class ExactSimplex {
 public:
  ExactSimplex(const Corners& corners, int n);

  // If so, the other methods are not to be called.
  bool flat() const { return volume_.mantissa == 0; }

  // The sign of the determinant of the edges from the first corner.
  int orientation() const { return (volume_.mantissa > 0) - (volume_.mantissa < 0); }

  // The coordinate of a finite point that belongs to `corner`.
  double Weight(int corner, const double* point) const { return Ratio(corner, point, 1); }

  // Its derivative along an axis.
  double Slope(int corner, int axis) const;

 private:
  struct Scaled {
    double mantissa = 0;
    int64_t exponent = 0;
  };

  // Of the rows (1, corner), with (homogeneous, point) in place of row `replaced`.
  Scaled Determinant(int replaced, const double* point, int homogeneous) const;
  double Ratio(int corner, const double* point, int homogeneous) const;

  Corners corners_;
  int n_;
  Scaled volume_;
};

// The true sign of ExactSimplex::Weight, many times as fast, for a simplex that is not flat. Empty
// beyond three dimensions, or if the coordinates on some axis differ too much in size.
std::optional<int> QuickWeightSign(const Corners& corners, int n, int corner, const double* point);

}  // namespace simplexnet
