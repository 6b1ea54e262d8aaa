#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/points/layout.h"

namespace simplexnet::cli {

struct PointBlock {
  std::vector<double> points;  // [count, columns]
  std::vector<int64_t> lines;  // The file's line for each point, or its row in an array.
  Skipped skipped;
};

// Reads whole records that start at `first_line`. An error names the line and the cause.
absl::StatusOr<PointBlock> ParseRows(std::string_view text, int64_t first_line,
                                     const Layout& layout, const PointsFormat& format);

struct Table {
  Layout layout;
  PointBlock rows;
};

// Reads a text that is all in memory.
absl::StatusOr<Table> ParseTable(std::string_view text, const PointsFormat& format);

}  // namespace simplexnet::cli
