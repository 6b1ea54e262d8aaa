#include "core/proof/exports/relu.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "core/export/document/formats.h"
#include "core/export/document/units.h"
#include "core/export/onnx/graph.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

using SharedPerceptron = std::shared_ptr<const Perceptron>;

// OMLT needs a bias, these three attributes even at their defaults, and a name for each node.
// Marabou needs the weights as the second input.
template <typename Real>
void AddLayers(const SharedPerceptron& perceptron, OnnxGraph::Type type, OnnxGraph& graph) {
  const OnnxGraph::Attributes attributes = {OnnxGraph::RealAttribute("alpha", 1),
                                            OnnxGraph::RealAttribute("beta", 1),
                                            OnnxGraph::Attribute("transB", 1)};
  std::string value = graph.Input("x", type, {OnnxGraph::kBatch, perceptron->inputs});
  for (size_t i = 0; i < perceptron->layers.size(); ++i) {
    const int64_t rows = std::ssize(perceptron->layers[i]), columns = perceptron->columns(i);
    const auto weights = [perceptron, i](int64_t row, Real* to) {
      for (const auto& [column, weight] : perceptron->layers[i][row].weights) to[column] = weight;
    };
    const auto bias = [perceptron, i](int64_t row, Real* to) {
      *to = perceptron->layers[i][row].bias;
    };
    const std::string layer = absl::StrCat("layer", i + 1);
    const bool last = i + 1 == perceptron->layers.size();
    value = graph.NamedNode(last ? "y" : layer, "Gemm",
                            {value,
                             graph.Table(absl::StrCat(layer, ".weight"), type, {rows, columns},
                                         {BinaryRows<Real>(rows, columns, weights)}),
                             graph.Table(absl::StrCat(layer, ".bias"), type, {rows},
                                         {BinaryRows<Real>(rows, 1, bias)})},
                            attributes);
    if (last) {
      graph.Output(value, type, {OnnxGraph::kBatch, rows});
    } else {
      value = graph.NamedNode(absl::StrCat("relu", i + 1), "Relu", {value});
    }
  }
}

}  // namespace

absl::StatusOr<Document> OnnxReluDocument(const Network& network, Arithmetic arithmetic,
                                          const Interrupt& interrupt) {
  if (network.inequalities) {
    return absl::FailedPreconditionError(
        "a chain of Gemm and Relu cannot tell the points that fail a where, and its values there "
        "have no bound: use the onnx format, or build on a box or a mesh");
  }
  SN_ASSIGN_OR_RETURN(const Measured measured, Measured::Of(network, interrupt));
  SN_ASSIGN_OR_RETURN(ReluNetwork relu, AsRelu(measured, arithmetic, interrupt));
  const auto perceptron = std::make_shared<const Perceptron>(std::move(relu.perceptron));
  OnnxGraph graph("network");
  if (arithmetic.single) {
    AddLayers<float>(perceptron, OnnxGraph::kFloat32, graph);
  } else {
    AddLayers<double>(perceptron, OnnxGraph::kFloat64, graph);
  }
  Description description = Describe(network, relu.bounds, "gives numbers, with no bound");
  description.emplace_back("hidden_neurons", absl::StrCat(perceptron->hidden_neurons()));
  Document document{graph.Model(description), std::move(relu.bounds)};
  SN_RETURN_IF_ERROR(OnnxGraph::CheckSize(*TotalBytes(document.sections)));
  return document;
}

}  // namespace simplexnet::exports
