#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace simplexnet {

struct Grid;

inline constexpr int kMaxTableAxes = 6;

// Values on a grid, under a name that formulas call. It means their multilinear interpolant, and is
// undefined outside the grid. Immutable: copies share the numbers.
class Table {
 public:
  // `values` is row-major: the last axis varies fastest. An axis has two nodes or more, and ascends
  // or descends strictly; one that descends is reversed. Every number is finite.
  static absl::StatusOr<Table> Create(std::string name, std::vector<std::vector<double>> axes,
                                      std::vector<double> values);

  // A table whose numbers are left out, as in a listing. No formula can call it.
  static Table Outline(std::string name, std::vector<int64_t> shape, std::string digest);
  bool is_outline() const { return values().empty(); }

  const std::string& name() const { return name_; }
  const std::vector<int64_t>& shape() const;
  const std::vector<std::vector<double>>& axes() const;  // Each ascends.
  const std::vector<double>& values() const;
  const std::string& digest() const;  // The SHA-256 of the shape and the numbers, in hex.
  size_t bytes() const;               // Of the numbers.
  const std::shared_ptr<const Grid>& grid() const { return grid_; }

  bool operator==(const Table& other) const;

 private:
  Table(std::string name, std::shared_ptr<const Grid> grid)
      : name_(std::move(name)), grid_(std::move(grid)) {}

  std::string name_;
  std::shared_ptr<const Grid> grid_;
};

}  // namespace simplexnet
