#pragma once

// What the spaces around a network's mesh add to a file's error.

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "core/proof/exports/arithmetic.h"
#include "core/proof/exports/frame.h"
#include "core/proof/promise.h"

namespace simplexnet::exports {

// A distance along each axis: relative * |x| + absolute.
struct Leeway {
  double relative = 0;
  PerAxis absolute{};

  double At(int axis, double magnitude) const { return relative * magnitude + absolute[axis]; }
};

// How far a point of the ball moves when it is rounded, or computed in double.
double RoundingInBall(const Ball& ball, Arithmetic arithmetic);

// Refuses a ball or a homeomorphism's space that leaves the range of float, as its mesh need not.
absl::Status CheckMappedSpacesInFloat(const Promise& network);

// How far the point that a file looks up may be from the point of the mesh that it stands for.
Leeway InputShift(const Promise& network, Arithmetic arithmetic);

// A declared input map may also send points from outside the domain into the mesh. A point is
// inside only if `map` takes its image back to within `slack` of it, summed over the axes.
struct WayBack {
  Formula map;
  double slack;
};
std::optional<WayBack> WayBackFromMesh(const Promise& network, Arithmetic arithmetic);

// The output map turns an error e in the mesh's values into at most lipschitz * e + rounding.
struct OutputGain {
  double lipschitz = 1, rounding = 0;
};
OutputGain GainOfOutputMap(const Promise& network, Arithmetic arithmetic);

// Sentences that say what these figures rest on; empty if they are proven.
std::string ForwardAssumption(const Promise& network);

// Stands between a map's name and its rounding in those sentences. Verify reads them.
inline constexpr char kComputedToWithin[] = " is computed to within ";

}  // namespace simplexnet::exports
