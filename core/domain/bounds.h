#pragma once

#include "core/domain/space.h"
#include "core/mesh/region.h"

namespace simplexnet {

// The box around a space, up to rounding. With a homeomorphism, it is that around the mesh.
inline Box BoxAround(const Space& space) {
  if (const auto* box = std::get_if<Box>(&space)) return *box;
  if (const auto* mesh = std::get_if<Triangulation>(&space)) return BoundsOf(mesh->complex);
  const Ball& ball = std::get<Ball>(space);
  Box box = {ball.center, ball.center};
  for (double& x : box.lower) x -= ball.radius;
  for (double& x : box.upper) x += ball.radius;
  return box;
}

}  // namespace simplexnet
