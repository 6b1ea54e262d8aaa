#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/domain/space.h"
#include "core/methods/simplicial/simplicial.h"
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

absl::StatusOr<SimplicialMap> FromVertexMap(const Complex& domain, const Complex& target,
                                            std::span<const VertexId> images) {
  std::vector<std::vector<SimplexId>> stars(target.vertex_count());
  for (size_t i = 0; i < target.simplices.size(); ++i) {
    stars[target.simplices[i]].push_back(i / (target.dimension + 1));
  }
  std::vector<VertexId> image;
  for (SimplexId s = 0; s < domain.simplex_count(); ++s) {
    image.clear();
    for (const VertexId v : domain.simplex(s)) image.push_back(images[v]);
    const auto holds = [&](SimplexId t) {
      const VertexSet corners(target.simplex(t));
      return std::ranges::all_of(image, [&](VertexId w) { return corners.Contains(w); });
    };
    const VertexId rarest =
        std::ranges::min(image, {}, [&](VertexId w) { return stars[w].size(); });
    if (std::ranges::none_of(stars[rarest], holds)) {
      return Invalid("vertex_map is not simplicial: it sends simplex ", s, ", with the vertices ",
                     absl::StrJoin(domain.simplex(s), ", "), ", to ", absl::StrJoin(image, ", "),
                     ", which no simplex of the target holds");
    }
  }
  SimplicialMap result = {.vertex_map = {target, {images.begin(), images.end()}}};
  SN_ASSIGN_OR_RETURN(result.approximation.evaluator,
                      Evaluator::OnMesh({domain, target.dimension, ValuesOf(result.vertex_map)}));
  return result;
}

}  // namespace simplexnet
