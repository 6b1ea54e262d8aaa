#include "core/export/onnx/graph.h"

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"

namespace simplexnet::exports {
namespace {

constexpr int kIrVersion = 8, kOpset = 17;

// Protocol Buffers reads no more than 2 GiB. This leaves room for all but the tables.
constexpr int64_t kMaxTableBytes = (int64_t{2} << 30) - (64 << 20);

// Field numbers of onnx.proto, by message.
enum { kModelIrVersion = 1, kModelProducer = 2, kModelGraph = 7, kModelOpset = 8, kModelMeta = 14 };
enum { kOpsetVersion = 2 };
enum { kEntryKey = 1, kEntryValue = 2 };
enum { kGraphNode = 1, kGraphName = 2, kGraphInitializer = 5, kGraphInput = 11, kGraphOutput = 12 };
enum { kNodeInput = 1, kNodeOutput = 2, kNodeName = 3, kNodeOp = 4, kNodeAttribute = 5 };
enum {
  kAttributeName = 1,
  kAttributeFloat = 2,
  kAttributeInt = 3,
  kAttributeGraph = 6,
  kAttributeType = 20
};
enum { kTensorDims = 1, kTensorType = 2, kTensorName = 8, kTensorData = 9 };
enum { kValueName = 1, kValueType = 2 };
enum {
  kTypeTensor = 1,
  kTypeElement = 1,
  kTypeShape = 2,
  kShapeDim = 1,
  kDimSize = 1,
  kDimName = 2
};
enum { kFloatAttribute = 1, kIntAttribute = 2, kGraphAttribute = 5 };  // Values of kAttributeType.

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string Number(int field, int64_t value) { return Varint(field << 3) + Varint(value); }
std::string Opening(int field, int64_t bytes) { return Varint(field << 3 | 2) + Varint(bytes); }
std::string Bytes(int field, const std::string& bytes) {
  return Opening(field, bytes.size()) + bytes;
}

std::string ValueInfo(const std::string& name, int type, const OnnxGraph::Shape& shape) {
  std::string dims;
  for (const int64_t size : shape) {
    dims += Bytes(kShapeDim,
                  size == OnnxGraph::kBatch ? Bytes(kDimName, "batch") : Number(kDimSize, size));
  }
  return Bytes(kValueName, name) +
         Bytes(kValueType,
               Bytes(kTypeTensor, Number(kTypeElement, type) + Bytes(kTypeShape, dims)));
}

// An initializer, up to its data.
std::string TensorOpening(const std::string& name, int type, const OnnxGraph::Shape& shape,
                          int64_t bytes) {
  std::string head;
  for (const int64_t size : shape) head += Number(kTensorDims, size);
  head += Number(kTensorType, type) + Bytes(kTensorName, name) + Opening(kTensorData, bytes);
  return Opening(kGraphInitializer, head.size() + bytes) + head;
}

template <typename T>
std::string Raw(const std::vector<T>& numbers) {
  std::string bytes;
  AppendBinary<T>(numbers, bytes);
  return bytes;
}

std::string NodeFields(const std::string& output, const std::string& op,
                       const std::vector<std::string>& inputs,
                       const OnnxGraph::Attributes& attributes) {
  std::string node;
  for (const std::string& input : inputs) node += Bytes(kNodeInput, input);
  node += Bytes(kNodeOutput, output) + Bytes(kNodeOp, op);
  for (const std::string& attribute : attributes) node += Bytes(kNodeAttribute, attribute);
  return node;
}

}  // namespace

absl::Status OnnxGraph::CheckSize(int64_t bytes) {
  if (bytes <= kMaxTableBytes) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the ONNX file would take ", bytes >> 20,
                   " MiB, and the format holds 2 GiB: raise the tolerance, or use safetensors"));
}

std::string OnnxGraph::RealAttribute(const std::string& name, float value) {
  constexpr int kFixed32 = 5;  // The wire type.
  return Bytes(kAttributeName, name) + Varint(kAttributeFloat << 3 | kFixed32) +
         Raw<float>({value}) + Number(kAttributeType, kFloatAttribute);
}

std::string OnnxGraph::Attribute(const std::string& name, int64_t value) {
  return Bytes(kAttributeName, name) + Number(kAttributeInt, value) +
         Number(kAttributeType, kIntAttribute);
}

std::string OnnxGraph::Attribute(const std::string& name, const OnnxGraph& graph) {
  return Bytes(kAttributeName, name) + Bytes(kAttributeGraph, graph.fields_) +
         Number(kAttributeType, kGraphAttribute);
}

OnnxGraph::OnnxGraph(std::string name)
    : name_(std::move(name)), fields_(Bytes(kGraphName, name_)) {}

std::string OnnxGraph::NewName() { return absl::StrCat(name_, "_", values_++); }

std::string OnnxGraph::Input(const std::string& name, Type type, const Shape& shape) {
  fields_ += Bytes(kGraphInput, ValueInfo(name, type, shape));
  return name;
}

std::string OnnxGraph::Node(const std::string& op, const std::vector<std::string>& inputs,
                            const Attributes& attributes) {
  std::string output = NewName();
  fields_ += Bytes(kGraphNode, NodeFields(output, op, inputs, attributes));
  return output;
}

std::string OnnxGraph::NamedNode(const std::string& name, const std::string& op,
                                 const std::vector<std::string>& inputs,
                                 const Attributes& attributes) {
  fields_ += Bytes(kGraphNode, NodeFields(name, op, inputs, attributes) + Bytes(kNodeName, name));
  return name;
}

std::string OnnxGraph::Cast(const std::string& value, Type type) {
  return Node("Cast", {value}, {Attribute("to", type)});
}

std::string OnnxGraph::Constant(Type type, const Shape& shape, const std::string& bytes) {
  std::string name = NewName();
  fields_ += TensorOpening(name, type, shape, bytes.size()) + bytes;
  return name;
}

std::string OnnxGraph::Real(double value) { return Constant(kFloat64, {}, Raw<double>({value})); }
std::string OnnxGraph::Reals(const std::vector<double>& values, const Shape& shape) {
  return Constant(kFloat64, shape, Raw(values));
}
std::string OnnxGraph::Int32(int32_t value) { return Constant(kInt32, {}, Raw<int32_t>({value})); }
std::string OnnxGraph::Indices(const std::vector<int64_t>& values) {
  return Constant(kInt64, {static_cast<int64_t>(values.size())}, Raw(values));
}

std::string OnnxGraph::Table(const std::string& name, Type type, const Shape& shape,
                             const std::vector<Section>& data) {
  tables_.push_back(Literal(TensorOpening(name, type, shape, *TotalBytes(data))));
  tables_.insert(tables_.end(), data.begin(), data.end());
  return name;
}

void OnnxGraph::Output(const std::string& name, const std::string& value, Type type,
                       const Shape& shape) {
  fields_ += Bytes(kGraphNode, NodeFields(name, "Identity", {value}, {}));
  Output(name, type, shape);
}

void OnnxGraph::Output(const std::string& value, Type type, const Shape& shape) {
  fields_ += Bytes(kGraphOutput, ValueInfo(value, type, shape));
}

std::vector<Section> OnnxGraph::Model(const Description& description) const {
  std::string head = Number(kModelIrVersion, kIrVersion) + Bytes(kModelProducer, "simplexnet") +
                     Bytes(kModelOpset, Number(kOpsetVersion, kOpset));
  for (const auto& [key, value] : description) {
    head += Bytes(kModelMeta, Bytes(kEntryKey, key) + Bytes(kEntryValue, value));
  }
  std::vector<Section> sections = {
      Literal(head + Opening(kModelGraph, fields_.size() + *TotalBytes(tables_)) + fields_)};
  sections.insert(sections.end(), tables_.begin(), tables_.end());
  return sections;
}

}  // namespace simplexnet::exports
