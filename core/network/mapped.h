#pragma once

#include <span>

#include "core/build/network.h"
#include "core/enclosure/encloser.h"

namespace simplexnet {

// Evaluator::Evaluate for a network with an input map or an output map: points and results are in
// the real spaces. Under kClamp a point moves to the nearest one of a ball, or its image under a
// declared map to the nearest one of the mesh. A point at which a declared map is undefined, or
// rounds by more than the certificate allows, counts as outside.
size_t EvaluateMapped(const Network& network, std::span<const double> points,
                      std::span<double> values, std::span<double> jacobians, Outside outside);

// Bounds the network's slope along any path in its domain; on a convex domain that is a Lipschitz
// constant. It covers the maps of a ball, and leaves out a declared homeomorphism.
double LipschitzConstant(const Network& network);

// Bounds on the slopes of a ball's map onto the cube, and of its inverse.
double BallToCubeSlope(const Ball& ball);
double CubeToBallSlope(const Ball& ball);

// Carries points through one map of a homeomorphism, checked by the other. One per thread.
class RoundTrip {
 public:
  RoundTrip(const Formula& there, const Formula& back) : there_(there), back_(back) {}

  // Encloses the image of the points in `box`. False if it may be undefined.
  bool Carry(std::span<const Interval> box, std::span<Interval> image);

  // Whether the other map may bring `image` back to within rounding of `box`. It does not if the
  // first has folded a point from outside its space onto the mesh.
  bool Returns(std::span<const Interval> image, std::span<const Interval> box);

 private:
  Encloser there_, back_;
};

// The Euclidean norm of the sides' widths, rounded up.
double Diagonal(std::span<const Interval> box);

}  // namespace simplexnet
