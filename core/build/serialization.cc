#include "core/build/serialization.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "core/domain/space.h"
#include "core/network/stored_graph.h"
#include "core/numeric/float_environment.h"
#include "core/problem/json.h"
#include "core/problem/tables.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr uint64_t kFormatOfCuts = 2;  // The first whose readers know of `where`.

// A summary as the file has it. The problem's arrays stay out of its JSON, which is slow to parse.
struct Head {
  NetworkSummary summary;
  std::string problem;
  std::vector<Rounds> rounds;  // One or none.
  StoredUnits units;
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

// This list is the format: a name, once released, keeps its type and its meaning.

void HeadFields(Head& head, auto& certificate, const auto& visit) {
  NetworkSummary& summary = head.summary;
  visit("problem", head.problem);
  visit("problem.domain.vertices", head.domain.vertices);
  visit("problem.domain.simplices", head.domain.simplices);
  visit("problem.target.vertices", head.target.vertices);
  visit("problem.target.simplices", head.target.simplices);
  visit("problem.vertex_map", head.vertex_map);
  visit("builder_version", summary.problem.builder_version);
  certificate.Fields(visit);
  visit("inputs", summary.inputs);
  visit("outputs", summary.outputs);
  visit("simplex_count", summary.simplex_count);
  visit("vertex_count", summary.vertex_count);
  visit("first_width", summary.first_width);
  visit("second_width", summary.second_width);
  visit("lipschitz", summary.lipschitz);
  visit("rounds", head.rounds);
  head.units.Fields(visit);
  visit("memory_bytes", summary.memory_bytes);
  visit("note", summary.note);
}

Head MakeHead(const Network& network, std::string_view note) {
  Head head{.summary = Summarize(network, note)};
  if (head.summary.rounds) head.rounds = {*head.summary.rounds};
  head.units = StoredUnits::Of(head.summary.units);
  head.SwapArrays();
  head.problem = ProblemToJson(head.summary.problem);
  return head;
}

// The sections of the tables: for each, one for each axis and then one for its values. They stay
// out of the head, which listings read.
std::vector<std::string> TableSectionNames(std::span<const Table> tables) {
  std::vector<std::string> names;
  for (size_t t = 0; t < tables.size(); ++t) {
    for (size_t a = 0; a < tables[t].shape().size(); ++a)
      names.push_back(absl::StrCat("table.", t, ".axis.", a));
    names.push_back(absl::StrCat("table.", t, ".values"));
  }
  return names;
}

// Passes the file's sections to `use`, while what they point to is alive.
auto WithSections(const Network& network, std::string_view note, const auto& use) {
  Head head = MakeHead(network, note);
  const GraphSections body(network);
  Parts parts{.body = body.sections(), .version = body.version()};
  if (!network.problem.where.empty()) parts.version = std::max(parts.version, kFormatOfCuts);
  HeadFields(head, head.summary.certificate, AddTo(parts.head));
  const std::vector<std::string> names = TableSectionNames(network.problem.tables);
  for (const Table& table : network.problem.tables) {
    for (const auto* array : ArraysOf(table))
      parts.tables.emplace_back(names[parts.tables.size()], *array);
    parts.version = 2;
  }
  return use(parts);
}

// A file that passes its checksums may still have been forged, so nothing below trusts its sizes.

absl::StatusOr<NetworkSummary> ReadHead(SectionReader& reader) {
  Head head;
  SN_ASSIGN_OR_RETURN(head.summary.certificate,
                      Certificate::Read(reader, [&](auto& certificate, const auto& visit) {
                        HeadFields(head, certificate, visit);
                      }));
  absl::StatusOr<Problem> parsed = ProblemFromJson(head.problem);
  if (!parsed.ok()) return Damaged("its request does not parse");
  NetworkSummary& summary = head.summary;
  parsed->builder_version = summary.problem.builder_version;
  summary.problem = *std::move(parsed);
  head.SwapArrays();
  if (!head.rounds.empty()) summary.rounds = head.rounds[0];
  SN_ASSIGN_OR_RETURN(summary.units, head.units.Restore());

  const int n = summary.inputs, m = summary.outputs;
  const Problem& problem = summary.problem;
  const Certificate& certificate = summary.certificate;
  const size_t bounds = certificate.error_bounds.size();
  const size_t point = certificate.largest_error_point.size();
  const bool layered = problem.method == Method::kLayered;
  if ((layered || problem.scale != 0) &&
      (!std::holds_alternative<Box>(problem.domain) || problem.target))
    return Inconsistent();
  const int most_inputs = layered ? kMaxInputs : kMaxDimension;
  if (n < 1 || n > most_inputs || m < 1 || m > kMaxOutputs || !Fits(problem.domain, n) ||
      (problem.target && !Fits(*problem.target, m)) || problem.variables.size() != n ||

      certificate.basis.get() < Basis::kNone || certificate.basis.get() > Basis::kEstimated ||
      (bounds > 1 && bounds != m) || (point > 0 && point != n)) {
    return Inconsistent();
  }
  if (IsOutdated(problem, certificate)) {
    summary.certificate.Withdraw(
        "The proof of an earlier release had faults. The bound is proven again when the network is "
        "first used.");
  }
  return std::move(summary);
}

// Fills the outlines that the head gave.
absl::Status ReadTables(SectionReader& reader, std::vector<Table>& tables) {
  if (tables.empty()) return absl::OkStatus();
  const std::vector<std::string> names = TableSectionNames(tables);
  std::vector<std::vector<double>> arrays(names.size());
  SN_RETURN_IF_ERROR(reader.ReadPart([&](const auto& visit) {
    for (size_t i = 0; i < names.size(); ++i) visit(names[i], arrays[i]);
  }));
  auto next = std::move_iterator(arrays.begin());
  for (Table& table : tables) {
    const auto first = std::exchange(next, next + std::ssize(table.shape()) + 1);
    absl::StatusOr<Table> whole = FillOutline(table, {first, next});
    if (!whole.ok()) return Inconsistent();
    table = *std::move(whole);
  }
  return absl::OkStatus();
}

absl::StatusOr<Graph> ReadBody(SectionReader& reader, const NetworkSummary& summary) {
  const Problem& problem = summary.problem;
  if (problem.scale != 0) {
    return ReadInteger(reader, std::get<Box>(problem.domain), summary.outputs, problem.scale,
                       problem.method == Method::kLayered);
  }
  if (problem.method == Method::kLayered) {
    return ReadLayered(reader, std::get<Box>(problem.domain), summary.outputs, summary.units);
  }
  return ReadGraph(reader, {problem.domain, problem.target}, summary.inputs, summary.outputs,
                   summary.rounds);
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
  const bool simplicial = !network.wiring && !network.integer && network.vertex_map();
  return {.problem = network.problem,
          .certificate = network.certificate,
          .inputs = network.inputs(),
          .outputs = network.outputs(),
          .simplex_count = network.simplex_count(),
          .vertex_count = network.vertex_count(),
          .first_width = network.first_width(),
          .second_width = network.second_width(),
          .lipschitz = LipschitzConstant(network, network.spaces()),
          .rounds = simplicial ? std::optional(network.vertex_map()->rounds) : std::nullopt,
          .units = SummarizeUnits(network),
          .memory_bytes = static_cast<int64_t>(network.memory_bytes()),
          .note = std::string(note)};
}

uint64_t SerializedSize(const Network& network, std::string_view note) {
  return WithSections(network, note, [](const Parts& parts) { return parts.size(); });
}

absl::Status WriteNetwork(const Network& network, std::string_view note, ByteSink sink) {
  return WithSections(network, note, [&](const Parts& parts) { return parts.Write(sink); });
}

std::string SerializeNetwork(const Network& network, std::string_view note) {
  std::string file;
  file.reserve(SerializedSize(network, note));
  WriteNetwork(network, note, [&](std::string_view bytes) {
    file += bytes;
    return absl::OkStatus();
  }).IgnoreError();
  return file;
}

absl::StatusOr<NetworkSummary> ReadSummary(ByteSource source, uint64_t size) {
  SectionReader reader(source, size);
  return ReadHead(reader);
}

absl::StatusOr<StoredNetwork> ReadNetwork(ByteSource source, uint64_t size) {
  const FloatEnvironment environment;
  SectionReader reader(source, size);
  SN_ASSIGN_OR_RETURN(NetworkSummary summary, ReadHead(reader));
  SN_RETURN_IF_ERROR(ReadTables(reader, summary.problem.tables));
  SN_ASSIGN_OR_RETURN(Graph graph, ReadBody(reader, summary));
  StoredNetwork stored = {
      {std::move(graph), std::move(summary.problem), std::move(summary.certificate)},
      std::move(summary.note)};
  if (!stored.network.problem.where.empty() && !stored.network.inequalities) return Inconsistent();
  return stored;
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
