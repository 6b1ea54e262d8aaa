#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/export/document/description.h"
#include "core/export/document/sections.h"

namespace simplexnet::exports {

// Writes the few messages of onnx.proto that a model needs. Protocol Buffers itself would hold all
// the tensors in memory, and would tie this library to one of its versions.
class OnnxGraph {
 public:
  enum Type { kFloat32 = 1, kInt32 = 6, kInt64 = 7, kBool = 9, kFloat64 = 11 };
  static constexpr int64_t kBatch = -1;  // In a shape: any size.
  using Shape = std::vector<int64_t>;
  using Attributes = std::vector<std::string>;

  static std::string Attribute(const std::string& name, int64_t value);
  static std::string RealAttribute(const std::string& name, float value);
  // For a graph without tables.
  static std::string Attribute(const std::string& name, const OnnxGraph& graph);

  // Refuses a model whose tables take more bytes than the format holds.
  static absl::Status CheckSize(int64_t bytes);

  // The values that it names start with `name`.
  explicit OnnxGraph(std::string name);

  // Each of these returns the name of the new value.
  std::string Input(const std::string& name, Type type, const Shape& shape);
  std::string Node(const std::string& op, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});
  // The node and its value both take the name.
  std::string NamedNode(const std::string& name, const std::string& op,
                        const std::vector<std::string>& inputs, const Attributes& attributes = {});
  std::string Cast(const std::string& value, Type type);
  std::string Real(double value);
  std::string Reals(const std::vector<double>& values, const Shape& shape);
  std::string Int32(int32_t value);
  std::string Indices(const std::vector<int64_t>& values);
  std::string Table(const std::string& name, Type type, const Shape& shape,
                    const std::vector<Section>& data);

  // Makes a value an output: under its own name, or under another.
  void Output(const std::string& value, Type type, const Shape& shape);
  void Output(const std::string& name, const std::string& value, Type type, const Shape& shape);

  std::vector<Section> Model(const Description& description) const;

 private:
  std::string Constant(Type type, const Shape& shape, const std::string& bytes);
  std::string NewName();

  std::string name_;
  int values_ = 0;
  std::string fields_;  // Of the GraphProto, but for the tables.
  std::vector<Section> tables_;
};

}  // namespace simplexnet::exports
