#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/options.h"
#include "core/proof/task.h"

namespace simplexnet {

// What is proven about the shape of a task's function, and the test that a map keeps it.
class Shape {
 public:
  // With one input, the part of the domain up to `end` from the end of the stretch before.
  struct Stretch {
    double end;
    // 1 if the output rises there and -1 if it falls. 0 if it is constant or no enclosure can tell;
    // a constant is monotone both ways.
    int direction;
  };
  // Where enclosures leave the direction open on less than this share of the domain, as at every
  // turn and kink, the stretches on the two sides meet in the middle.
  static constexpr double kResolution = 0x1p-24;

  // `points`, [count, n], are where the outputs may be least and greatest. Those outside the domain
  // are ignored. With one input the domain must be a box. If only its integers count, stretches end
  // at those, and hold for every step from one to the next.
  static absl::StatusOr<Shape> Prove(const Task& task, std::span<const double> points,
                                     const BuildOptions& options, bool on_integers = false);

  // The ranges() alone.
  static absl::StatusOr<std::vector<Interval>> RangesAt(const Task& task,
                                                        std::span<const double> points,
                                                        const BuildOptions& options);

  // Per output, an interval between two of its values. For one that is constant up to its
  // rounding, it is a single number within that rounding.
  const std::vector<Interval>& ranges() const { return ranges_; }

  // Per output. Empty with several inputs.
  const std::vector<std::vector<Stretch>>& stretches() const { return stretches_; }

  // Whether the map stays in the ranges, and rises or falls only within a stretch that does.
  bool IsKeptBy(const PiecewiseLinear& map) const;

 private:
  Shape() = default;

  std::vector<Interval> ranges_;
  std::vector<std::vector<Stretch>> stretches_;
};

}  // namespace simplexnet
