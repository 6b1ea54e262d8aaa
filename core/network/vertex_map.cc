#include "core/network/vertex_map.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/mesh/stars.h"
#include "core/status_macros.h"

namespace simplexnet {

std::vector<double> ValuesOf(const VertexMap& map) {
  std::vector<double> values;
  values.reserve(map.images.size() * map.target.dimension);
  for (const VertexId w : map.images) {
    values.insert(values.end(), map.target.vertex(w).begin(), map.target.vertex(w).end());
  }
  return values;
}

absl::Status CheckSimplicial(const Complex& mesh, const VertexMap& map, SimplexId* culprit) {
  const Complex& target = map.target;
  std::vector<std::vector<SimplexId>> stars(target.vertex_count());
  for (size_t i = 0; i < target.simplices.size(); ++i) {
    stars[target.simplices[i]].push_back(i / (target.dimension + 1));
  }
  std::vector<VertexId> image;
  for (SimplexId s = 0; s < mesh.simplex_count(); ++s) {
    image.clear();
    for (const VertexId v : mesh.simplex(s)) image.push_back(map.images[v]);
    const auto holds = [&](SimplexId t) {
      const VertexSet corners(target.simplex(t));
      return std::ranges::all_of(image, [&](VertexId w) { return corners.Contains(w); });
    };
    const VertexId rarest =
        std::ranges::min(image, {}, [&](VertexId w) { return stars[w].size(); });
    if (std::ranges::none_of(stars[rarest], holds)) {
      if (culprit != nullptr) *culprit = s;
      return Invalid("vertex_map is not simplicial: it sends simplex ", s, ", with the vertices ",
                     absl::StrJoin(mesh.simplex(s), ", "), ", to ", absl::StrJoin(image, ", "),
                     ", which no simplex of the target holds");
    }
  }
  return absl::OkStatus();
}

}  // namespace simplexnet
