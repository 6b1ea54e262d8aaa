#include "core/formula/table.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/formula/functions.h"
#include "core/formula/grid.h"
#include "core/formula/messages.h"
#include "core/formula/spellings.h"
#include "core/numeric/float_environment.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

absl::Status CheckName(const std::string& name) {
  if (FindFunction(name) != nullptr || name == "root")
    return Invalid("bad table name: ", Quote(name), " is a function");
  const absl::Status status = CheckOwnName(name);
  return status.ok() ? status : Invalid("bad table name: ", status.message());
}

bool IsOrdinary(double x) { return std::abs(x) <= kLargestInTable; }

absl::Status NotOrdinary(const std::string& place, double x) {
  return Invalid(place, " is ", FormatNumber(x), "; every number must be finite, and at most ",
                 FormatNumber(kLargestInTable), " in size");
}

absl::Status CheckAxis(std::span<const double> nodes, int axis) {
  if (nodes.size() < 2) {
    return Invalid("axis ", axis + 1, " needs at least 2 nodes, and has ", nodes.size());
  }
  const double sign = nodes[1] < nodes[0] ? -1 : 1;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!IsOrdinary(nodes[i]))
      return NotOrdinary(absl::StrCat("node ", i + 1, " of axis ", axis + 1), nodes[i]);
    if (i > 0 && sign * (nodes[i] - nodes[i - 1]) < 1 / kLargestInTable) {
      return Invalid(
          "axis ", axis + 1, " has ", FormatNumber(nodes[i]), " after ", FormatNumber(nodes[i - 1]),
          "; it must ascend or descend, by steps of at least ", FormatNumber(1 / kLargestInTable));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckValues(const Grid& grid) {
  const auto bad = std::ranges::find_if_not(grid.values, IsOrdinary);
  if (bad == grid.values.end()) return absl::OkStatus();
  std::vector<std::string> point;
  for (int a = 0; a < grid.dimension(); ++a) {
    const size_t node = (bad - grid.values.begin()) / grid.strides[a] % grid.axes[a].size();
    point.push_back(FormatNumber(grid.axes[a][node]));
  }
  return NotOrdinary(absl::StrCat("the value at (", absl::StrJoin(point, ", "), ")"), *bad);
}

void Reverse(int axis, Grid& grid) {
  std::ranges::reverse(grid.axes[axis]);
  const size_t stride = grid.strides[axis], count = grid.axes[axis].size();
  for (size_t start = 0; start < grid.values.size(); start += stride * count) {
    double* const block = &grid.values[start];
    for (size_t i = 0; i < count / 2; ++i)
      std::swap_ranges(block + i * stride, block + (i + 1) * stride,
                       block + (count - 1 - i) * stride);
  }
}

std::string Digest(const Grid& grid) {
  Sha256 hash;
  const auto add = [&](const auto& numbers) {
    hash.Add({reinterpret_cast<const char*>(numbers.data()), std::span(numbers).size_bytes()});
  };
  add(std::array{int64_t{grid.dimension()}});
  add(grid.shape);
  std::ranges::for_each(grid.axes, add);
  add(grid.values);
  return hash.Finish();
}

// Checks the axes and values, and fills in the rest.
absl::Status Complete(const std::string& name, Grid& grid) {
  const int d = grid.dimension();
  if (d < 1 || d > kMaxTableAxes) return Invalid("it needs 1 to ", kMaxTableAxes, " axes, not ", d);
  double nodes = 1;
  for (int a = 0; a < d; ++a) {
    SN_RETURN_IF_ERROR(CheckAxis(grid.axes[a], a));
    grid.shape.push_back(std::ssize(grid.axes[a]));
    nodes *= static_cast<double>(grid.shape[a]);
  }
  if (nodes != static_cast<double>(grid.values.size())) {
    return Invalid("there are ", grid.values.size(), " values, and the axes have ",
                   absl::StrJoin(grid.shape, " by "), " nodes");
  }
  for (int a = d - 1; a >= 0; --a)
    grid.strides[a] = a == d - 1 ? 1 : grid.strides[a + 1] * grid.shape[a + 1];
  SN_RETURN_IF_ERROR(CheckValues(grid));

  for (int a = 0; a < d; ++a) {
    std::vector<double>& axis = grid.axes[a];
    if (axis[1] < axis[0]) Reverse(a, grid);
    for (double& node : axis) node += 0.0;  // -0 is 0.
    grid.least_steps[a] = HUGE_VAL;
    for (size_t i = 1; i < axis.size(); ++i)
      grid.least_steps[a] = std::min(grid.least_steps[a], AddDown(axis[i], -axis[i - 1]));
    grid.descriptions.push_back(absl::StrCat(
        "the table ", name, ", whose axis ", d > 1 ? absl::StrCat(a + 1, " ") : "", "runs from ",
        FormatNumber(axis.front()), " to ", FormatNumber(axis.back()), ","));
  }
  for (double& value : grid.values) value += 0.0;
  const auto [least, most] = std::ranges::minmax(grid.values);
  grid.range = {least, most};
  grid.digest = Digest(grid);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Table> Table::Create(std::string name, std::vector<std::vector<double>> axes,
                                    std::vector<double> values) {
  const FloatEnvironment environment;
  SN_RETURN_IF_ERROR(CheckName(name));
  auto grid = std::make_shared<Grid>();
  grid->axes = std::move(axes);
  grid->values = std::move(values);
  if (const absl::Status status = Complete(name, *grid); !status.ok()) {
    return Invalid("in the table ", name, ", ", status.message());
  }
  return Table(std::move(name), std::move(grid));
}

Table Table::Outline(std::string name, std::vector<int64_t> shape, std::string digest) {
  auto grid = std::make_shared<Grid>();
  grid->shape = std::move(shape);
  grid->digest = std::move(digest);
  return {std::move(name), std::move(grid)};
}

const std::vector<int64_t>& Table::shape() const { return grid_->shape; }
const std::vector<std::vector<double>>& Table::axes() const { return grid_->axes; }
const std::vector<double>& Table::values() const { return grid_->values; }
const std::string& Table::digest() const { return grid_->digest; }

size_t Table::bytes() const {
  size_t numbers = values().size();
  for (const std::vector<double>& axis : axes()) numbers += axis.size();
  return numbers * sizeof(double);
}

bool Table::operator==(const Table& other) const {
  return name_ == other.name_ && digest() == other.digest();
}

}  // namespace simplexnet
