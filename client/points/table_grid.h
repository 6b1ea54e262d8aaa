#pragma once

#include <span>

#include "client/points/rows.h"
#include "client/points/table_file.h"

// Puts numbers that come in any order on a grid.
namespace simplexnet::cli {

// Rows of equal width. Messages call each `unit` and its number in `block.lines`.
struct NumberRows {
  PointBlock block;
  size_t width = 0;
  const char* unit = "line";

  size_t count() const { return block.lines.size(); }
  double at(size_t row, size_t column) const { return block.points[row * width + column]; }
};

// Each row is a point, from column `first` on, and then its value. `names` are those columns', or
// none.
absl::StatusOr<TableFile> GridOfPoints(const NumberRows& rows, size_t first,
                                       std::vector<std::string> names);

// Each row is a node of the first axis, and then its values at the nodes `top` of the second.
absl::StatusOr<TableFile> GridOfMatrix(const NumberRows& rows, std::span<const double> top);

}  // namespace simplexnet::cli
