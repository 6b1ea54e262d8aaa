#include "core/network/graph.h"

#include <span>

#include "core/network/integer.h"

namespace simplexnet {
namespace {

template <typename Count, typename IntegerCount>
int64_t Total(const Graph& graph, const Count& count, const IntegerCount& integer_count) {
  int64_t total = 0;
  for (const Unit& unit : graph.units) total += count(unit, unit.evaluator->map());
  if (!graph.integer) return total;
  for (const IntegerUnit& unit : graph.integer->units) total += integer_count(unit);
  return total;
}

}  // namespace

int Graph::inputs() const {
  if (integer) return integer->domain.dimension();
  return wiring ? wiring->domain.dimension() : map().mesh.dimension;
}

int Graph::outputs() const {
  if (integer) return static_cast<int>(integer->outputs.size());
  return wiring ? static_cast<int>(wiring->outputs.size()) : map().outputs;
}

int64_t Graph::simplex_count() const {
  return Total(
      *this, [](auto&, auto& map) { return map.mesh.simplex_count(); },
      [](auto& unit) { return unit.simplex_count(); });
}

int64_t Graph::vertex_count() const {
  return Total(
      *this, [](auto&, auto& map) { return map.mesh.vertex_count(); },
      [](auto& unit) { return unit.vertex_count(); });
}

int64_t Graph::first_width() const {
  return Total(
      *this, [](auto&, auto& map) { return map.mesh.simplices.size(); },
      [](auto& unit) { return unit.simplex_count() * (unit.dimension() + 1); });
}

int64_t Graph::second_width() const {
  return Total(
      *this,
      [](auto& unit, auto& map) {
        return unit.vertex_map ? unit.vertex_map->target.simplices.size() : map.outputs + 1;
      },
      [](auto& unit) { return unit.tables.size() + 1; });
}

size_t Graph::array_bytes() const {
  return Total(
      *this,
      [](auto& unit, auto& map) {
        const auto& second = unit.vertex_map;
        return map.mesh.bytes() + std::span(map.values).size_bytes() +
               unit.evaluator->table_bytes() +
               (second ? second->target.bytes() + std::span(second->images).size_bytes() : 0);
      },
      [](auto& unit) { return unit.vertex_count() * unit.tables.size() * sizeof(int64_t); });
}

}  // namespace simplexnet
