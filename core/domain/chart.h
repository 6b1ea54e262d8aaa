#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/domain/space.h"
#include "core/formula/formula.h"
#include "core/mesh/region.h"
#include "core/options.h"

namespace simplexnet {

// How far a computed map may be from the exact one, in the Euclidean norm.
struct MapRounding {
  double least = 0;      // A bound that covers less would refuse points of the space.
  double preferred = 0;  // With room to spare.
};

// A space as a mesh that has been validated, and the maps between the two unless they are one.
struct Chart {
  Region mesh;
  std::vector<uint32_t> cells;  // As in Task.
  std::optional<Formula> to_mesh, from_mesh;
  MapRounding to_rounding, from_rounding;
};

// `role` is "domain" or "target", for messages, and `names` are the coordinates of a ball. A
// declared homeomorphism is refused if a sampled point of its mesh does not come back.
absl::StatusOr<Chart> MakeChart(const Space& space, const std::string& role,
                                const std::vector<std::string>& names, const BuildOptions& options);

// `count` points of a complex, [count, n], spread evenly over its simplices: barycentres of faces,
// where errors peak and maps break, and points inside. Point i is in SampledSimplex(i).
std::vector<double> SamplePoints(const Complex& complex, size_t count);
SimplexId SampledSimplex(const Complex& complex, size_t i, size_t count);

// The same for a box, of any dimension: corners, points of faces and points inside.
std::vector<double> SamplePoints(const Box& box, size_t count);

}  // namespace simplexnet
