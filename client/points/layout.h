#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/points/numbers.h"

namespace simplexnet::cli {

// What is known about a points file before reading it.
struct PointsFormat {
  std::vector<std::string> names;  // Of the columns to read, in order. Without any, all are read.
  std::optional<char> decimal;     // The decimal mark, if the user states it.
  bool allow_nan = false;          // Also lets an empty cell or "NA" stand for NaN.
  bool keep_empty_rows = false;    // A row of empty cells is a point of NaNs, and is not skipped.
  size_t width = 0;                // Without names: the number of columns, if it is known.
  bool several_columns = false;    // So a row such as "20,5" is not one number.
};

// The rows, other than the header, that gave no point.
struct Skipped {
  int64_t count = 0, first_line = 0;

  void Add(const Skipped& later) {
    if (count == 0) first_line = later.first_line;
    count += later.count;
  }
};

// Where a file keeps its points.
struct Layout {
  char delimiter = ',';
  NumberStyle style = NumberStyle::Assumed('.');
  std::vector<std::string> header;  // Empty if there is none.
  std::vector<size_t> columns;      // For each name.
  size_t width = 0;                 // No row has more fields.
  size_t data_offset = 0;           // Where the first row of points starts.
  int64_t data_line = 1;
  Skipped title;             // What stands above that row.
  bool has_rows = false;     // If not, more text may change the layout.
  bool hash_labels = false;  // Every row starts with '#', as in "#1", so that marks no comment.
};

// Works out the layout from the start of a file, or says what is missing or ambiguous.
absl::StatusOr<Layout> DetectLayout(std::string_view head, const PointsFormat& format);

// For each wanted name, the column of `header` that has it.
absl::StatusOr<std::vector<size_t>> MatchColumns(std::vector<std::string> header,
                                                 std::span<const std::string> wanted);

}  // namespace simplexnet::cli
