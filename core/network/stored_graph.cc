#include "core/network/stored_graph.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/network/lattice_evaluator.h"
#include "core/network/mesh_evaluator.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr uint64_t kGradedVersion = 2;  // An older reader would skip the knots.

// These lists are the format: a name, once released, keeps its type and its meaning.

void MapFields(auto& map, auto& rounding, auto& extras, const auto& visit) {
  visit("mesh.vertices", map.mesh.vertices);
  visit("mesh.simplices", map.mesh.simplices);
  visit("mesh.values", map.values);
  visit("mesh.rounding", rounding);
  visit("mesh.lipschitz", extras.lipschitz);
  visit("input_map", extras.input_map);
  visit("output_map", extras.output_map);
}

void VertexMapFields(auto& vertex_map, const auto& visit) {
  visit("target.vertices", vertex_map.target.vertices);
  visit("target.simplices", vertex_map.target.simplices);
  visit("target.images", vertex_map.images);
}

void BrickFields(auto& bricks, const auto& visit) {
  visit("lattice.lower", bricks.lattice.box.lower);
  visit("lattice.upper", bricks.lattice.box.upper);
  visit("lattice.cells", bricks.lattice.cells);
  constexpr std::string_view kKnots[kMaxDimension] = {"lattice.knots.0", "lattice.knots.1",
                                                      "lattice.knots.2", "lattice.knots.3",
                                                      "lattice.knots.4", "lattice.knots.5"};
  for (int a = 0; a < kMaxDimension; ++a) visit(kKnots[a], bricks.lattice.knots[a]);
  visit("bricks.level", bricks.level);
  visit("bricks.deepest", bricks.deepest);
  visit("bricks.directory", bricks.directory);
  visit("bricks.values", bricks.values);
}

void IndexFields(auto& index, const auto& visit) {
  visit("index.frames", index.frames);
  visit("index.neighbors", index.neighbors);
  visit("index.tree.rows", index.tree.rows);
  visit("index.tree.nodes", index.tree.nodes);
  visit("index.grid_shape", index.grid_shape);
  visit("index.hints", index.hints);
}

std::string MapText(const std::optional<Formula>& map) {
  return map ? absl::StrJoin(map->variables(), ",") + "\n" + map->text() : "";
}

// A file that passes its checksums may still have been forged, so nothing below trusts its sizes.

absl::StatusOr<Formula> RestoreMap(std::string_view text, std::span<const std::string> variables,
                                   int size) {
  if (variables.size() != size) return Inconsistent();
  absl::StatusOr<Formula> map = Formula::Restore(text, variables);
  if (!map.ok() || map->outputs() != size) return Inconsistent();
  return map;
}

absl::StatusOr<Formula> RestoreMap(const std::string& stored, int size) {
  const std::pair<std::string, std::string> lines =
      absl::StrSplit(stored, absl::MaxSplits('\n', 1));
  const std::vector<std::string> variables = absl::StrSplit(lines.first, ',');
  return RestoreMap(lines.second, variables, size);
}

absl::Status RestoreMaps(const GraphExtras& extras, const Spaces& spaces, int n, int m,
                         Graph& graph) {
  if (!extras.input_map.empty()) {
    SN_ASSIGN_OR_RETURN(graph.input_map, RestoreMap(extras.input_map, n));
    if (const Homeomorphism* pair = DeclaredPair(spaces.domain)) {
      SN_RETURN_IF_ERROR(RestoreMap(pair->from_complex, pair->variables, n).status());
    } else if (!std::holds_alternative<Ball>(spaces.domain)) {
      return Inconsistent();
    }
  }
  if (!extras.output_map.empty()) {
    if (!spaces.target || m > kMaxDimension) return Inconsistent();
    SN_ASSIGN_OR_RETURN(graph.output_map, RestoreMap(extras.output_map, m));
  }
  return absl::OkStatus();
}

}  // namespace

GraphSections::GraphSections(const Graph& graph) {
  const auto add = AddTo(sections_);
  if (graph.integer) {
    integer_ = StoredInteger::Of(*graph.integer);
    integer_.Fields(add);
    version_ = kIntegerFormat;
    return;
  }
  if (graph.wiring) {
    layered_ = StoredLayered::Of(graph);
    layered_.Fields(add);
    version_ = kLayeredFormat;
    return;
  }
  const Evaluator& evaluator = graph.evaluator();
  extras_ = {evaluator.lipschitz(), MapText(graph.input_map), MapText(graph.output_map)};
  MapFields(evaluator.map(), evaluator.rounding(), extras_, add);
  if (graph.vertex_map()) VertexMapFields(*graph.vertex_map(), add);
  if (evaluator.bricks() != nullptr) {
    BrickFields(*evaluator.bricks(), add);
    if (evaluator.bricks()->lattice.graded()) version_ = kGradedVersion;
  } else {
    IndexFields(dynamic_cast<const MeshEvaluator&>(evaluator).index(), add);
  }
}

absl::StatusOr<Graph> ReadLayered(SectionReader& reader, const Box& domain, int m,
                                  const std::vector<UnitSummary>& units) {
  StoredLayered stored;
  SN_RETURN_IF_ERROR(reader.ReadPart([&](const auto& visit) { stored.Fields(visit); }));
  if (!reader.at_end()) return Damaged("bytes follow its end");
  return stored.Restore(domain, m, units);
}

absl::StatusOr<Graph> ReadInteger(SectionReader& reader, const Box& domain, int m, double scale,
                                  bool layered) {
  StoredInteger stored;
  SN_RETURN_IF_ERROR(reader.ReadPart([&](const auto& visit) { stored.Fields(visit); }));
  if (!reader.at_end()) return Damaged("bytes follow its end");
  absl::StatusOr<Graph> graph = stored.Restore(domain, scale, layered);
  if (!graph.ok() || graph->outputs() != m) return Inconsistent();
  return graph;
}

absl::StatusOr<Graph> ReadGraph(SectionReader& reader, const Spaces& spaces, int n, int m,
                                std::optional<Rounds> rounds) {
  PiecewiseLinear map{.mesh = {.dimension = n}, .outputs = m};
  EvaluatorBounds bounds;
  GraphExtras extras;
  VertexMap vertex_map{.target = {.dimension = m}, .rounds = rounds.value_or(Rounds())};
  Bricks bricks;
  MeshIndex index;
  SN_RETURN_IF_ERROR(reader.ReadPart([&](const auto& visit) {
    MapFields(map, bounds.rounding, extras, visit);
    VertexMapFields(vertex_map, visit);
    BrickFields(bricks, visit);
    IndexFields(index, visit);
  }));
  if (!reader.at_end()) return Damaged("bytes follow its end");
  if (!CheckShape(map).ok() || bounds.rounding.size() != m) return Inconsistent();

  Graph graph;
  Unit& unit = graph.units.emplace_back();
  SN_RETURN_IF_ERROR(RestoreMaps(extras, spaces, n, m, graph));
  bounds.lipschitz = extras.lipschitz;
  if (rounds) {
    if (!Fits(vertex_map.target, m) || vertex_map.images.size() != map.mesh.vertex_count() ||
        std::ranges::max(vertex_map.images) >= vertex_map.target.vertex_count()) {
      return Inconsistent();
    }
    unit.vertex_map = std::move(vertex_map);
  }
  if (bricks.lattice.cells.size() == n && IsSafe(bricks, m)) {
    unit.evaluator =
        std::make_shared<LatticeEvaluator>(std::move(map), std::move(bounds), std::move(bricks));
  } else if (index.IsSafe(map.mesh)) {
    unit.evaluator =
        std::make_shared<MeshEvaluator>(std::move(map), std::move(bounds), std::move(index));
  } else {
    return Inconsistent();
  }
  return graph;
}

}  // namespace simplexnet
