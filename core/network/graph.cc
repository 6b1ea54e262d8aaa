#include "core/network/graph.h"

#include <span>

namespace simplexnet {
namespace {

template <typename Count>
int64_t Total(const std::vector<Unit>& units, const Count& count) {
  int64_t total = 0;
  for (const Unit& unit : units) total += count(unit, unit.evaluator->map());
  return total;
}

}  // namespace

int64_t Graph::simplex_count() const {
  return Total(units, [](auto&, auto& map) { return map.mesh.simplex_count(); });
}

int64_t Graph::vertex_count() const {
  return Total(units, [](auto&, auto& map) { return map.mesh.vertex_count(); });
}

int64_t Graph::first_width() const {
  return Total(units, [](auto&, auto& map) { return map.mesh.simplices.size(); });
}

int64_t Graph::second_width() const {
  return Total(units, [](auto& unit, auto& map) {
    return unit.vertex_map ? unit.vertex_map->target.simplices.size() : map.outputs + 1;
  });
}

size_t Graph::array_bytes() const {
  return Total(units, [](auto& unit, auto& map) {
    const auto& second = unit.vertex_map;
    return map.mesh.bytes() + std::span(map.values).size_bytes() + unit.evaluator->table_bytes() +
           (second ? second->target.bytes() + std::span(second->images).size_bytes() : 0);
  });
}

}  // namespace simplexnet
