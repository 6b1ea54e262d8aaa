#pragma once

#include <array>
#include <vector>

#include "core/methods/compact/mesh.h"
#include "core/methods/compact/workspace.h"

namespace simplexnet::compact {

// Looks for error that the model's probes miss: at kinks, roots and needles, and in cells too large
// for a cubic. It scans a lattice and the mesh's landmarks, and climbs from the high points.
class Auditor {
 public:
  Auditor(Workspace& workspace, int dimension);

  // `cell.error` is the model's. If there is more, raises it, adds a guard and returns true. A
  // quick audit lets a few percent pass.
  bool Audit(const Mesh& mesh, Cell& cell, bool thorough);

 private:
  struct Sample {
    Weights weights;
    double error = 0;
  };

  void Measure(const Mesh& mesh, const Cell& cell, std::vector<Sample>& samples);
  Sample Climb(const Mesh& mesh, const Cell& cell, Sample top, double precision);

  Workspace& workspace_;
  int order_;
  std::vector<Sample> lattice_;               // The corners come first.
  std::vector<std::vector<int>> neighbours_;  // By point of the lattice.
  std::vector<Sample> samples_, around_;
  std::vector<double> points_, f_;
  std::vector<Weights> network_;  // By output, its values at the corners.
};

}  // namespace simplexnet::compact
