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

// What a height z may be where the function is f: (f - z) / Radius(f) is within `share` of
// `centre`. Its *load* is 0 in the middle of that band, and 1 at either edge.
struct Band {
  double absolute = 0, relative = 0, centre = 0, share = 1;

  double Radius(double f) const { return absolute + relative * std::abs(f); }
};

// The heights that are allowed at one place.
struct Heights {
  double middle = 0, reach = 0;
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

  // Moves the point onto the grid if it is beyond it, and finds its cell.
  void Locate(Point& p) const;
  double At(const Point& p) const { return At(values_, p); }
  Heights Allowed(const Point& p) const;

  // The largest load at a point, on an edge without its ends, or inside a triangle.
  double Load(const Point& p) const;
  double Load(const Point& p, const Point& q) const;
  double Load(const Point& p, const Point& q, const Point& r) const;

  // Where those last two are, if they are not 0.
  Point Worst(const Point& p, const Point& q) const;
  Point Worst(const Point& p, const Point& q, const Point& r) const;

 private:
  using Values = std::vector<double>;

  void SetSides();
  double At(const Values& values, const Point& p) const;

  // These call visit(x, y, value, z) at each place where the extreme of value - z may be.
  template <typename Visit>
  void ForEachPlace(const Values& values, Visit visit, const Point& p, const Point& q) const;
  template <typename Visit>
  void ForEachPlace(const Values& values, Visit visit, const Point& p, const Point& q,
                    const Point& r) const;

  // Calls visit(x, y, load) at each place where the largest load may be.
  template <typename Visit, typename... Points>
  void ForEachLoad(Visit visit, const Points&... corners) const;
  template <typename... Points>
  double LargestLoad(const Points&... corners) const;
  template <typename... Points>
  Point WorstPlace(const Points&... corners) const;

  std::vector<double> xs_, ys_, values_;
  std::vector<double> per_x_, per_y_;  // The reciprocals of the cells' widths.
  Band band_;
  Values lower_, upper_;  // The edges of a relative band, at the nodes.
};

}  // namespace simplexnet::surface
