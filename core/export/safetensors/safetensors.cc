#include <algorithm>
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/export/document/description.h"
#include "core/export/document/formats.h"
#include "core/export/document/units.h"
#include "core/export/safetensors/second_layer.h"
#include "core/network/stored_integer.h"
#include "core/problem/tables.h"
#include "core/proof/exports/forward_bound.h"
#include "core/proof/exports/maps.h"
#include "core/proof/exports/wiring_bound.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::exports {
namespace {

constexpr char kOutside[] =
    "extends the simplex whose smallest coordinate is largest, with no bound";
constexpr char kOutsideLayered[] = "clamps the arguments of each unit, with no bound";

struct Tensor {
  std::string name;
  const char* type;
  std::vector<int64_t> shape;
  Section data;
};

Section FirstWeights(const Complex& mesh) {
  return BinaryRows<double>(mesh.simplex_count(), (mesh.dimension + 1) * mesh.dimension,
                            [&mesh](int64_t s, double* to) { BarycentricGradients(mesh, s, to); });
}

Section FirstBiases(const Complex& mesh) {
  const int n = mesh.dimension;
  return BinaryRows<double>(mesh.simplex_count(), n + 1, [&mesh, n](int64_t s, double* to) {
    Gradients gradients;
    BarycentricGradients(mesh, s, gradients.data());
    const std::span<const double> origin = mesh.vertex(mesh.simplex(s)[0]);
    for (int i = 0; i <= n; ++i) {
      double bias = i == 0;
      for (int a = 0; a < n; ++a) bias -= gradients[i * n + a] * origin[a];
      to[i] = bias;
    }
  });
}

// Each entry of the computed W1 x + b1 is within fixed + growth * d of the barycentric coordinate,
// where d is the sum of the coordinates' negative parts.
struct FirstLayerError {
  double fixed = 0, growth = 0;

  // The bias is a sum of n + 1 terms, and the layer adds it to n more. A point with a given d has
  // ||l||_1 = 1 + 2 d, and lies within d * extent of the simplex.
  explicit FirstLayerError(const Frame& frame) {
    const int n = frame.dimension();
    double size = 0, spread = 0;
    for (int a = 0; a < n; ++a) {
      size += frame.Steepness(a) / 2 * frame.magnitude()[a];
      spread += frame.Steepness(a) / 2 * frame.extent()[a];
    }
    // The gradients sum to 0, so none exceeds half the sum of their magnitudes.
    fixed = frame.residual() + kDouble.Gamma(n + 1) * (3 * size + 2);
    growth = 2 * frame.residual() + kDouble.Gamma(n + 1) * spread;
  }
};

absl::StatusOr<ForwardBounds> Bound(const Network& network, const SecondLayer& second,
                                    const Interrupt& interrupt) {
  const PiecewiseLinear& map = network.map();
  const int n = network.inputs(), m = network.outputs();
  const Leeway shift = InputShift(network, kDouble);
  // The block of the simplex that holds x, or that x is within `shift` of, has no entry below -dip.
  // So the chosen block has none.
  const double dip =
      MaxOverSimplices(map.mesh, 1, interrupt, [&](const Frame& frame, PerOutput& out) {
        const FirstLayerError first(frame);
        double off = 0;  // Bounds d.
        for (int a = 0; a < n; ++a) off += frame.Steepness(a) / 2 * shift.absolute[a];
        out[0] = off + first.fixed + first.growth * off;
      })[0];
  return BoundForwardError(network, kDouble, interrupt, [&](const Frame& frame, Miss& miss) {
    const FirstLayerError first(frame);
    const double overshoot = frame.Overshoot(dip + first.fixed, first.growth);
    double stray = (n + 1) * (first.fixed + first.growth * overshoot);  // ||y - l||_1
    const double norm = 1 + 2 * overshoot + stray;                      // ||y||_1
    // Some block of z holds all of y, so the entries that the chosen one lacks sum to at most the
    // rounding of two sums. None of them is below -dip.
    if (second.gated) stray += 2 * kDouble.Gamma(n + m) * norm + 2 * n * dip;
    for (int a = 0; a < n; ++a) miss.reach[a] = overshoot * frame.extent()[a] + shift.absolute[a];
    for (int j = 0; j < m; ++j) {
      miss.value[j] =
          stray * frame.Peak(map, j) + overshoot * frame.Range(map, j) + norm * second.error[j];
    }
  });
}

// With them the file holds the whole function, so that its bound can be proven from it.
void AddTables(std::span<const Table> tables, std::vector<Tensor>& tensors) {
  for (const Table& table : tables) {
    const std::vector<std::string> names = TensorNames(table);
    for (size_t a = 0; a < table.axes().size(); ++a)
      tensors.push_back(
          {names[a], "F64", {table.shape()[a]}, BinaryArray<double>(table.axes()[a])});
    tensors.push_back({names.back(), "F64", table.shape(), BinaryArray<double>(table.values())});
  }
}

// Of the tensors but for the layers, which repeat their mesh and its values.
std::string Checksum(const std::vector<Tensor>& tensors) {
  Sha256 hash;
  for (const Tensor& tensor : tensors) {
    if (absl::StrContains(tensor.name, ".layer")) continue;
    std::string bytes;
    tensor.data.append(0, tensor.data.items, bytes);
    hash.Add(bytes);
  }
  return hash.Finish();
}

std::string Header(const Description& description, const std::vector<Tensor>& tensors) {
  nlohmann::ordered_json json;
  for (const auto& [key, value] : description) json["__metadata__"][key] = value;
  int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    json[tensor.name] = {{"dtype", tensor.type},
                         {"shape", tensor.shape},
                         {"data_offsets", {offset, offset + tensor.data.bytes()}}};
    offset += tensor.data.bytes();
  }
  std::string text = json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');  // Aligns the tensors for those who map the file.
  std::string header;
  AppendBinary<uint64_t>(std::array{uint64_t{text.size()}}, header);
  return header + text;
}

absl::StatusOr<ForwardBounds> AddUnit(const Network& network, const std::string& prefix,
                                      std::vector<Tensor>& tensors, const Interrupt& interrupt) {
  const PiecewiseLinear& map = network.map();
  const Complex& mesh = map.mesh;
  const int64_t n = mesh.dimension, m = map.outputs;
  const auto k = static_cast<int64_t>(mesh.simplex_count());
  const auto v = static_cast<int64_t>(mesh.vertex_count());
  const SecondLayer second = MakeSecondLayer(network);
  tensors.insert(
      tensors.end(),
      {{prefix + "layer1.weight", "F64", {k * (n + 1), n}, FirstWeights(mesh)},
       {prefix + "layer1.bias", "F64", {k * (n + 1)}, FirstBiases(mesh)},
       {prefix + "layer2.weight", "F64", {second.weights.items}, second.weights},
       {prefix + "layer2.indices", "I64", {second.indices.items}, second.indices},
       {prefix + "layer2.indptr", "I64", {second.rows + 1}, second.row_starts},
       {prefix + "layer3.weight", "F64", {m, second.rows}, second.third_layer},
       {prefix + "mesh.vertices", "F64", {v, n}, BinaryArray<double>(mesh.vertices)},
       {prefix + "mesh.simplices", "I64", {k, n + 1}, BinaryArray<int64_t>(mesh.simplices)},
       {prefix + "mesh.values", "F64", {v, m}, BinaryArray<double>(map.values)}});
  return Bound(network, second, interrupt);
}

// Of the first `columns` values.
void AddAffine(const std::vector<Affine>& maps, int64_t columns, const std::string& prefix,
               std::vector<Tensor>& tensors) {
  const int64_t rows = std::ssize(maps);
  const auto weights = [&maps](int64_t row, double* to) {
    for (const auto& [value, weight] : maps[row].terms) to[value] = weight;
  };
  const auto bias = [&maps](int64_t row, double* to) { *to = maps[row].bias; };
  tensors.push_back(
      {prefix + "weight", "F64", {rows, columns}, BinaryRows<double>(rows, columns, weights)});
  tensors.push_back({prefix + "bias", "F64", {rows}, BinaryRows<double>(rows, 1, bias)});
}

absl::StatusOr<ForwardBounds> AddLayered(const Network& network, std::vector<Tensor>& tensors,
                                         Description& notes, const Interrupt& interrupt) {
  const Wiring& wiring = *network.wiring;
  SN_ASSIGN_OR_RETURN(const Measured measured, Measured::Of(network, interrupt));
  WiredFile file{kDouble};
  int64_t values = network.inputs();
  for (size_t i = 0; i < network.units.size(); ++i) {
    const Feed& feed = wiring.feeds[i];
    const std::string unit = absl::StrCat("units.", i, ".");
    const int64_t n = feed.box.dimension();
    AddAffine(feed.arguments, values++, unit + "input.", tensors);
    tensors.push_back({unit + "input.lower", "F64", {n}, BinaryArray<double>(feed.box.lower)});
    tensors.push_back({unit + "input.upper", "F64", {n}, BinaryArray<double>(feed.box.upper)});
    SN_ASSIGN_OR_RETURN(file.units.emplace_back(),
                        AddUnit(UnitAlone(measured, i), unit, tensors, interrupt));
    notes.emplace_back(unit + "meaning", feed.meaning);
    notes.emplace_back(unit + "error_share", FormatNumber(feed.error_share));
  }
  AddAffine(wiring.outputs, values, "output.", tensors);
  notes.emplace_back("split", wiring.split);
  return BoundWiredError(measured, file, interrupt);
}

ForwardBounds AddIntegers(const Network& network, std::vector<Tensor>& tensors,
                          Description& notes) {
  const auto stored = std::make_shared<StoredInteger>(StoredInteger::Of(*network.integer));
  stored->Fields([&]<typename Field>(const char* name, const Field& field) {
    using Entry = typename Field::value_type;
    if constexpr (std::is_same_v<Field, std::string>) {
      notes.emplace_back(name, field);
    } else if (!field.empty()) {
      tensors.push_back({name,
                         std::is_same_v<Entry, double> ? "F64" : "I64",
                         {std::ssize(field)},
                         BinaryRows<Entry>(std::ssize(field), 1,
                                           [stored, data = field.data()](int64_t i, Entry* to) {
                                             *to = data[i];
                                           })});
    }
  });
  return BoundsOfIntegers(network);
}

}  // namespace

absl::StatusOr<Document> SafetensorsDocument(const Network& network, const Interrupt& interrupt) {
  std::vector<Tensor> tensors;
  Description notes;
  SN_ASSIGN_OR_RETURN(const ForwardBounds bounds,
                      network.integer  ? AddIntegers(network, tensors, notes)
                      : network.wiring ? AddLayered(network, tensors, notes, interrupt)
                                       : AddUnit(network, "", tensors, interrupt));
  if (network.integer || network.wiring) notes.emplace_back("checksum", Checksum(tensors));
  AddTables(network.problem.tables, tensors);
  Description description = Describe(network, bounds,
                                     network.integer  ? "has no value"
                                     : network.wiring ? kOutsideLayered
                                                      : kOutside);
  description.insert(description.end(), notes.begin(), notes.end());
  Document document{{Literal(Header(description, tensors))}, bounds};
  for (Tensor& tensor : tensors) document.sections.push_back(std::move(tensor.data));
  return document;
}

}  // namespace simplexnet::exports
