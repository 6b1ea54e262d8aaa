#pragma once

#include <string>
#include <vector>

#include "core/domain/chart.h"

namespace simplexnet {

// A ball as the image of the cube [-1, 1]^n under u / sqrt(1 + q(u)), where q adds the squares of
// all entries but the largest; the inverse is y / sqrt(1 - q(y)). Both are smooth on each simplex
// of the cube's 2 x ... x 2 grid, centre and sphere included, so convergence stays second order.
Chart ChartOfBall(const Ball& ball, const std::vector<std::string>& names);

// A ball as a part of that cube, through an affine map, which adds no curvature. The map sends a
// point outside the ball off the cube.
Chart CubeAroundBall(const Ball& ball, const std::vector<std::string>& names);

// Bounds on the slopes of a ball's map onto the cube, and of its inverse.
double BallToCubeSlope(const Ball& ball);
double CubeToBallSlope(const Ball& ball);

}  // namespace simplexnet
