#pragma once

#include <memory>

#include "core/proof/map_proof.h"
#include "core/proof/shape.h"

namespace simplexnet::shape {

// A map that keeps a shape, and that comes nearer to the tolerance each time it is mended.
class Draft {
 public:
  // Each starts from a map that meets the tolerance. The arguments must outlive the draft.
  static std::unique_ptr<Draft> OfLine(const Task& task, const Shape& shape,
                                       const Evaluator& start);
  static std::unique_ptr<Draft> OfMesh(const Shape& shape, const PiecewiseLinear& start);

  virtual ~Draft() = default;

  virtual PiecewiseLinear Map() const = 0;

  // Splits the simplices of Map() that the proof refused.
  virtual void Mend(const MapProof::Outcome& refusal) = 0;
};

// A split stays this share of its edge away from the ends, so that it makes no sliver.
inline constexpr double kLeastSplit = 1.0 / 16;

}  // namespace simplexnet::shape
