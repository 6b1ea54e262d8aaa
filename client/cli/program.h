#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/points/layout.h"

namespace simplexnet::cli {

// A user's program as a function: a row of numbers in, a row of numbers out.
struct Program {
  std::string command;  // For /bin/sh.
  size_t inputs = 0;
  int jobs = 1;  // Copies that share a batch.
  // Polled while it runs, from any thread. An error ends the program.
  std::function<absl::Status()> interrupt;
  // In the domain. It is run once, apart from any batch, if the first rows can be read two ways.
  std::vector<double> off_grid_point;
  // What is known of the rows that it prints. A NaN is left for the build to name with its point.
  PointsFormat rows = {.allow_nan = true};

  // Runs it anew for the batch. Values count only if it ends well and has printed a row for each
  // point, since one missing row would put every later value at the wrong point.
  absl::StatusOr<std::vector<double>> operator()(std::span<const double> points);
};

}  // namespace simplexnet::cli
