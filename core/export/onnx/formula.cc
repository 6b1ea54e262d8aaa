#include "core/export/onnx/formula.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/formula/functions.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

using Values = std::vector<std::string>;

// From here on atan is constant in float64, and Atan2 takes no infinity.
constexpr double kFlat = 1e30;

// ONNX Runtime before 1.29 has Sin in float64, but not Cos. This quotient is accurate to a few
// units in the last place, also where the cosine is near 0.
std::string Cos(const std::string& x, OnnxGraph& g) {
  const std::string sin = g.Node("Sin", {x});
  const std::string quotient =
      g.Node("Div", {g.Node("Sin", {g.Node("Add", {x, x})}), g.Node("Add", {sin, sin})});
  return g.Node("Where", {g.Node("Equal", {sin, g.Real(0)}), g.Real(1), quotient});
}

// ONNX Runtime has Atan in float32 alone. Turning (x, y) back by that angle leaves one below 1e-6,
// which is its own tangent to 1e-18.
std::string Atan2(const std::string& y, const std::string& x, OnnxGraph& g) {
  const std::string zero = g.Real(0), pi = g.Real(std::numbers::pi);
  const std::string is_origin =
      g.Node("And", {g.Node("Equal", {x, zero}), g.Node("Equal", {y, zero})});
  const std::string slope = g.Cast(g.Node("Abs", {g.Node("Div", {y, x})}), OnnxGraph::kFloat32);
  std::string angle = g.Cast(g.Node("Atan", {slope}), OnnxGraph::kFloat64);
  angle = g.Node("Where", {g.Node("Less", {x, zero}), g.Node("Sub", {pi, angle}), angle});
  angle = g.Node("Where", {g.Node("Less", {y, zero}), g.Node("Neg", {angle}), angle});
  const std::string cos = Cos(angle, g), sin = g.Node("Sin", {angle});
  const std::string across = g.Node("Sub", {g.Node("Mul", {y, cos}), g.Node("Mul", {x, sin})});
  const std::string along = g.Node("Add", {g.Node("Mul", {x, cos}), g.Node("Mul", {y, sin})});
  return g.Node("Where", {is_origin, zero, g.Node("Add", {angle, g.Node("Div", {across, along})})});
}

// The other leg of a right triangle with hypotenuse 1.
std::string Leg(const std::string& x, OnnxGraph& g) {
  const std::string one = g.Real(1);
  const std::string square = g.Node("Mul", {g.Node("Sub", {one, x}), g.Node("Add", {one, x})});
  return g.Node("Sqrt", {g.Node("Max", {square, g.Real(0)})});
}

// An argument that passes the edge of its function's domain counts as on the edge.
absl::StatusOr<std::string> Operation(Op op, const Values& in, OnnxGraph& g) {
  static const std::map<Op, const char*> kSame = {
      {Op::kAdd, "Add"},   {Op::kSubtract, "Sub"}, {Op::kMultiply, "Mul"}, {Op::kDivide, "Div"},
      {Op::kMax, "Max"},   {Op::kNegate, "Neg"},   {Op::kAbs, "Abs"},      {Op::kFloor, "Floor"},
      {Op::kSign, "Sign"}, {Op::kExp, "Exp"},      {Op::kLog, "Log"},      {Op::kSin, "Sin"},
      {Op::kTanh, "Tanh"}};
  if (const auto same = kSame.find(op); same != kSame.end()) return g.Node(same->second, in);
  switch (op) {
    case Op::kIfLess:
      return g.Node("Where", {g.Node("Less", {in[0], in[1]}), in[2], in[3]});
    case Op::kIfLessEqual:
      return g.Node("Where", {g.Node("LessOrEqual", {in[0], in[1]}), in[2], in[3]});
    case Op::kSqrt:
      return g.Node("Sqrt", {g.Node("Max", {in[0], g.Real(0)})});
    case Op::kPow: {
      const std::string is_whole = g.Node("Equal", {g.Node("Floor", {in[1]}), in[1]});
      const std::string base =
          g.Node("Where", {is_whole, in[0], g.Node("Max", {in[0], g.Real(0)})});
      return g.Node("Pow", {base, in[1]});
    }
    case Op::kCos:
      return Cos(in[0], g);
    case Op::kTan:
      return g.Node("Div", {g.Node("Sin", in), Cos(in[0], g)});
    case Op::kLog2:
      return g.Node("Div", {g.Node("Log", in), g.Real(std::numbers::ln2)});
    case Op::kLog10:
      return g.Node("Div", {g.Node("Log", in), g.Real(std::numbers::ln10)});
    case Op::kAtan2:
      return Atan2(in[0], in[1], g);
    case Op::kAtan:
      return Atan2(g.Node("Min", {g.Node("Max", {in[0], g.Real(-kFlat)}), g.Real(kFlat)}),
                   g.Real(1), g);
    case Op::kAsin:
      return Atan2(in[0], Leg(in[0], g), g);
    case Op::kAcos:
      return Atan2(Leg(in[0], g), in[0], g);
    default:
      return absl::FailedPreconditionError(absl::StrCat(
          "the homeomorphism or inequality calls ", NameOf(op),
          ", which ONNX Runtime does not compute in float64: ",
          IsSpecial(op) || op == Op::kCall ? "export safetensors, or do without it"
                                           : "write it with exp and log, or export a C header"));
  }
}

}  // namespace

absl::StatusOr<std::string> ApplyInOnnx(const std::optional<Formula>& formula,
                                        const std::string& rows, OnnxGraph& graph) {
  if (!formula) return rows;
  const OnnxGraph::Attributes by_column = {OnnxGraph::Attribute("axis", 1)};
  // ONNX Runtime's optimiser compares constants as floats: it drops a factor of 1 + 5e-8, and a
  // term of 1e-50. So each constant is chosen by a test on the data, which no optimiser can fold.
  const std::string first = graph.Node("Gather", {rows, graph.Indices({0})}, by_column);
  const std::string either = graph.Node("Less", {first, graph.Real(0)});
  Values values;
  for (const Node& node : formula->tape().nodes) {
    if (node.op == Op::kInput) {
      values.push_back(graph.Node("Gather", {rows, graph.Indices({node.input})}, by_column));
    } else if (node.op == Op::kConstant) {
      const std::string number = graph.Real(node.nearest);
      values.push_back(graph.Node("Where", {either, number, number}));
    } else {
      Values arguments;
      for (const int argument : node.arguments) {
        if (argument >= 0) arguments.push_back(values[argument]);
      }
      SN_ASSIGN_OR_RETURN(values.emplace_back(), Operation(node.op, arguments, graph));
    }
  }
  Values columns;
  for (const int output : formula->tape().outputs) columns.push_back(values[output]);
  return graph.Node("Concat", columns, by_column);
}

}  // namespace simplexnet::exports
