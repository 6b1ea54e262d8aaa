#pragma once

#include <span>
#include <vector>

#include "core/enclosure/run.h"

namespace simplexnet {

// Tells whether an argument leaves its function's domain, and whether only rounding takes it
// there. Rounding is measured by running the program on the region's vertices, each widened by
// two doubles. A width counts as rounding only if it is negligible beside how far inside the domain
// the argument is proven to be nearby. Nothing here enters an enclosure: the argument is clamped
// either way.
class RoundingEdge {
 public:
  enum class Finding {
    kRounding,  // It passes the edge by rounding at most.
    kUnknown,
    kOutside,  // At a vertex it is outside by more than rounding.
  };

  explicit RoundingEdge(const Program& program) : program_(program) {}

  // Call this before each run.
  void Reset() { probed_ = 0; }

  Finding Judge(const Run& run, int slot, Interval domain);

 private:
  // A slot at a vertex.
  struct Value {
    Interval range = {0, 0};
    bool varies = false;  // It depends on an input there, or on a constant that lost digits.
  };

  void Start(const Region& region);
  void Probe(const Run& run, int slot);
  Value value(int slot, int vertex) const;
  std::span<const Interval> point(int vertex) const;
  Interval RangeAt(const Run& run, int slot, std::span<const Interval> point);
  bool IsRounding(const Run& run, int slot, Interval domain, int vertex, double slack);
  bool IsOutsideAtZero(const Run& run, int slot, Interval domain, int vertex);

  const Program& program_;
  size_t probed_ = 0;  // How many of the executed slots have values.
  int vertex_count_ = 0;
  std::vector<Interval> points_;   // [vertex_count_ + 1, n]: the vertices, then their mean.
  std::vector<Value> values_;      // [slot, vertex_count_ + 1]
  std::vector<bool> jumps_;        // By slot: its width may come from a jump.
  std::vector<bool> off_branch_;   // By vertex: the run's assumptions fail there.
  std::vector<Interval> scratch_;  // By slot.
};

}  // namespace simplexnet
