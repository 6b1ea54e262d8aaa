#include "client/points/table_grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "core/formula/table.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::cli {
namespace {

std::string Place(const NumberRows& rows, size_t row) {
  return absl::StrCat(rows.unit, " ", rows.block.lines[row]);
}

absl::Status CheckFinite(const NumberRows& rows) {
  const std::vector<double>& numbers = rows.block.points;
  const size_t i = std::ranges::find_if_not(numbers, [](double x) { return std::isfinite(x); }) -
                   numbers.begin();
  if (i == numbers.size()) return absl::OkStatus();
  return Invalid(Place(rows, i / rows.width), ": column ", i % rows.width + 1, " is ",
                 FormatNumber(numbers[i]), ", and a table needs a finite number there");
}

std::vector<double> DistinctValues(const NumberRows& rows, size_t column) {
  absl::flat_hash_set<double> seen;
  for (size_t row = 0; row < rows.count(); ++row) seen.insert(rows.at(row, column) + 0.0);
  std::vector<double> nodes(seen.begin(), seen.end());
  std::ranges::sort(nodes);
  return nodes;
}

// The point that has this place in the row-major values.
std::string DescribeNode(const TableFile& table, size_t place) {
  std::vector<double> point(table.axes.size());
  for (size_t a = point.size(); a-- > 0; place /= table.axes[a].size())
    point[a] = table.axes[a][place % table.axes[a].size()];
  if (!table.names.empty()) return FormatPoint(table.names, point);
  return absl::StrCat(
      "(", absl::StrJoin(point, ", ", [](std::string* out, double x) { *out += FormatNumber(x); }),
      ")");
}

// The indices of `nodes` by ascending value.
std::vector<size_t> Order(std::span<const double> nodes) {
  std::vector<size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return nodes[i]; });
  return order;
}

}  // namespace

absl::StatusOr<TableFile> GridOfPoints(const NumberRows& rows, size_t first,
                                       std::vector<std::string> names) {
  const size_t axes = rows.width - first - 1;
  if (axes < 1 || axes > kMaxTableAxes) {
    return Invalid("a row for each point needs 2 to ", kMaxTableAxes + 1,
                   " columns, with the value last, and this has ", axes + 1);
  }
  if (rows.count() == 0) return Invalid("has a header, and no row of numbers that fits it");
  SN_RETURN_IF_ERROR(CheckFinite(rows));
  TableFile table = {.names = std::move(names)};
  if (!table.names.empty()) {
    table.value_name = table.names.back();
    table.names.pop_back();
  }
  double nodes = 1;
  for (size_t a = 0; a < axes; ++a)
    nodes *= static_cast<double>(table.axes.emplace_back(DistinctValues(rows, first + a)).size());

  // If the grid is larger than this, one of this many places is already without a row.
  const auto places = static_cast<size_t>(std::min(nodes, static_cast<double>(rows.count() + 1)));
  const size_t none = rows.count();
  std::vector<size_t> row_at(places, none);
  for (size_t row = 0; row < rows.count(); ++row) {
    size_t place = 0;
    for (size_t a = 0; a < axes; ++a) {
      const std::vector<double>& axis = table.axes[a];
      const size_t node = std::ranges::lower_bound(axis, rows.at(row, first + a)) - axis.begin();
      place = std::min(place * axis.size() + node, places);
    }
    if (place == places) continue;
    if (row_at[place] != none) {
      return Invalid(Place(rows, row), " repeats the point ", DescribeNode(table, place), " of ",
                     Place(rows, row_at[place]));
    }
    row_at[place] = row;
  }
  if (const auto gap = std::ranges::find(row_at, none); gap != row_at.end()) {
    const std::string shape = absl::StrJoin(
        table.axes, " by ",
        [](std::string* out, const auto& axis) { absl::StrAppend(out, axis.size()); });
    return Invalid("the point ", DescribeNode(table, gap - row_at.begin()),
                   " is missing: ", rows.count(), " rows do not fill their grid of ", shape);
  }
  table.values.reserve(places);
  for (const size_t row : row_at) table.values.push_back(rows.at(row, rows.width - 1));
  return table;
}

absl::StatusOr<TableFile> GridOfMatrix(const NumberRows& rows, std::span<const double> top) {
  SN_RETURN_IF_ERROR(CheckFinite(rows));
  if (!std::ranges::all_of(top, [](double x) { return std::isfinite(x); })) {
    return Invalid("the top row of the matrix needs finite numbers");
  }
  if (top.empty() || rows.count() == 0) return Invalid("the matrix has an axis and no values");
  std::vector<double> side(rows.count());
  for (size_t row = 0; row < rows.count(); ++row) side[row] = rows.at(row, 0);
  const std::vector<size_t> down = Order(side), across = Order(top);
  TableFile table = {.axes = {{}, {}}};
  for (size_t i = 0; i < down.size(); ++i) {
    if (i > 0 && side[down[i]] == side[down[i - 1]]) {
      return Invalid(Place(rows, down[i]), " repeats the matrix's row for ",
                     FormatNumber(side[down[i]]), " of ", Place(rows, down[i - 1]));
    }
    table.axes[0].push_back(side[down[i]]);
    for (const size_t column : across) table.values.push_back(rows.at(down[i], column + 1));
  }
  for (const size_t column : across) table.axes[1].push_back(top[column]);
  if (const auto twice = std::ranges::adjacent_find(table.axes[1]); twice != table.axes[1].end()) {
    return Invalid("the top row of the matrix repeats ", FormatNumber(*twice));
  }
  return table;
}

}  // namespace simplexnet::cli
