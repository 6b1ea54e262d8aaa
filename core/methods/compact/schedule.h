#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "core/methods/compact/mesh.h"
#include "core/methods/compact/walls.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet::compact {

class Remesher;

// The stages of optimising a mesh of any size. Each sweeps over it in small windows, so time is
// linear in the size, and threads take whole windows, so their number changes nothing. After an
// interrupt, a stage returns early with a valid mesh.
class Schedule {
 public:
  Schedule(const Task& task, const Walls& walls, int effort, const BuildOptions& options);
  ~Schedule();

  // Coarsens, refines and aligns the mesh until the error is about even and near the tolerance.
  // Stops refining at `most` cells.
  void Balance(Mesh& mesh, int64_t most, absl::FunctionRef<void(double done)> report);

  // Brings the cells whose error is over `goal` within it, and if it can, those around them within
  // `aim`. False if `most` cells are not enough.
  bool Repair(Mesh& mesh, double goal, double aim, int64_t most);

  // Searches for a smaller mesh within the goal.
  void Reduce(Mesh& mesh, double goal, absl::FunctionRef<void(double done)> report);

 private:
  struct Worker;

  using Visitor = absl::FunctionRef<void(Remesher&, Mesh&)>;

  void Visit(std::vector<Mesh>& meshes, Visitor visit);
  void Sweep(Mesh& mesh, int window_size, double urgent, Visitor visit);
  void Race(Mesh& mesh, double goal, int64_t work);
  bool stopped() const { return !options_.Interrupted().ok(); }

  const BuildOptions& options_;
  const int effort_;
  double work_scale_ = 1;
  std::vector<std::unique_ptr<Worker>> workers_;  // By thread.
  uint32_t visits_ = 0;
};

}  // namespace simplexnet::compact
