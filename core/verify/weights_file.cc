#include "core/verify/weights_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/mesh/geometry.h"
#include "core/mesh/tiling.h"
#include "core/network/layered.h"
#include "core/problem/canonical.h"
#include "core/problem/tables.h"
#include "core/proof/exports/forward_bound.h"
#include "core/proof/exports/maps.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

struct Layout {
  const char *name, *type;
  size_t rank;
};

// In the order of comparison, which puts the second layer's pattern before its weights.
constexpr Layout kLayers[] = {{"layer1.weight", "F64", 2}, {"layer1.bias", "F64", 1},
                              {"layer2.indptr", "I64", 1}, {"layer2.indices", "I64", 1},
                              {"layer2.weight", "F64", 1}, {"layer3.weight", "F64", 2}};
constexpr Layout kMesh[] = {
    {"mesh.vertices", "F64", 2}, {"mesh.simplices", "I64", 2}, {"mesh.values", "F64", 2}};

// A layered file has these too: weight, bias, lower and upper for each unit, and weight and bias.
constexpr size_t kFeedTensors = 4, kOutputTensors = 2;

// Above every value that a build allows, and low enough that no sum of a few overflows.
constexpr double kLargestValue = 1e305;

bool InRange(double y) { return std::abs(y) < kLargestValue; }

std::vector<double> Copy(std::span<const double> point) { return {point.begin(), point.end()}; }

std::vector<double> Reals(const Safetensors::Tensor& tensor) {
  std::vector<double> reals(tensor.size());
  std::memcpy(reals.data(), tensor.bytes.data(), tensor.bytes.size());
  return reals;
}

std::string Entry(const Safetensors::Tensor& tensor, size_t i) {
  if (i >= tensor.size()) return "nothing";
  return tensor.type == "I64" ? absl::StrCat(tensor.at<int64_t>(i))
                              : FormatNumber(tensor.at<double>(i));
}

}  // namespace

absl::StatusOr<WeightsFile> WeightsFile::Read(std::string_view bytes) {
  WeightsFile weights;
  SN_ASSIGN_OR_RETURN(weights.file_, Safetensors::Read(bytes));
  const std::string version = weights.Text("format_version");
  if (version.empty()) {
    return Invalid("this safetensors file is not from simplexnet, or has lost its metadata");
  }
  if (version != "1") {
    return absl::UnimplementedError(
        absl::StrCat("the file's format_version is ", version, ", which needs a later release"));
  }
  SN_RETURN_IF_ERROR(weights.integer()   ? weights.FindIntegers()
                     : weights.layered() ? weights.FindUnits()
                                         : weights.CheckUnit());
  return weights;
}

absl::Status WeightsFile::CheckUnit() const {
  const auto& tensors = file_.tensors;
  for (const auto group : {std::span<const Layout>(kLayers), std::span<const Layout>(kMesh)}) {
    for (const auto& [name, type, rank] : group) {
      const auto found = tensors.find(name);
      if (found == tensors.end() || found->second.type != type ||
          found->second.shape.size() != rank || found->second.size() == 0) {
        return Invalid("the file lacks the tensor ", name, ", of type ", type, " and rank ", rank);
      }
    }
  }
  const std::vector<uint64_t>&vertices = tensor("mesh.vertices").shape,
        &values = tensor("mesh.values").shape, &simplices = tensor("mesh.simplices").shape;
  constexpr uint64_t kMostIds = std::numeric_limits<int32_t>::max();
  if (vertices[1] > kMaxDimension || values[1] > kMaxOutputs || values[0] != vertices[0] ||
      simplices[1] != vertices[1] + 1 || std::max(vertices[0], simplices[0]) > kMostIds) {
    return Invalid("the shapes of mesh.vertices, mesh.simplices and mesh.values do not agree");
  }
  return absl::OkStatus();
}

absl::Status WeightsFile::FindUnits() {
  for (;;) {
    const std::string prefix = absl::StrCat("units.", units_.size(), ".");
    WeightsFile unit;
    for (auto entry = file_.tensors.lower_bound(prefix);
         entry != file_.tensors.end() && entry->first.starts_with(prefix); ++entry) {
      unit.file_.tensors[entry->first.substr(prefix.size())] = entry->second;
    }
    if (unit.file_.tensors.empty()) return absl::OkStatus();
    if (const absl::Status status = unit.CheckUnit(); !status.ok()) {
      return Invalid("in unit ", units_.size(), ", ", status.message());
    }
    units_.push_back(std::move(unit));
  }
}

absl::Status WeightsFile::FindIntegers() {
  absl::Status status;
  integers_.Fields([&]<typename Field>(const char* name, Field& field) {
    if constexpr (std::is_same_v<Field, std::string>) {
      field = Text(name);
    } else if (file_.tensors.contains(name)) {
      using Entry = typename Field::value_type;
      const char* type = std::is_same_v<Entry, double> ? "F64" : "I64";
      const Tensor& given = tensor(name);
      if (given.type != type) status = Invalid("the tensor ", name, " is not ", type);
      for (size_t i = 0; i < given.size(); ++i) field.push_back(given.at<Entry>(i));
      ++integer_tensors_;
    }
  });
  return status;
}

bool WeightsFile::IsOf(const Problem& problem) const {
  return integer() == (problem.scale != 0) &&
         layered() == (problem.method == Method::kLayered && !integer());
}

absl::StatusOr<Graph> WeightsFile::ReadGraph(const Problem& problem) const {
  const Box& box = std::get<Box>(problem.domain);
  return integer() ? integers_.Restore(box, problem.scale, problem.method == Method::kLayered)
                   : ReadLayered(box);
}

absl::StatusOr<std::vector<Affine>> WeightsFile::ReadAffine(const std::string& prefix,
                                                            size_t values) const {
  const auto weights = file_.tensors.find(prefix + "weight");
  const auto biases = file_.tensors.find(prefix + "bias");
  if (weights == file_.tensors.end() || biases == file_.tensors.end() ||
      weights->second.type != "F64" || biases->second.type != "F64" ||
      biases->second.shape.size() != 1 ||
      weights->second.shape != std::vector<uint64_t>{biases->second.size(), values}) {
    return Invalid("the tensors ", prefix, "weight and ", prefix, "bias are missing or misshapen");
  }
  std::vector<Affine> maps(biases->second.size());
  for (size_t row = 0; row < maps.size(); ++row) {
    maps[row].bias = biases->second.at<double>(row);
    for (size_t value = 0; value < values; ++value) {
      const auto weight = weights->second.at<double>(row * values + value);
      if (weight != 0) maps[row].terms.push_back({static_cast<int>(value), weight});
    }
  }
  return maps;
}

absl::StatusOr<Graph> WeightsFile::ReadLayered(const Box& domain) const {
  Wiring wiring = {.domain = domain, .split = Text("split")};
  std::vector<PiecewiseLinear> maps(units_.size());
  for (size_t i = 0; i < units_.size(); ++i) {
    const std::string prefix = absl::StrCat("units.", i, ".");
    if (const std::optional<Objection> objection = units_[i].ReadMap(maps[i])) {
      return Invalid("in unit ", i, ", ", objection->reason);
    }
    // CompareLayers checks the file's own box against this one.
    Feed feed = {.box = BoundsOf(maps[i].mesh), .meaning = Text(prefix + "meaning")};
    std::erase(feed.meaning, '\n');
    SN_ASSIGN_OR_RETURN(feed.arguments, ReadAffine(prefix + "input.", domain.dimension() + i));
    if (!absl::SimpleAtod(Text(prefix + "error_share"), &feed.error_share)) feed.error_share = 0;
    wiring.feeds.push_back(std::move(feed));
  }
  SN_ASSIGN_OR_RETURN(wiring.outputs, ReadAffine("output.", domain.dimension() + units_.size()));
  return MakeLayered(std::move(wiring), std::move(maps));
}

std::string WeightsFile::Text(const std::string& key) const {
  const auto found = file_.metadata.find(key);
  return found == file_.metadata.end() ? "" : found->second;
}

absl::StatusOr<std::vector<double>> WeightsFile::Bounds(const std::string& key) const {
  const auto read = [&](const std::string& name) -> absl::StatusOr<std::vector<double>> {
    const std::string list = Text(name);
    std::vector<double> bounds;
    for (const absl::string_view text : absl::StrSplit(list, ',')) {
      double& bound = bounds.emplace_back();
      if (!absl::SimpleAtod(text, &bound) || bound < 0 || !std::isfinite(bound)) {
        return Invalid("the file's ", name, " is missing, or is no bound");
      }
    }
    return bounds;
  };
  SN_ASSIGN_OR_RETURN(const std::vector<double> whole, read(key));
  SN_ASSIGN_OR_RETURN(std::vector<double> bounds, read(Text(key + "s").empty() ? key : key + "s"));
  if (whole.size() != 1 || whole[0] < exports::EuclideanBound(bounds)) {
    return Invalid("the file's ", key, " is below the norm of its ", key, "s");
  }
  return bounds;
}

absl::StatusOr<double> WeightsFile::RoundingOf(const std::string& map, const Space& space,
                                               const MapRounding& usual) const {
  if (DeclaredPair(space) == nullptr) return usual.preferred;
  const std::string text = Text("forward_assumption");
  const std::string lead = map + exports::kComputedToWithin;
  double rounding = 0;
  const size_t at = text.find(lead);
  if (at == std::string::npos ||
      std::from_chars(&text[at + lead.size()], text.data() + text.size(), rounding).ec !=
          std::errc()) {
    return Invalid("the file's forward_assumption does not say how well ", map, " is computed");
  }
  return rounding;
}

absl::Status WeightsFile::ReadTables(std::vector<Table>& tables) const {
  size_t known = std::size(kLayers) + std::size(kMesh);
  if (layered()) known = (known + kFeedTensors) * units_.size() + kOutputTensors;
  if (integer()) known = integer_tensors_;
  for (Table& table : tables) {
    std::vector<std::vector<double>> arrays;
    for (const std::string& name : TensorNames(table)) {
      if (!file_.tensors.contains(name) || tensor(name).type != "F64" || tensor(name).size() == 0) {
        return Invalid("the file lacks the tensor ", name, ", of type F64");
      }
      arrays.push_back(Reals(tensor(name)));
    }
    known += arrays.size();
    SN_ASSIGN_OR_RETURN(table, FillOutline(table, std::move(arrays)));
  }
  if (file_.tensors.size() == known) return absl::OkStatus();
  return Invalid("the file has tensors that are no part of a network");
}

absl::Status WeightsFile::Complete(Problem& request, const Limits& limits) const {
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  const Limits any_size = {.max_formula_bytes = kAny,
                           .max_formula_nesting = limits.max_formula_nesting,
                           .max_mesh_simplices = kAny,
                           .max_table_nodes = kAny};
  SN_ASSIGN_OR_RETURN(request, Canonicalize(std::move(request), any_size));
  if (request.has_budget()) {
    SN_ASSIGN_OR_RETURN(request.tolerance.absolute, Bounds("absolute_tolerance"));
  }
  return absl::OkStatus();
}

std::optional<Objection> WeightsFile::ReadMap(PiecewiseLinear& map) const {
  const Tensor &vertices = tensor("mesh.vertices"), &ids = tensor("mesh.simplices");
  const size_t n = vertices.shape[1], m = tensor("mesh.values").shape[1];
  map = {{static_cast<int>(n), Reals(vertices)}, static_cast<int>(m), Reals(tensor("mesh.values"))};
  const auto has_place = [&](uint64_t v) {
    return v < vertices.shape[0] &&
           std::ranges::all_of(map.mesh.vertex(v), [](double x) { return std::isfinite(x); });
  };
  for (size_t i = 0; i < ids.size(); ++i) {
    const auto v = ids.at<uint64_t>(i);
    if (!has_place(v)) {
      const auto other = ids.at<uint64_t>(i % (n + 1) == 0 ? i + 1 : i - 1);
      return Objection{.point = has_place(other) ? Copy(map.mesh.vertex(other)) : Copy({}),
                       .reason = absl::StrCat("simplex ", i / (n + 1), " has the vertex ",
                                              Entry(ids, i), ", which is no finite point")};
    }
    if (!std::ranges::all_of(std::span(map.values).subspan(v * m, m), InRange)) {
      return Objection{.point = Copy(map.mesh.vertex(v)),
                       .reason = "mesh.values is NaN there, or so large that sums overflow"};
    }
    map.mesh.simplices.push_back(static_cast<VertexId>(v));
  }
  return std::nullopt;
}

std::optional<Objection> WeightsFile::ReadTarget(const PiecewiseLinear& map,
                                                 Complex& target) const {
  const Tensor& layer = tensor("layer3.weight");
  const size_t m = map.outputs, columns = layer.shape[1];
  if (m > kMaxDimension || layer.shape[0] != m || columns % (m + 1) != 0) {
    return Objection{.reason = "the shape of layer3.weight is not that of a target complex"};
  }
  target = {.dimension = map.outputs};
  std::map<Coordinates, VertexId> ids;
  for (size_t column = 0; column < columns; ++column) {
    Coordinates vertex = {};
    for (size_t k = 0; k < m; ++k) vertex[k] = layer.at<double>(k * columns + column);
    if (!std::ranges::all_of(vertex, InRange)) {
      return Objection{.point = PlaceOf("layer3.weight", column, map.mesh),
                       .reason = "layer3.weight holds a NaN, or a number that is far too large"};
    }
    const auto [entry, is_new] = ids.try_emplace(vertex, ids.size());
    if (is_new) target.vertices.insert(target.vertices.end(), vertex.data(), vertex.data() + m);
    target.simplices.push_back(entry->second);
  }
  return std::nullopt;
}

std::optional<Objection> WeightsFile::FindImages(const PiecewiseLinear& map, const Region& region,
                                                 VertexMap& vertex_map) const {
  const Complex& target = vertex_map.target;
  const size_t m = map.outputs;
  std::vector<double> place(m);
  if (!CheckTiling(region, target, {}, &place).ok()) {
    const auto distance = [&](VertexId w) {
      double sum = 0;
      for (size_t k = 0; k < m; ++k) sum += std::abs(target.vertex(w)[k] - place[k]);
      return sum;
    };
    const auto nearest = std::ranges::min_element(target.simplices, {}, distance);
    return Objection{
        .point = PlaceOf("layer3.weight", nearest - target.simplices.begin(), map.mesh),
        .reason = "the simplices in layer3.weight do not tile the target"};
  }
  return MatchImages(map, vertex_map);
}

std::optional<Objection> WeightsFile::MatchImages(const PiecewiseLinear& map,
                                                  VertexMap& vertex_map) const {
  const Complex& target = vertex_map.target;
  const size_t m = map.outputs;
  std::map<std::vector<double>, VertexId> ids;
  for (VertexId w = 0; w < target.vertex_count(); ++w) ids[Copy(target.vertex(w))] = w;
  for (size_t v = 0; v < map.mesh.vertex_count(); ++v) {
    const auto image = ids.find(Copy(std::span(map.values).subspan(v * m, m)));
    if (image == ids.end()) {
      return Objection{.point = Copy(map.mesh.vertex(v)),
                       .reason = "mesh.values there is no column of layer3.weight"};
    }
    vertex_map.images.push_back(image->second);
  }
  return std::nullopt;
}

std::optional<Objection> WeightsFile::CompareLayers(const WeightsFile& expected,
                                                    const Graph& graph) const {
  if (integer()) return std::nullopt;  // Its arrays are all that there is.
  if (!layered()) return CompareUnit(expected, graph.map().mesh);
  for (size_t i = 0; i < units_.size(); ++i) {
    const WeightsFile &ours = units_[i], &theirs = expected.units_[i];
    std::optional<Objection> objection =
        ours.CompareUnit(theirs, graph.units[i].evaluator->map().mesh);
    for (const char* side : {"input.lower", "input.upper"}) {
      if (!ours.file_.tensors.contains(side) || ours.tensor(side).type != "F64" ||
          ours.tensor(side).shape != theirs.tensor(side).shape ||
          Reals(ours.tensor(side)) != Reals(theirs.tensor(side))) {
        objection = {.reason = absl::StrCat(side, " is not the side of its mesh")};
      }
    }
    // Its point is none of the domain's.
    if (objection) return Objection{.reason = absl::StrCat("in unit ", i, ", ", objection->reason)};
  }
  return std::nullopt;
}

std::optional<Objection> WeightsFile::CompareUnit(const WeightsFile& expected,
                                                  const Complex& mesh) const {
  for (const Layout& layer : kLayers) {
    const Tensor &ours = tensor(layer.name), &theirs = expected.tensor(layer.name);
    if (ours.bytes == theirs.bytes) {
      if (ours.shape == theirs.shape) continue;
      return Objection{.reason = absl::StrCat(layer.name, " has the wrong shape")};
    }
    const size_t i = (std::ranges::mismatch(ours.bytes, theirs.bytes).in1 - ours.bytes.begin()) /
                     Safetensors::kEntryBytes;
    return Objection{
        .point = expected.PlaceOf(layer.name, i, mesh),
        .reason = absl::StrCat("entry ", i, " of ", layer.name, " is ", Entry(ours, i),
                               ", where the mesh and its values give ", Entry(theirs, i))};
  }
  return std::nullopt;
}

// Every index is clamped, since the layers may hold anything.
std::vector<double> WeightsFile::PlaceOf(const std::string& name, size_t entry,
                                         const Complex& mesh) const {
  const size_t n = mesh.dimension;
  if (name.starts_with("layer1")) {
    const size_t s = entry / (name == "layer1.weight" ? n : 1) / (n + 1);
    std::vector<double> centre(n);
    for (const VertexId v : mesh.simplex(std::min(s, mesh.simplex_count() - 1))) {
      for (size_t a = 0; a < n; ++a) centre[a] += mesh.vertex(v)[a] / static_cast<double>(n + 1);
    }
    return centre;
  }
  const auto index = [&](const char* list, size_t i, size_t count) {
    return std::min(tensor(list).at<uint64_t>(std::min(i, tensor(list).size() - 1)), count - 1);
  };
  const Tensor& weights = tensor("layer2.weight");
  if (name == "layer2.indptr") entry = index("layer2.indptr", entry, weights.size());
  if (name == "layer3.weight") {
    const size_t row = entry % tensor(name).shape[1];
    entry = index("layer2.indptr", row, weights.size());
    for (size_t i = entry; i < index("layer2.indptr", row + 1, weights.size() + 1); ++i) {
      if (weights.at<double>(i) > weights.at<double>(entry)) entry = i;
    }
  }
  return Copy(mesh.vertex(mesh.simplices[index("layer2.indices", entry, mesh.simplices.size())]));
}

}  // namespace simplexnet
