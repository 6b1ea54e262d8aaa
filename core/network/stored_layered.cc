#include "core/network/stored_layered.h"

#include <span>

#include "absl/strings/str_split.h"
#include "core/network/dealer.h"

namespace simplexnet {

StoredUnits StoredUnits::Of(const std::vector<UnitSummary>& units) {
  StoredUnits stored;
  for (const UnitSummary& unit : units) {
    stored.meanings += unit.meaning + "\n";
    Append(stored.sizes, {unit.box.dimension(), unit.simplex_count});
    stored.numbers.push_back(unit.error_share);
    for (int a = 0; a < unit.box.dimension(); ++a) {
      Append(stored.numbers, {unit.box.lower[a], unit.box.upper[a]});
    }
  }
  return stored;
}

absl::StatusOr<std::vector<UnitSummary>> StoredUnits::Restore() const {
  std::vector<UnitSummary> units;
  std::span<const int64_t> sizes_left = sizes;
  std::span<const double> numbers_left = numbers;
  Dealer dealer;
  for (const auto meaning : absl::StrSplit(meanings, '\n')) {
    if (sizes_left.empty()) break;
    const int64_t inputs = dealer.One(sizes_left);
    UnitSummary unit = {std::string(meaning), {}, dealer.One(sizes_left), dealer.One(numbers_left)};
    if (inputs < 1 || inputs > kMaxUnitInputs) return Inconsistent();
    for (int a = 0; a < inputs; ++a) {
      unit.box.lower.push_back(dealer.One(numbers_left));
      unit.box.upper.push_back(dealer.One(numbers_left));
    }
    if (dealer.failed()) return Inconsistent();
    units.push_back(std::move(unit));
  }
  if (!sizes_left.empty() || !numbers_left.empty()) return Inconsistent();
  return units;
}

StoredLayered StoredLayered::Of(const Graph& graph) {
  StoredLayered stored = {.split = graph.wiring->split};
  const auto add = [&](const std::vector<Affine>& maps) {
    for (const Affine& affine : maps) {
      stored.term_counts.push_back(std::ssize(affine.terms));
      stored.biases.push_back(affine.bias);
      for (const auto& [value, weight] : affine.terms) {
        stored.term_values.push_back(value);
        stored.weights.push_back(weight);
      }
    }
  };
  for (size_t i = 0; i < graph.units.size(); ++i) {
    const PiecewiseLinear& map = graph.units[i].evaluator->map();
    stored.vertex_counts.push_back(std::ssize(map.values));
    Append(stored.vertices, map.mesh.vertices);
    Append(stored.values, map.values);
    Append(stored.simplices, map.mesh.simplices);
    add(graph.wiring->feeds[i].arguments);
  }
  add(graph.wiring->outputs);
  return stored;
}

absl::StatusOr<Graph> StoredLayered::Restore(const Box& domain, int outputs,
                                             const std::vector<UnitSummary>& units) const {
  Dealer dealer;
  std::span<const int64_t> vertex_counts_left = vertex_counts, term_counts_left = term_counts;
  std::span<const double> vertices_left = vertices, values_left = values, biases_left = biases,
                          weights_left = weights;
  std::span<const VertexId> simplices_left = simplices;
  std::span<const int32_t> term_values_left = term_values;
  const auto take = [&](int count) {
    std::vector<Affine> maps(count);
    for (Affine& affine : maps) {
      affine.bias = dealer.One(biases_left);
      for (const int32_t value : dealer.Take(term_values_left, dealer.One(term_counts_left))) {
        affine.terms.push_back({value, dealer.One(weights_left)});
      }
    }
    return maps;
  };
  Wiring wiring = {.domain = domain, .split = split};
  std::vector<PiecewiseLinear> maps;
  for (const UnitSummary& unit : units) {
    const int d = unit.box.dimension();
    const int64_t count = dealer.One(vertex_counts_left);
    maps.push_back({{d, dealer.Take(vertices_left, count, d),
                     dealer.Take(simplices_left, unit.simplex_count, d + 1)},
                    1,
                    dealer.Take(values_left, count)});
    wiring.feeds.push_back({take(d), unit.box, unit.meaning, unit.error_share});
  }
  wiring.outputs = take(outputs);
  if (dealer.failed()) return Inconsistent();
  absl::StatusOr<Graph> graph = MakeLayered(std::move(wiring), std::move(maps));
  if (!graph.ok()) return Inconsistent();
  return graph;
}

}  // namespace simplexnet
