#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace simplexnet::cli {

// How a rectangle of numbers stands for a table.
enum class Arrangement {
  kRows,    // A row for each point, with the value last.
  kMatrix,  // The first axis runs down the first column, and the second along the first row.
  kValues,  // Nothing but values. Each axis counts from 0.
};

// What the user says about files that leave it open.
struct TableFormat {
  std::optional<char> decimal;
  std::optional<Arrangement> arrangement;
};

struct TableFile {
  std::vector<std::string> names;         // Of the axes, as the file has them, or none.
  std::vector<std::vector<double>> axes;  // Each ascends.
  std::vector<double> values;             // Row-major.
  std::string value_name = {};            // Of their column, if it has one.
};

// Reads delimited text or .npy. An error names the line or the point, and the cause.
absl::StatusOr<TableFile> ParseTableFile(std::string bytes, const TableFormat& format);

}  // namespace simplexnet::cli
