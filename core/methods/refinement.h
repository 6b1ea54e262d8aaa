#pragma once

#include <deque>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/refined_mesh.h"

namespace simplexnet {

// Refuses a mesh of this size if it passes a limit. Outputs count because values take memory.
absl::Status CheckSize(double simplices, int inputs, int outputs, const Limits& limits);

// What the limit on memory counts for each simplex.
double BytesPerSimplex(int inputs, int outputs);

// The largest mesh that CheckSize accepts.
double MostSimplices(int inputs, int outputs, const Limits& limits);

// The loop that every method shares: judge the new simplices, bisect those that fail, repeat. The
// order of its work does not depend on the threads. Threads may share the const methods.
class Refinement : public BisectedMesh {
 public:
  // Sets split[i] to how many times batch[i] must be bisected before its parts are judged. It may
  // run in parallel within the batch.
  using Judge =
      absl::FunctionRef<absl::Status(std::span<const SimplexId> batch, std::span<uint8_t> split)>;

  // Every simplex starts out waiting to be judged. `region` and `options` must outlive this object.
  // `expected_simplices` may be 0; it only serves the progress reports and the memory layout.
  Refinement(const Region& region, const std::vector<uint32_t>& cells, int outputs,
             double expected_simplices, const BuildOptions& options, const Knots& knots = {});
  Refinement(const Retiling& root, int outputs, double expected_simplices,
             const BuildOptions& options);

  // Judges simplices in batches, oldest first, until none is waiting. If the judge fails, a later
  // call starts with the same batch.
  absl::Status Run(Judge judge);

  // Bisects each of `simplices`, which must be Splittable. All that changes waits to be judged.
  absl::Status Split(std::span<const SimplexId> simplices);

  // Makes a simplex wait to be judged again.
  void Revisit(SimplexId s);

  // Whether doubles still have room between the ends of the edge that s would split.
  bool Splittable(SimplexId s) const;

 private:
  void Start();

  const BuildOptions& options_;
  int outputs_;
  double expected_simplices_, fraction_ = 0;
  int roomy_generations_ = 0;  // All simplices of a lower generation are Splittable.
  std::deque<SimplexId> waiting_;
  std::vector<bool> is_waiting_;
};

}  // namespace simplexnet
