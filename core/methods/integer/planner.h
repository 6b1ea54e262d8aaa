#pragma once

#include <array>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/methods/integer/goal.h"
#include "core/network/integer.h"

namespace simplexnet::integer {

using Axes = std::vector<IntegerAxis>;

// Chooses the blocks of each axis, and their counts of cells, by the errors of chords along some
// lines. A *load* is such an error over what the band allows: at 1, entries can just about be
// found.
class Planner {
 public:
  // The goal must outlive it.
  static absl::StatusOr<Planner> Make(const Goal& goal);

  // By axis, about how many cells a load of 1 takes. It is quick at any size.
  const std::vector<double>& rough_cells() const { return rough_cells_; }
  double rough_bytes() const;  // With several axes: of a plan for that load, if there is one.

  // The axes with the fewest bytes whose loads are at most `load`. Empty if they are too large.
  absl::StatusOr<std::optional<Axes>> Plan(double load);

  // The largest load of a block's cells.
  double LoadOf(int axis, int64_t start, int64_t bits, int64_t cells);

  void AddProbe(const Point& point);
  double work() const { return work_; }  // Points at which the goal was asked.

 private:
  class AxisSearch;

  explicit Planner(const Goal& goal);

  double LoadOfCell(int axis, double from, double to);
  double CellWidth(int axis, double u) const;
  absl::Status Survey();

  const Goal* goal_;
  std::vector<Point> lines_;                 // Along any axis, through these points.
  std::vector<std::vector<double>> probes_;  // By axis, ascending.
  std::vector<double> rough_cells_;
  Axes reference_;  // An earlier plan, which gives the shapes of the cells.
  absl::flat_hash_map<std::array<int64_t, 4>, double> loads_;
  absl::Status status_;  // The goal's first error.
  double work_ = 0;
  std::vector<double> places_, points_;
  std::vector<Interval> bands_;
};

// What the axes' tables would take with entries of two bytes.
double PlannedBytes(const Axes& axes, int outputs);

}  // namespace simplexnet::integer
