#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/table.h"
#include "core/limits.h"

namespace simplexnet {

// Refuses a request's tables if they pass a limit or share a name.
absl::Status CheckTables(std::span<const Table> tables, const Limits& limits);

// What their numbers take.
size_t TableBytes(std::span<const Table> tables);

// A table's numbers as files keep them: each axis, and then the values.
std::vector<const std::vector<double>*> ArraysOf(const Table& table);

// What a weights file calls those arrays.
std::vector<std::string> TensorNames(const Table& table);

// The table that has those arrays. Fails unless it is the one that `outline` describes.
absl::StatusOr<Table> FillOutline(const Table& outline, std::vector<std::vector<double>> arrays);

}  // namespace simplexnet
