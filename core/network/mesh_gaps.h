#pragma once

// A slope times a distance bounds the change of N only if the way between two points stays in the
// domain. These bound it for the other points: on two sides of a slit, a notch or an inner corner.

#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/mesh/geometry.h"
#include "core/network/evaluator.h"

namespace simplexnet {

// How far, on each axis, a point that is answered for may be from the one that was meant.
struct Reach {
  absl::FunctionRef<Coordinates(SimplexId)> from;  // If either is in this simplex.
  Coordinates most;                                // Over all simplices.
  Coordinates drift;  // The mesh would tile the domain if no vertex moved further than this.
};

struct GapBound {
  std::vector<double> jumps;  // Per output. All 0 if no gap is within reach.
  // For a message: empty, or a clause that names the place where a jump above `enough` is largest.
  std::string cause;
};

// Bounds |N(p) - N(q)| over the p and q of the mesh that are within reach, with a part of the
// domain's outside between them. It spends no time on tightening a bound below `enough`.
// `evaluator` is from OnMesh, and its mesh refines `domain`, which is valid.
absl::StatusOr<GapBound> BoundGaps(const Complex& domain, const Evaluator& evaluator,
                                   const Reach& reach, double enough,
                                   const Interrupt& interrupt = {});

// The same for the point that Evaluate answers for, given a point of the domain, and the point of
// the mesh that stands for it. `drift`, [vertex_count, n], bounds each vertex's own move.
absl::StatusOr<GapBound> BoundGapsOfDrift(const Complex& domain, const Evaluator& evaluator,
                                          std::span<const double> drift, double enough,
                                          const Interrupt& interrupt = {});

// For points that are known only to a Euclidean `distance`, whose product with the Lipschitz
// constant is within `room`. Lowers the distance until the jump across any gap is too, and returns
// the larger of the two changes, in the Euclidean norm. Fails if that takes a distance below
// `least`.
absl::StatusOr<double> NarrowForGaps(const Complex& domain, const Evaluator& evaluator,
                                     double least, double room, double& distance);

// Whether Evaluate answers for `point` with a point that is within a Euclidean `distance` of it.
bool AnswersWithin(const Evaluator& evaluator, const double* point, double distance);

// A Reach::drift that no method passes.
Coordinates LargestDrift(const Complex& mesh);

}  // namespace simplexnet
