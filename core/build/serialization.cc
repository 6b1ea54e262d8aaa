#include "core/build/serialization.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/domain/space.h"
#include "core/network/lattice_evaluator.h"
#include "core/network/mapped.h"
#include "core/network/mesh_evaluator.h"
#include "core/network/sections.h"
#include "core/numeric/float_environment.h"
#include "core/problem/json.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// A summary as the file has it. The problem's arrays stay out of its JSON, which is slow to parse.
struct Head {
  NetworkSummary summary;
  std::string problem;
  std::vector<Rounds> rounds;  // One or none.
  Complex domain, target;
  std::vector<VertexId> vertex_map;

  // Moves those arrays from `summary.problem` to here, or back.
  void SwapArrays() {
    const auto swap = [](Space& space, Complex& arrays) {
      if (auto* triangulation = std::get_if<Triangulation>(&space)) {
        triangulation->complex.vertices.swap(arrays.vertices);
        triangulation->complex.simplices.swap(arrays.simplices);
      }
    };
    swap(summary.problem.domain, domain);
    if (summary.problem.target) swap(*summary.problem.target, target);
    summary.problem.vertex_map.swap(vertex_map);
  }
};

// The body's fields that a Network does not hold in the file's form. A map is its variables, joined
// by commas, then a line break and its text.
struct Extras {
  double lipschitz = 0;
  std::string input_map, output_map;
};

// These lists are the format: a name, once released, keeps its type and its meaning.

void HeadFields(Head& head, const auto& visit) {
  NetworkSummary& summary = head.summary;
  visit("problem", head.problem);
  visit("problem.domain.vertices", head.domain.vertices);
  visit("problem.domain.simplices", head.domain.simplices);
  visit("problem.target.vertices", head.target.vertices);
  visit("problem.target.simplices", head.target.simplices);
  visit("problem.vertex_map", head.vertex_map);
  visit("basis", summary.certificate.basis);
  visit("assumption", summary.certificate.assumption);
  visit("error_bounds", summary.certificate.error_bounds);
  visit("largest_error", summary.certificate.largest_error);
  visit("largest_error_point", summary.certificate.largest_error_point);
  visit("input_rounding", summary.certificate.input_rounding);
  visit("output_rounding", summary.certificate.output_rounding);
  visit("inputs", summary.inputs);
  visit("outputs", summary.outputs);
  visit("simplex_count", summary.simplex_count);
  visit("vertex_count", summary.vertex_count);
  visit("first_width", summary.first_width);
  visit("second_width", summary.second_width);
  visit("lipschitz", summary.lipschitz);
  visit("rounds", head.rounds);
  visit("memory_bytes", summary.memory_bytes);
  visit("note", summary.note);
}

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

Head MakeHead(const Network& network, std::string_view note) {
  Head head{.summary = Summarize(network, note)};
  if (head.summary.rounds) head.rounds = {*head.summary.rounds};
  head.SwapArrays();
  head.problem = ProblemToJson(head.summary.problem);
  return head;
}

std::string MapText(const std::optional<Formula>& map) {
  return map ? absl::StrJoin(map->variables(), ",") + "\n" + map->text() : "";
}

// Passes the file's sections to `use`, while what they point to is alive.
auto WithSections(const Network& network, std::string_view note, const auto& use) {
  Head head = MakeHead(network, note);
  const Extras extras{network.evaluator().lipschitz(), MapText(network.input_map),
                      MapText(network.output_map)};
  Parts parts;
  const auto add_to = [](std::vector<Section>& part) {
    return [&part](std::string_view name, const auto& field) {
      if (const Section section(name, field); !section.bytes.empty()) part.push_back(section);
    };
  };
  HeadFields(head, add_to(parts.head));
  const Evaluator& evaluator = *network.evaluator;
  const auto add = add_to(parts.body);
  MapFields(evaluator.map(), evaluator.rounding(), extras, add);
  if (network.vertex_map) VertexMapFields(*network.vertex_map, add);
  if (evaluator.bricks() != nullptr) {
    BrickFields(*evaluator.bricks(), add);
  } else {
    IndexFields(dynamic_cast<const MeshEvaluator&>(evaluator).index(), add);
  }
  return use(parts);
}

// A file that passes its checksums may still have been forged, so nothing below trusts its sizes.

absl::Status Inconsistent() { return Damaged("its parts do not fit together"); }

bool AllBelow(const std::vector<VertexId>& ids, size_t count) {
  return std::ranges::all_of(ids, [&](VertexId id) { return id < count; });
}

bool Fits(const Complex& complex, int n) {
  return complex.dimension == n && !complex.simplices.empty() &&
         complex.simplices.size() % (n + 1) == 0 && complex.vertices.size() % n == 0 &&
         AllBelow(complex.simplices, complex.vertex_count());
}

bool Fits(const Space& space, int n) {
  if (const auto* box = std::get_if<Box>(&space)) {
    return box->lower.size() == n && box->upper.size() == n;
  }
  if (const auto* ball = std::get_if<Ball>(&space)) return ball->center.size() == n;
  return Fits(std::get<Triangulation>(space).complex, n);
}

absl::StatusOr<NetworkSummary> ReadHead(SectionReader& reader) {
  Head head;
  SN_RETURN_IF_ERROR(reader.ReadPart([&](const auto& visit) { HeadFields(head, visit); }));
  absl::StatusOr<Problem> parsed = ProblemFromJson(head.problem);
  if (!parsed.ok()) return Damaged("its request does not parse");
  NetworkSummary& summary = head.summary;
  summary.problem = *std::move(parsed);
  head.SwapArrays();
  if (!head.rounds.empty()) summary.rounds = head.rounds[0];

  const int n = summary.inputs, m = summary.outputs;
  const Problem& problem = summary.problem;
  const Certificate& certificate = summary.certificate;
  const size_t bounds = certificate.error_bounds.size();
  const size_t point = certificate.largest_error_point.size();
  if (n < 1 || n > kMaxDimension || m < 1 || m > kMaxOutputs || !Fits(problem.domain, n) ||
      (problem.target && !Fits(*problem.target, m)) || problem.variables.size() != n ||
      certificate.basis < Basis::kNone || certificate.basis > Basis::kEstimated ||
      (bounds > 1 && bounds != m) || (point > 0 && point != n)) {
    return Inconsistent();
  }
  return std::move(summary);
}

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

absl::Status RestoreMaps(const Extras& extras, int n, int m, Network& network) {
  const Problem& problem = network.problem;
  if (!extras.input_map.empty()) {
    SN_ASSIGN_OR_RETURN(network.input_map, RestoreMap(extras.input_map, n));
    if (const Homeomorphism* pair = DeclaredPair(problem.domain)) {
      SN_RETURN_IF_ERROR(RestoreMap(pair->from_complex, pair->variables, n).status());
    } else if (!std::holds_alternative<Ball>(problem.domain)) {
      return Inconsistent();
    }
  }
  if (!extras.output_map.empty()) {
    if (!problem.target || m > kMaxDimension) return Inconsistent();
    SN_ASSIGN_OR_RETURN(network.output_map, RestoreMap(extras.output_map, m));
  }
  return absl::OkStatus();
}

template <class Read>
auto FromBytes(std::string_view file, const Read& read) {
  const auto source = [&](std::span<char> bytes) {
    file.remove_prefix(file.copy(bytes.data(), bytes.size()));
    return absl::OkStatus();
  };
  return read(source, file.size());
}

}  // namespace

NetworkSummary Summarize(const Network& network, std::string_view note) {
  const FloatEnvironment environment;
  const Complex& mesh = network.map().mesh;
  return {.problem = network.problem,
          .certificate = network.certificate,
          .inputs = network.inputs(),
          .outputs = network.outputs(),
          .simplex_count = static_cast<int64_t>(mesh.simplex_count()),
          .vertex_count = static_cast<int64_t>(mesh.vertex_count()),
          .first_width = network.first_width(),
          .second_width = network.second_width(),
          .lipschitz = LipschitzConstant(network),
          .rounds = network.vertex_map ? std::optional(network.vertex_map->rounds) : std::nullopt,
          .memory_bytes = static_cast<int64_t>(network.memory_bytes()),
          .note = std::string(note)};
}

uint64_t SerializedSize(const Network& network, std::string_view note) {
  return WithSections(network, note, [](const Parts& parts) { return parts.size(); });
}

absl::Status WriteNetwork(const Network& network, std::string_view note, ByteSink sink) {
  return WithSections(network, note, [&](const Parts& parts) { return parts.Write(sink); });
}

absl::StatusOr<NetworkSummary> ReadSummary(ByteSource source, uint64_t size) {
  SectionReader reader(source, size);
  return ReadHead(reader);
}

absl::StatusOr<StoredNetwork> ReadNetwork(ByteSource source, uint64_t size) {
  const FloatEnvironment environment;
  SectionReader reader(source, size);
  SN_ASSIGN_OR_RETURN(NetworkSummary summary, ReadHead(reader));
  const int n = summary.inputs, m = summary.outputs;
  PiecewiseLinear map{.mesh = {.dimension = n}, .outputs = m};
  EvaluatorBounds bounds;
  Extras extras;
  VertexMap vertex_map{.target = {.dimension = m}, .rounds = summary.rounds.value_or(Rounds())};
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

  Network network{.problem = std::move(summary.problem),
                  .certificate = std::move(summary.certificate)};
  SN_RETURN_IF_ERROR(RestoreMaps(extras, n, m, network));
  bounds.lipschitz = extras.lipschitz;
  if (summary.rounds) {
    if (!Fits(vertex_map.target, m) || vertex_map.images.size() != map.mesh.vertex_count() ||
        !AllBelow(vertex_map.images, vertex_map.target.vertex_count())) {
      return Inconsistent();
    }
    network.vertex_map = std::move(vertex_map);
  }
  if (bricks.lattice.cells.size() == n && IsSafe(bricks, m)) {
    network.evaluator =
        std::make_shared<LatticeEvaluator>(std::move(map), std::move(bounds), std::move(bricks));
  } else if (index.IsSafe(map.mesh)) {
    network.evaluator =
        std::make_shared<MeshEvaluator>(std::move(map), std::move(bounds), std::move(index));
  } else {
    return Inconsistent();
  }
  return StoredNetwork{std::move(network), std::move(summary.note)};
}

absl::StatusOr<NetworkSummary> ReadSummary(std::string_view file) {
  return FromBytes(file,
                   [](ByteSource source, uint64_t size) { return ReadSummary(source, size); });
}

absl::StatusOr<StoredNetwork> ReadNetwork(std::string_view file) {
  return FromBytes(file,
                   [](ByteSource source, uint64_t size) { return ReadNetwork(source, size); });
}

}  // namespace simplexnet
