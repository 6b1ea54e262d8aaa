#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace simplexnet::cli {

// Turns rows of numbers into the bytes of a file, from which they read back exactly. Thread-safe.
class TableWriter {
 public:
  // The path's extension chooses .npy, .tsv or else CSV. One that names another format is refused.
  static absl::StatusOr<TableWriter> For(const std::string& path, std::vector<std::string> names,
                                         bool with_names);

  size_t columns() const { return names_.size(); }

  // If so, the header must be written again at the end. Its length stays the same.
  bool header_counts_rows() const { return npy_; }
  std::string Header(int64_t rows) const;

  // Sets row-major tables of `rows` rows side by side.
  std::string Rows(std::initializer_list<std::span<const double>> tables, size_t rows) const;

 private:
  std::vector<std::string> names_;
  bool with_names_ = true, npy_ = false;
  char delimiter_ = ',';
};

}  // namespace simplexnet::cli
