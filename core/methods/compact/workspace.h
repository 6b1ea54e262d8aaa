#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "core/enclosure/inequalities.h"
#include "core/enclosure/sampler.h"
#include "core/methods/compact/residual.h"
#include "core/methods/compact/walls.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet::compact {

// What one thread needs to work on one mesh. It counts work in samples, because a budget in
// seconds would make the result depend on the machine.
class Workspace {
 public:
  Workspace(const Task& task, const Walls& walls, const BuildOptions& options)
      : walls(walls),
        residual(task.tolerance, task.formula.outputs()),
        interpolate(task.interpolate),
        inputs_(task.formula.inputs()),
        // A few milliseconds of sampling.
        poll_interval_(16 + 300'000 / (task.formula.tape().nodes.size() + 20)),
        options_(options),
        sampler_(task.formula) {
    if (task.inequalities) cut_.emplace(*task.inequalities);
  }

  // As Sampler::Sample. First moves points that rounding has put outside back into the box.
  void Sample(std::span<double> points, std::span<double> values, std::span<double> gradients = {});

  // Makes the values NaN at the points that are outside a cut, where no error counts.
  void BlankOutside(std::span<const double> points, std::span<double> values);

  int64_t work() const { return work_; }
  // The build was interrupted: every loop should end, and its result does not matter.
  bool stopped() const { return stopped_; }

  // The standard fixes the engine's output, but not that of its distributions.
  void Seed(uint32_t seed) { random_.seed(seed); }
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  double Uniform() { return random_() * 0x1p-32; }

  const Walls& walls;
  const Residual residual;
  const bool interpolate;

 private:
  int inputs_;
  size_t poll_interval_;
  const BuildOptions& options_;
  Sampler sampler_;
  std::optional<Membership> cut_;
  std::mt19937 random_;
  int64_t work_ = 0, next_poll_ = 0;
  bool stopped_ = false;
};

}  // namespace simplexnet::compact
