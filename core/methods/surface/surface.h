#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace simplexnet::surface {

// A vertex of a piecewise-linear surface, and the cell of the grid that it is over.
struct Point {
  double x = 0, y = 0, z = 0;
  int i = 0, j = 0;
};

// What a height z may be where the function is f:
//   |(f - z) / (absolute + relative |f|) - centre| is at most 1.
// That number is its *load*.
struct Band {
  double absolute = 0, relative = 0, centre = 0;

  double Radius(double f) const { return absolute + relative * std::abs(f); }
  double Middle(double f) const { return f - centre * Radius(f); }
  // About the same middle.
  Band Narrowed(double share) const { return {absolute * share, relative * share, centre / share}; }
};

// A function that is bilinear in each cell of a grid. Less an affine function it still is, so over
// a triangle the difference has its extremes at the corners, at the nodes inside, where an edge
// crosses a line of the grid, and at most once between two crossings. Nothing here proves a bound.
class Surface {
 public:
  // `values` is [xs, ys].
  Surface(std::vector<double> xs, std::vector<double> ys, std::vector<double> values, Band band);

  const std::vector<double>& xs() const { return xs_; }
  const std::vector<double>& ys() const { return ys_; }
  const Band& band() const { return band_; }

  // Moves the point onto the grid if it is beyond it, and finds its cell.
  void Locate(Point& p) const;
  double At(const Point& p) const;

  // The largest load at a point, on an edge without its ends, or inside a triangle.
  double Load(const Point& p) const;
  double Load(const Point& p, const Point& q) const;
  double Load(const Point& p, const Point& q, const Point& r) const;

  // Where those last two are, if they are not 0.
  Point Worst(const Point& p, const Point& q) const;
  Point Worst(const Point& p, const Point& q, const Point& r) const;

 private:
  // These call visit(x, y, f, z) at each place where the extreme may be.
  template <typename Visit>
  void ForEachPlace(Visit visit, const Point& p, const Point& q) const;
  template <typename Visit>
  void ForEachPlace(Visit visit, const Point& p, const Point& q, const Point& r) const;

  template <typename... Points>
  double LargestLoad(const Points&... corners) const;
  template <typename... Points>
  Point WorstPlace(const Points&... corners) const;

  double LoadOf(double f, double z) const {
    return std::abs((f - z) / band_.Radius(f) - band_.centre);
  }

  std::vector<double> xs_, ys_, values_;
  std::vector<double> per_x_, per_y_;  // The reciprocals of the cells' widths.
  Band band_;
};

}  // namespace simplexnet::surface
